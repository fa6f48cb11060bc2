"""PostgreSQL: shared by several hosts, which agree through its locks and its clock."""

import sqlalchemy as sa

from supervisor.config.database_url import describe_postgresql_url
from supervisor.config.file import DEFAULT_DB
from supervisor.store.backends.base import Backend, ErrorKind
from supervisor.store.backends.pg_connection import IDLE_SETTING, OperationalError, open_connection

_SCHEMA_LOCK = int.from_bytes(b"stepclck")
_CANCELLED = "57014"
_LOCKED = ("55P03", "40001", "40P01")
# Connection, resources, shutdown and I/O; a standby after a failover; a session ended as idle.
_TRANSIENT = ("08", "53", "57", "58", "25006", "25P03")


class PostgreSQL(Backend):
    @property
    def name(self) -> str:
        return describe_postgresql_url(self.config.database)

    def engine(self, *, write: bool, lock_wait: float) -> sa.Engine:
        url, limit = self.config.database, self.config.db_clock
        return sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: open_connection(url, limit, write=write, lock_wait=lock_wait),
            poolclass=sa.NullPool,
            hide_parameters=True,
            use_native_hstore=False,
        )

    def lock_schema(self, connection: sa.Connection) -> None:
        # Loading alembic and the revisions can take longer than a short `db` clock.
        idle = f"{max(self.config.db_clock, DEFAULT_DB) * 1000:.0f}"
        connection.execute(sa.select(sa.func.set_config(IDLE_SETTING, idle, True)))
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))

    def sign(self, connection: sa.Connection, owner: int, token: str) -> None:
        # As a parameter, the token is not in the text that pg_stat_activity shows.
        connection.execute(sa.select(sa.func.set_config("stepclock.token", token, False)))

    def now(self, connection: sa.Connection) -> float:
        return float(
            connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one().timestamp()
        )

    def start_clock(self, connection: sa.Connection) -> None:
        """The connection's `statement_timeout` does so, for each statement."""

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
