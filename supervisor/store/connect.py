"""Connections for commands and library calls. The guards let none of them write a run."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.store import migrate
from supervisor.store.backends.base import Backend
from supervisor.store.backends.sqlite import SQLite
from supervisor.text import scrub

_TABLE_EXISTS = "42P07"


def backend_for(config: Config) -> Backend:
    if not config.shared:
        return SQLite(config)
    from supervisor.store.backends.postgresql import PostgreSQL

    return PostgreSQL(config)


def describe(error: BaseException) -> str:
    """The driver's own first line, without the statement around it."""
    return scrub(str(getattr(error, "orig", None) or error).strip().partition("\n")[0])


@contextmanager
def connect(config: Config, write: bool = False) -> Iterator[sa.Connection]:
    """One transaction on up-to-date tables. A database that is not there yet reads as empty."""
    backend = backend_for(config)
    try:
        with _writing(backend) if write else _reading(backend) as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        taken = getattr(error.orig, "sqlstate", None) == _TABLE_EXISTS
        advice = "; give stepclock a database or a schema of its own" if taken else ""
        raise DatabaseError(f"database {backend.name}: {describe(error)}{advice}") from error


@contextmanager
def _writing(backend: Backend) -> Iterator[sa.Connection]:
    with _open(backend, write=True) as connection, connection.begin():
        if migrate.versions(connection):
            backend.lock_schema(connection)
            migrate.upgrade(connection)
        yield connection


@contextmanager
def _reading(backend: Backend) -> Iterator[sa.Connection]:
    with _explained(backend):
        exists = backend.exists()
    if exists:
        with _open(backend, write=False) as connection:
            behind = migrate.versions(connection)
            if not behind:
                yield connection
                return
        if behind != dict.fromkeys(migrate.installed()):
            with _writing(backend):
                pass
            with _open(backend, write=False) as connection:
                yield connection
            return
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        for tables in migrate.installed().values():
            tables.metadata.create_all(connection)
        yield connection


def _open(backend: Backend, *, write: bool) -> sa.Connection:
    with _explained(backend):
        return backend.engine(write=write, lock_wait=backend.config.db_clock).connect()


@contextmanager
def _explained(backend: Backend) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"database {backend.name}: {error.strerror}") from error
