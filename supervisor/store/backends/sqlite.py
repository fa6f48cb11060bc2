"""The SQLite backend: one file in WAL mode, on one host."""

import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from supervisor.config.database_url import SQLITE
from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.store.backends.base import GUARDED_TABLES, Backend, ErrorKind, count_rows

OLDEST_VERSION = (3, 35, 0)  # the first with RETURNING
GUARD_FUNCTION = "only_its_stepclock_owner_may_write_a_run"
_TRANSIENT = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY),
)
_INSTRUCTIONS_BETWEEN_CHECKS = 20_000
# A longer gap between two checks of the clock means that this process was frozen. The statement
# is not charged for it.
_LONGEST_GAP = 0.1


class SQLite(Backend):
    """A database file that only this host uses. Raises DatabaseError if SQLite is too old.

    The file is created at the first write. A write transaction locks all of it from its start, and
    readers never wait. The guard triggers know an owner by a function on its connection.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise DatabaseError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and stepclock needs "
                f"{'.'.join(map(str, OLDEST_VERSION))} or later; install it with a Python that "
                "has a newer SQLite, or use PostgreSQL"
            )

    @property
    def name(self) -> str:
        return self.config.database.removeprefix(SQLITE)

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
        """Nothing to do: BEGIN IMMEDIATE has locked the whole database."""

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

        _driver(connection).set_progress_handler(ran_out, _INSTRUCTIONS_BETWEEN_CHECKS)

    def classify(self, error: BaseException) -> ErrorKind:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            return ErrorKind.OVERRUN
        return ErrorKind.UNAVAILABLE if code in _TRANSIENT else ErrorKind.REFUSED

    def write_copy(
        self, connection: sa.Connection, path: Path, tables: Iterable[str], *, quick: bool = False
    ) -> dict[str, int]:
        # Counting starts the read transaction, so the copy is of the same snapshot.
        counts = count_rows(connection, tables)
        try:
            with closing(_open(path, "mode=rw", 0)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")  # A copy that fails is thrown away.
                _driver(connection).backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")  # It then opens without side files.
            with closing(_open(path, "mode=ro", 0)) as copy:
                _require_undamaged(copy, "quick_check" if quick else "integrity_check")
                quote = connection.dialect.identifier_preparer.quote
                for table, rows in counts.items():
                    [(found,)] = copy.execute(f"SELECT count(*) FROM {quote(table)}")
                    if found != rows:
                        raise DatabaseError(f'"{table}" has {rows} rows, and its copy has {found}')
        except sqlite3.Error as error:
            raise DatabaseError(str(error)) from None
        return counts

    def check_integrity(self, connection: sa.Connection, tables: Iterable[str]) -> str:
        try:
            _require_undamaged(_driver(connection), "integrity_check")
        except sqlite3.Error as error:
            raise DatabaseError(str(error)) from None
        return f"SQLite {sqlite3.sqlite_version} finds every page and index sound"

    def missing_guards(self, connection: sa.Connection) -> list[str]:
        triggers = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND instr(sql, ?)"
        found = connection.exec_driver_sql(triggers, (GUARD_FUNCTION,)).scalars().all()
        verbs = ("insert", "update", "delete")
        expected = [f"{table}_guard_{verb}" for table in GUARDED_TABLES for verb in verbs]
        return [name for name in expected if name not in found]


def give_to_folder_owner(path: Path) -> None:
    """Hand over a file that root made, so that a command under sudo cannot lock the service out."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid)


def _require_undamaged(connection: sqlite3.Connection, pragma: str) -> None:
    first_fault = connection.execute(f"PRAGMA {pragma}(1)").fetchall()[0][0]
    if first_fault != "ok":
        raise DatabaseError(f"it is damaged: {first_fault.splitlines()[-1]}")


def _open(path: Path, mode: str, lock_wait: float) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}", timeout=lock_wait, isolation_level=None, uri=True
    )


def _create(path: Path) -> None:
    """Create the file, already in WAL mode, under another name, and link it into place.

    Two programs that switched one file to WAL at once would fail without waiting for the lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        connection = _open(draft, "mode=rwc", 0)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        give_to_folder_owner(draft)
        os.link(draft, path)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
