"""The PostgreSQL backend. Several hosts may share it: they agree through its locks and clock."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from supervisor.clocks.limits import MAINTENANCE_LIMIT
from supervisor.config.database_url import describe_postgresql_url
from supervisor.config.file import DEFAULT_DB
from supervisor.store.backends.base import GUARDED_TABLES, Backend, ErrorKind
from supervisor.store.backends.pg_connection import (
    IDLE_SETTING,
    SERVER_SHARE,
    BoundedConnection,
    OperationalError,
    open_connection,
)

POOL_SIZE = 3
_SCHEMA_LOCK = int.from_bytes(b"stepclck")
_CANCELLED = "57014"
_LOCKED = ("55P03", "40001", "40P01")
# SQLSTATEs: the classes for connection, resources, shutdown and I/O; a read-only standby after a
# failover; a session that was ended as idle.
_TRANSIENT = ("08", "53", "57", "58", "25006", "25P03")
_ENABLED_TRIGGERS = """
    SELECT tgname || ' on ' || relname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE tgenabled IN ('O', 'A') AND pg_table_is_visible(c.oid)
"""


class PostgreSQL(Backend):
    """A database that several hosts may share, and whose clock they all go by.

    Every statement is bounded on both the server and the client. The guard triggers know an owner
    by a token that is set on its session, so a pooler must keep sessions apart.
    """

    @property
    def name(self) -> str:
        return describe_postgresql_url(self.config.database)

    def engine(self, *, write: bool, lock_wait: float) -> sa.Engine:
        return self._engine(write, lock_wait, poolclass=sa.NullPool)

    def reader_engine(self) -> sa.Engine:
        limit = self.config.db_clock
        return self._engine(
            False,
            limit,
            pool_size=POOL_SIZE,
            max_overflow=0,
            pool_timeout=limit,
            pool_pre_ping=True,
        )

    def _engine(self, write: bool, lock_wait: float, **pooling: Any) -> sa.Engine:
        url, limit = self.config.database, self.config.db_clock
        return sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: open_connection(url, limit, write=write, lock_wait=lock_wait),
            hide_parameters=True,
            use_native_hstore=False,
            **pooling,
        )

    def lock_schema(self, connection: sa.Connection) -> None:
        # Loading alembic and the revisions can take longer than a short `db` clock.
        idle = f"{max(self.config.db_clock, DEFAULT_DB) * 1000:.0f}"
        connection.execute(sa.select(sa.func.set_config(IDLE_SETTING, idle, True)))
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
        _allow_long_statements(connection)

    def sign(self, connection: sa.Connection, owner: int, token: str) -> None:
        # As a parameter, the token is not in the text that pg_stat_activity shows.
        connection.execute(sa.select(sa.func.set_config("stepclock.token", token, False)))

    def now(self, connection: sa.Connection) -> float:
        return float(
            connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one().timestamp()
        )

    def start_clock(self, connection: sa.Connection) -> None:
        """Nothing to do: the connection's `statement_timeout` bounds each statement."""

    def classify(self, error: BaseException) -> ErrorKind:
        state = getattr(error, "sqlstate", None)
        if state is None:
            return (
                ErrorKind.UNAVAILABLE if isinstance(error, OperationalError) else ErrorKind.REFUSED
            )
        if state == _CANCELLED:
            return ErrorKind.OVERRUN
        if state in _LOCKED:
            return ErrorKind.BUSY
        return ErrorKind.UNAVAILABLE if state.startswith(_TRANSIENT) else ErrorKind.REFUSED

    def write_copy(
        self, connection: sa.Connection, path: Path, tables: Iterable[str], *, quick: bool = False
    ) -> dict[str, int]:
        from supervisor.store.backends.pg_backup import dump

        _allow_long_statements(connection)
        return dump(self.config, connection, path, tables)

    def check_integrity(self, connection: sa.Connection, tables: Iterable[str]) -> str:
        _allow_long_statements(connection)
        for table in map(connection.dialect.identifier_preparer.quote, tables):
            # As text, so that the table's own pages and its long values are read, and no index.
            connection.exec_driver_sql(f"SELECT sum(length(whole::text)) FROM {table} whole")
        return "every row can be read; pg_amcheck can check the indexes too"

    def missing_guards(self, connection: sa.Connection) -> list[str]:
        found = connection.exec_driver_sql(_ENABLED_TRIGGERS).scalars().all()
        expected = ["guard on runs", "guard on run_owners"]
        expected += [f"guard_table on {table}" for table in GUARDED_TABLES]
        return [name for name in expected if name not in found]

    def shares_sessions(self) -> bool:
        engine = self.engine(write=False, lock_wait=self.config.db_clock)
        with closing(engine.connect()) as one, closing(engine.connect()) as other:
            pids = set()
            for connection in (one, other):
                with connection.begin():
                    pids.add(connection.scalar(sa.select(sa.func.pg_backend_pid())))
        return len(pids) == 1


def _allow_long_statements(connection: sa.Connection) -> None:
    """Put MAINTENANCE_LIMIT in the place of `clocks.db`, for work that reads whole tables."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, BoundedConnection)
    driver.limit = MAINTENANCE_LIMIT
    limit = f"{MAINTENANCE_LIMIT * SERVER_SHARE * 1000:.0f}"
    connection.execute(sa.select(sa.func.set_config("statement_timeout", limit, True)))
