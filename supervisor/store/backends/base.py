"""The interface of a database backend: all that differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

import sqlalchemy as sa

from supervisor.config.file import Config

# The tables on which triggers refuse a write from anyone but a supervisor (G4).
GUARDED_TABLES = ("runs", "run_owners", "run_items", "run_steps")


class ErrorKind(Enum):
    """What a driver's error means, and so whether the write is tried again."""

    UNAVAILABLE = "the database takes no writes for now"
    BUSY = "what this statement needs is locked"
    OVERRUN = "the statement passed its clock, and was cancelled"
    REFUSED = "trying again would not help"


class Backend(ABC):
    """One kind of database. It holds no connection, so any thread may use it.

    The rest of the store is the same for every backend.
    """

    def __init__(self, config: Config) -> None:
        self.config = config

    @property
    @abstractmethod
    def name(self) -> str:
        """The database's path or URL, without a password, for messages."""

    def exists(self) -> bool:
        """False if the database is known not to have been created yet."""
        return True

    @abstractmethod
    def engine(self, *, write: bool, lock_wait: float) -> sa.Engine:
        """An engine with no pool, whose statements wait `lock_wait` seconds for a lock."""

    def reader_engine(self) -> sa.Engine:
        """A read-only engine for many threads. It pools its connections if they are costly."""
        return self.engine(write=False, lock_wait=self.config.db_clock)

    @abstractmethod
    def lock_schema(self, connection: sa.Connection) -> None:
        """Keep other migrations out until this transaction ends."""

    @abstractmethod
    def sign(self, connection: sa.Connection, owner: int, token: str) -> None:
        """Identify the connection to the guard triggers as this owner's."""

    @abstractmethod
    def now(self, connection: sa.Connection) -> float:
        """Epoch seconds, on the clock that all users of this database share."""

    @abstractmethod
    def start_clock(self, connection: sa.Connection) -> None:
        """Give the work that follows `clocks.db`, after which it is cancelled."""

    @abstractmethod
    def classify(self, error: BaseException) -> ErrorKind:
        """Map an exception of the driver to its kind."""

    @abstractmethod
    def write_copy(
        self, connection: sa.Connection, path: Path, tables: Iterable[str], *, quick: bool = False
    ) -> dict[str, int]:
        """Write the snapshot that `connection` reads to the empty file `path`, and read it back.

        Returns the number of rows in each of `tables`. Raises DatabaseError if the copy is damaged
        or has other numbers. With `quick`, indexes need not be compared with their tables.
        """

    @abstractmethod
    def check_integrity(self, connection: sa.Connection, tables: Iterable[str]) -> str:
        """Look for damaged pages. Returns what was checked; raises DatabaseError or DBAPIError."""

    @abstractmethod
    def missing_guards(self, connection: sa.Connection) -> list[str]:
        """Name each guard trigger that has been dropped or disabled."""

    def shares_sessions(self) -> bool:
        """Whether a pooler was seen to give two connections the same server session."""
        return False


def count_rows(connection: sa.Connection, tables: Iterable[str]) -> dict[str, int]:
    count = sa.select(sa.func.count())
    return {n: connection.execute(count.select_from(sa.table(n))).scalar_one() for n in tables}
