"""An owner's connection: applies a batch of work in one transaction, and exactly once."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.store.backends.base import ErrorKind
from supervisor.store.connect import backend_for, connect
from supervisor.store.ownership import owners

# A short wait, tried again, lets the lease and other runs' writes through in between.
LONGEST_LOCK_WAIT = 1.0


class Work(Protocol):
    @property
    def work(self) -> Callable[[sa.Connection], Any]: ...


W = TypeVar("W", bound=Work)


class Failure(NamedTuple, Generic[W]):
    error: Exception
    trouble: ErrorKind
    culprit: W | None  # None if the transaction itself could not begin or commit


class Session(Generic[W]):
    """Used by one thread. Others may read `owner`, `offset` and `wrote_at`."""

    def __init__(self, config: Config) -> None:
        self._dialect = backend_for(config)
        self._lease = config.lease
        with connect(config, write=True) as connection:
            self.owner = owners.register(connection, self._dialect)
        self.offset = 0.0  # from our wall clock to the database's
        self.wrote_at = uptime()
        lock_wait = min(LONGEST_LOCK_WAIT, config.db_clock / 2)
        self._engine = self._dialect.engine(write=True, lock_wait=lock_wait)
        self._connection: sa.Connection | None = None
        self._committed = 0  # the number of the last transaction that we know went through
        self._in_doubt: tuple[int, dict[W, Any]] | None = None

    def apply(self, batch: Sequence[W]) -> dict[W, Any] | Failure[W]:
        """The values of the work that is now committed, or else why none of it is."""
        current = None
        try:
            connection = self._connection or self._connect()
            with connection.begin() as transaction:
                number = self._begin(connection)
                if self._in_doubt and number > self._in_doubt[0]:
                    # The answer to its COMMIT was lost, but the count shows that it went through.
                    transaction.rollback()
                    (self._committed, values), self._in_doubt = self._in_doubt, None
                    return values
                values, self._in_doubt = {}, None
                for current in batch:
                    self._dialect.start_clock(connection)
                    values[current] = current.work(connection)
                current, self._in_doubt = None, (number, values)
        except Exception as error:
            return self._failure(error, current)
        self._in_doubt, self._committed, self.wrote_at = None, number, uptime()
        return values

    def _connect(self) -> sa.Connection:
        self._connection = connection = self._engine.connect()
        with connection.begin():
            self._dialect.sign(connection, self.owner.id, self.owner.token)
        return connection

    def _begin(self, connection: sa.Connection) -> int:
        self._dialect.start_clock(connection)
        now = self._dialect.now(connection)
        if self.owner.leased:
            self.offset = now - time.time()
        number = owners.renew(connection, self.owner, now, self._lease)
        if self.owner.leased and number <= self._committed:
            # The numbers of our live runs may be given to others.
            raise owners.Fenced("the database has lost writes, as in a restore or a failover")
        return number

    def _failure(self, error: Exception, culprit: W | None) -> Failure[W]:
        trouble = ErrorKind.REFUSED
        if isinstance(error, sa.exc.DBAPIError) and error.orig:
            lost = error.connection_invalidated
            trouble = ErrorKind.UNAVAILABLE if lost else self._dialect.classify(error.orig)
        if trouble is ErrorKind.UNAVAILABLE or culprit is None:
            self.close()
        return Failure(error, trouble, culprit)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with contextlib.suppress(sa.exc.SQLAlchemyError):
                connection.close()
