"""SQLite: one file in WAL mode, on one host."""

import os
import sqlite3
import time
from pathlib import Path

import sqlalchemy as sa

from supervisor.store.backends.base import Backend, ErrorKind

GUARD_FUNCTION = "only_its_stepclock_owner_may_write_a_run"
_TRANSIENT = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY),
)
_INSTRUCTIONS_BETWEEN_LOOKS = 20_000
# A longer gap between two looks at the clock is a freeze of ours, and not the statement's doing.
_LONGEST_GAP = 0.1


class SQLite(Backend):
    @property
    def name(self) -> str:
        return self.config.database.removeprefix("sqlite:///")

    def exists(self) -> bool:
        try:
            return os.stat(self.name).st_size > 0
        except FileNotFoundError:
            return False

    def engine(self, *, write: bool, lock_wait: float) -> sa.Engine:
        open_file = self._open_to_write if write else self._open_to_read
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: open_file(Path(self.name), lock_wait),
            poolclass=sa.NullPool,
            hide_parameters=True,
        )
        # A transaction that reads first could otherwise be refused its write without any wait.
        begin = "BEGIN IMMEDIATE" if write else "BEGIN"
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
        return engine

    def _open_to_read(self, path: Path, lock_wait: float) -> sqlite3.Connection:
        # A closed WAL database has no side files, and a reader may have no right to make them.
        closed = not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal")
        return _open(path, "immutable=1" if closed else "mode=ro", lock_wait)

    def _open_to_write(self, path: Path, lock_wait: float) -> sqlite3.Connection:
        if not path.exists():
            _create(path)
        connection = _open(path, "mode=rw", lock_wait)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        return connection

    def lock_schema(self, connection: sa.Connection) -> None:
        """BEGIN IMMEDIATE has done so."""

    def sign(self, connection: sa.Connection, owner: int, token: str) -> None:
        _driver(connection).create_function(GUARD_FUNCTION, 0, lambda: owner)

    def now(self, connection: sa.Connection) -> float:
        return time.time()

    def start_clock(self, connection: sa.Connection) -> None:
        left, last = self.config.db_clock, time.monotonic()

        def ran_out() -> bool:
            nonlocal left, last
            before, last = last, time.monotonic()
            left -= min(last - before, _LONGEST_GAP)
            return left <= 0

        _driver(connection).set_progress_handler(ran_out, _INSTRUCTIONS_BETWEEN_LOOKS)

    def classify(self, error: BaseException) -> ErrorKind:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            return ErrorKind.OVERRUN
        return ErrorKind.UNAVAILABLE if code in _TRANSIENT else ErrorKind.REFUSED


def _open(path: Path, mode: str, lock_wait: float) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}", timeout=lock_wait, isolation_level=None, uri=True
    )


def _create(path: Path) -> None:
    """Appear already in WAL mode: two programs that switch a file to it at once do not wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        connection = _open(draft, "mode=rwc", 0)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        if os.geteuid() == 0:  # An import under sudo must not lock the service out.
            folder = path.parent.stat()
            os.chown(draft, folder.st_uid, folder.st_gid)
        os.link(draft, path)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
