"""What the store needs of a database. The rest of it is the same for both."""

from abc import ABC, abstractmethod
from enum import Enum

import sqlalchemy as sa

from supervisor.config.file import Config


class ErrorKind(Enum):
    UNAVAILABLE = "the database takes no writes for now"
    BUSY = "what this statement needs is locked"
    OVERRUN = "the statement passed its clock, and was cancelled"
    REFUSED = "trying again would not help"


class Backend(ABC):
    def __init__(self, config: Config) -> None:
        self.config = config

    @property
    @abstractmethod
    def name(self) -> str:
        """The database, as messages may name it."""

    def exists(self) -> bool:
        return True

    @abstractmethod
    def engine(self, *, write: bool, lock_wait: float) -> sa.Engine: ...

    @abstractmethod
    def lock_schema(self, connection: sa.Connection) -> None:
        """Keep other upgrades out until this transaction ends."""

    @abstractmethod
    def sign(self, connection: sa.Connection, owner: int, token: str) -> None:
        """Let the guards know whose connection this is."""

    @abstractmethod
    def now(self, connection: sa.Connection) -> float:
        """The time on the clock that all users of this database share."""

    @abstractmethod
    def start_clock(self, connection: sa.Connection) -> None:
        """Give the work that follows `clocks.db`, after which it is cancelled."""

    @abstractmethod
    def classify(self, error: BaseException) -> ErrorKind:
        """What an error of the driver means."""
