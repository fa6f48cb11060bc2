"""Read-only connections for a process that reads all day, as the web process does."""

import dataclasses
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.store import migrate
from supervisor.store.connect import backend_for, connect, database_exists, driver_errors

# The tables' revisions cost more to read than most pages do, so they are read only this often.
CHECK_REVISIONS_EVERY = 2.0


class Readers:
    """Gives any thread a transaction whose waits end after `limit` seconds. It never migrates.

    On PostgreSQL it keeps a few connections and opens no more. So readers cost the server no new
    process each, and can't use up the connections that a supervisor needs.
    """

    def __init__(self, config: Config, limit: float) -> None:
        self._config = dataclasses.replace(config, clocks={"db": limit}, migrates=False)
        self._backend = backend_for(self._config)
        self._engine = self._backend.reader_engine()
        self._checked_at = -math.inf

    @contextmanager
    def _unchecked(self) -> Iterator[sa.Connection]:
        with driver_errors(self._backend):
            try:
                connection = self._engine.connect()
            except sa.exc.TimeoutError:
                busy = f"every connection was busy for {self._config.db_clock:g} s"
                raise DatabaseError(f"database {self._backend.name}: {busy}") from None
            with connection:
                self._backend.start_clock(connection)
                yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """A transaction on this release's tables. A database with none yet reads as empty."""
        if database_exists(self._backend):
            with self._unchecked() as connection:
                if self._is_up_to_date(connection):
                    yield connection
                    return
        with connect(self._config) as connection:
            yield connection

    @contextmanager
    def driver_connection(self) -> Iterator[Any]:
        """The driver's own connection, on whichever tables the database has."""
        with self._unchecked() as connection:
            yield connection.connection.driver_connection

    def _is_up_to_date(self, connection: sa.Connection) -> bool:
        if time.monotonic() - self._checked_at > CHECK_REVISIONS_EVERY:
            if migrate.outdated_packages(connection):
                return False
            self._checked_at = time.monotonic()
        return True


class ReadersByLimit:
    """One `Readers` for each database and limit, so that slow reads don't hold quick ones up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers: dict[tuple[str, float], Readers] = {}

    def get(self, config: Config, limit: float) -> Readers:
        with self._lock:
            if (key := (config.database, limit)) not in self._readers:
                self._readers[key] = Readers(config, limit)
            return self._readers[key]
