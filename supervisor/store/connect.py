"""Opens connections for commands and library calls, and migrates the database when it is behind.

These connections are no owner's, so the guard triggers let none of them write a run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.errors import DatabaseError, driver_message
from supervisor.store import migrate
from supervisor.store.backends.base import Backend
from supervisor.store.backends.sqlite import SQLite
from supervisor.text import scrub

T = TypeVar("T")

_TABLE_EXISTS = "42P07"


def backend_for(config: Config) -> Backend:
    if not config.shared:
        return SQLite(config)
    from supervisor.store.backends.postgresql import PostgreSQL

    return PostgreSQL(config)


def describe(error: BaseException) -> str:
    """The first line of the driver's message, without the statement and without passwords."""
    return scrub(driver_message(error))


@contextmanager
def connect(config: Config, write: bool = False) -> Iterator[sa.Connection]:
    """One transaction on up-to-date tables. A database that is not there yet reads as empty."""
    backend = backend_for(config)
    with driver_errors(backend), _writing(backend) if write else _reading(backend) as connection:
        yield connection


@contextmanager
def connect_unmigrated(config: Config) -> Iterator[sa.Connection]:
    """A read-only transaction on a database at any revision. Raises DatabaseError without one."""
    backend = backend_for(config)
    if not database_exists(backend):
        raise DatabaseError(f"database {backend.name} does not exist")
    with driver_errors(backend), _open(backend, write=False) as connection:
        yield connection


def read_pages(
    config: Config, read: Callable[[sa.Connection, int], tuple[T, int | None]], after: int = 0
) -> Iterator[T]:
    """Yield pages, each from a transaction of its own, so that a slow reader holds none open.

    `read` takes a cursor. It returns that page, and the next one's cursor or None at the end.
    """
    cursor: int | None = after
    while cursor is not None:
        with connect(config) as connection:
            page, cursor = read(connection, cursor)
        yield page


def database_exists(backend: Backend) -> bool:
    with _file_errors(backend):
        return backend.exists()


@contextmanager
def _writing(backend: Backend) -> Iterator[sa.Connection]:
    if not (backend.config.migrates or database_exists(backend)):
        raise _left_to_the_service(backend)
    with _open(backend, write=True) as connection, connection.begin():
        if behind := migrate.outdated_packages(connection):
            if not backend.config.migrates:
                raise _left_to_the_service(backend)
            backend.lock_schema(connection)
            if not (backend.config.shared or migrate.is_blank(behind)):
                from supervisor.store.backup import back_up_before_migration

                back_up_before_migration(backend, behind)
            migrate.upgrade(connection)
        yield connection


@contextmanager
def _reading(backend: Backend) -> Iterator[sa.Connection]:
    if database_exists(backend):
        with _open(backend, write=False) as connection:
            behind = migrate.outdated_packages(connection)
            if not behind:
                yield connection
                return
        if not migrate.is_blank(behind):
            _migrate_for_reader(backend)
            with _open(backend, write=False) as connection:
                yield connection
            return
    # Empty tables in memory, so that a command that only reads creates nothing.
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        for tables in migrate.installed().values():
            tables.metadata.create_all(connection)
        yield connection


def _left_to_the_service(backend: Backend) -> DatabaseError:
    return DatabaseError(
        f"database {backend.name} does not have this version's tables yet; "
        "start or restart `stepclock serve`, which migrates it"
    )


def _migrate_for_reader(backend: Backend) -> None:
    if not backend.config.migrates:
        raise _left_to_the_service(backend)
    try:
        with _writing(backend):
            pass
    except sa.exc.DBAPIError as error:
        raise DatabaseError(
            f"database {backend.name} is from an older version, and this command could not "
            f"migrate it ({describe(error)}); the service does so when it is restarted"
        ) from error


def _open(backend: Backend, *, write: bool) -> sa.Connection:
    with _file_errors(backend):
        return backend.engine(write=write, lock_wait=backend.config.db_clock).connect()


@contextmanager
def driver_errors(backend: Backend) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        # SQLite has no error code for it.
        taken = getattr(error.orig, "sqlstate", None) == _TABLE_EXISTS or (
            not backend.config.shared and describe(error).endswith("already exists")
        )
        advice = f"; {migrate.USE_OWN_DATABASE}" if taken else ""
        raise DatabaseError(f"database {backend.name}: {describe(error)}{advice}") from error


@contextmanager
def _file_errors(backend: Backend) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"database {backend.name}: {error.strerror}") from error
