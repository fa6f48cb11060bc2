"""An owner's connection, which applies a batch of work in one transaction, exactly once."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.store.backends.base import ErrorKind
from supervisor.store.backends.sqlite_file import DatabaseFile, FileReplaced
from supervisor.store.connect import backend_for, connect
from supervisor.store.ownership import owners
from supervisor.store.schema import runs

# A short wait for a lock, tried again, lets the lease and other runs' writes through in between.
LONGEST_LOCK_WAIT = 1.0
# A transaction takes on no more of its batch after this long, so that other runs get their turn.
COMMIT_AFTER = 0.05
_NEWEST_RUN = sa.select(sa.func.max(runs.c.id))


class Work(Protocol):
    @property
    def work(self) -> Callable[[sa.Connection], Any]: ...


W = TypeVar("W", bound=Work)


class FailedTransaction(NamedTuple, Generic[W]):
    error: Exception
    kind: ErrorKind
    culprit: W | None  # None if the transaction itself could not begin or commit


class OwnerSession(Generic[W]):
    """Registers an owner, and runs that owner's transactions.

    Each transaction renews the lease and takes the next number. The numbers show whether a commit
    whose answer was lost went through, and whether the database has lost commits since.
    One thread uses a session. Others may read its public attributes.
    """

    def __init__(self, config: Config) -> None:
        self._backend = backend_for(config)
        self._lease = config.lease
        with connect(config, write=True) as connection:
            self.owner = owners.register(connection, self._backend)
        self.file = None if config.shared else DatabaseFile(Path(self._backend.name))
        self.clock_offset = 0.0  # from our wall clock to the database's
        self.committed_at = uptime()
        lock_wait = min(LONGEST_LOCK_WAIT, config.db_clock / 2)
        self._engine = self._backend.engine(write=True, lock_wait=lock_wait)
        self._connection: sa.Connection | None = None
        self._last_committed = 0  # the number of the last transaction known to have gone through
        self._newest_run = 0  # on SQLite, as of that transaction
        self._in_doubt: dict[W, Any] | None = None  # the values of the next, if it may have too

    def apply(self, batch: Sequence[W]) -> dict[W, Any] | FailedTransaction[W]:
        """The values of the work that is now committed, or else why none of it is.

        The work that is committed may be only the start of `batch`.
        """
        current, newest_run = None, None
        try:
            self._check_file()
            connection = self._connection or self._connect()
            with connection.begin() as transaction:
                number, began = self._begin(connection), uptime()
                if self._in_doubt is not None and number > self._last_committed + 1:
                    transaction.rollback()
                    values, number = self._in_doubt, number - 1
                else:
                    values, self._in_doubt, self._last_committed = {}, None, number - 1
                    for current in batch:
                        self._backend.start_clock(connection)
                        values[current] = current.work(connection)
                        if uptime() - began > COMMIT_AFTER:
                            break
                    current, self._in_doubt = None, values
                if self.file:
                    newest_run = connection.scalar(_NEWEST_RUN)
            self._check_file(after_commit=True)
        except Exception as error:
            return self._failure(error, current)
        self._in_doubt, self._last_committed, self.committed_at = None, number, uptime()
        self._newest_run = newest_run or 0
        return values

    def _check_file(self, *, after_commit: bool = False) -> None:
        """Make sure that SQLite's commits are in the file that everyone else would open."""
        if self.file is None:
            return
        if not self.file.is_in_place():
            self._disconnect()
            try:
                self.file.recover()
            except FileReplaced as error:
                raise owners.Fenced(str(error)) from None
        elif self.file.was_written(after_commit=after_commit):
            self._disconnect()  # Its cached pages may no longer be the file's.

    def _connect(self) -> sa.Connection:
        self._connection = connection = self._engine.connect()
        with connection.begin():
            self._backend.sign(connection, self.owner.id, self.owner.token)
        return connection

    def _begin(self, connection: sa.Connection) -> int:
        self._backend.start_clock(connection)
        asked_at, now = time.time(), self._backend.now(connection)
        if self.owner.leased:
            self.clock_offset = corrected_offset(self.clock_offset, now, asked_at, time.time())
        number = owners.renew(connection, self.owner, now, self._lease)
        # A file that is copied over SQLite's can keep our own row, if that was still in the WAL.
        lost_runs = self._newest_run and (connection.scalar(_NEWEST_RUN) or 0) < self._newest_run
        if number <= self._last_committed or lost_runs:
            # The ids of our live runs may now be given to other runs.
            raise owners.Fenced("the database has lost writes, as in a restore or a failover")
        return number

    def _failure(self, error: Exception, culprit: W | None) -> FailedTransaction[W]:
        kind = ErrorKind.REFUSED
        if isinstance(error, sa.exc.DBAPIError) and error.orig:
            lost = error.connection_invalidated
            kind = ErrorKind.UNAVAILABLE if lost else self._backend.classify(error.orig)
            if self.file and kind is ErrorKind.REFUSED:
                self.file.suspect_damage()
        if kind is ErrorKind.UNAVAILABLE or culprit is None:
            self._disconnect()
        return FailedTransaction(error, kind, culprit)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with contextlib.suppress(sa.exc.SQLAlchemyError):
                connection.close()

    def close(self) -> None:
        # The last connection to close folds SQLite's WAL in, if it may write.
        if self.file and self.file.is_in_place():
            self.file.close()
        self._disconnect()
        if self.file:
            self.file.close()


def corrected_offset(offset: float, answer: float, asked_at: float, heard_at: float) -> float:
    """The offset nearest to the known one that fits the database's `answer` for the time.

    A late answer, as after a freeze, says little, and must not move the dates of runs.
    """
    return min(max(offset, answer - heard_at), answer - asked_at)
