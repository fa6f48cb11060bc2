"""Rows from the user's own database, through a read-only streaming cursor."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from supervisor.errors import ConfigError, DatabaseError, InputError, StepTimeout, driver_message
from supervisor.files.decoding import check_encoding
from supervisor.passwords import passwords_in

# SQLAlchemy is slow to import, and a job that reads a file needs none of it.
if TYPE_CHECKING:
    import sqlalchemy as sa

ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Query:
    """A job's `query`, with the URL of its database."""

    sql: str
    database: str = field(repr=False)
    folder: Path  # what a SQLite path is relative to


class QueryResult(NamedTuple):
    names: list[str]  # of the columns
    rows: Iterable[Sequence[object]]


class QueryKeys(Protocol):
    """The keys by which a job names a query, in place of a file."""

    @property
    def query(self) -> str | None: ...
    @property
    def database(self) -> str | None: ...
    @property
    def database_env(self) -> str | None: ...


def check_source_keys(
    keys: QueryKeys, file_key: str, file: object, encoding: str | None, sheet: str | None = None
) -> None:
    """Raise ValueError unless a job's keys name either a file, or a query and its database."""
    if bool(file) == bool(keys.query):
        raise ValueError(f"set either {file_key}, or query with its database")
    if bool(keys.database) + bool(keys.database_env) != bool(keys.query):
        raise ValueError("query goes with one of database and database_env")
    for key, value in (("encoding", encoding), ("sheet", sheet)):
        if keys.query and value is not None:
            raise ValueError(f"{key} is for a {file_key} file, not a query")
    if encoding is not None:
        check_encoding(encoding)


def query_from_keys(keys: QueryKeys, folder: Path) -> Query:
    """The query that the keys name. Raises ConfigError if its URL's variable is not set."""
    if not (url := _database_url(keys)):
        raise ConfigError(f"${keys.database_env} is not set")
    return Query(keys.query or "", url, folder)


def database_passwords(keys: QueryKeys) -> list[str]:
    return passwords_in(_database_url(keys))


def _database_url(keys: QueryKeys) -> str:
    return keys.database or os.environ.get(keys.database_env or "", "")


@contextmanager
def run_query(query: Query, seconds: float, step: str) -> Iterator[QueryResult]:
    """Run the query, in a child whose `step` has a clock of `seconds`.

    Raises InputError for a bad URL, and DatabaseError for whatever the database refuses.
    """
    import sqlalchemy as sa

    deadline = time.monotonic() + seconds
    try:
        with _engine(query).connect() as connection:
            if connection.dialect.name == "postgresql":
                _limit_on_server(connection, seconds)
            # no_parameters keeps the driver from reading a % or a colon as a placeholder.
            connection.execution_options(yield_per=ROWS_AT_ONCE, no_parameters=True)
            with connection.exec_driver_sql(query.sql) as result:
                yield QueryResult(list(result.keys()), result)
    except sa.exc.SQLAlchemyError as error:
        if time.monotonic() >= deadline:  # statement_timeout fired before the keeper's clock.
            raise StepTimeout(step, seconds) from None
        raise DatabaseError(f"the query's database: {driver_message(error)}") from None


def _engine(query: Query) -> "sa.Engine":
    import sqlalchemy as sa

    try:
        url = sa.make_url(query.database)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            'database must be a URL such as "sqlite:///shop.db" or "postgresql://USER@HOST/NAME"'
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    elif url.get_backend_name() == "sqlite":
        path = query.folder / (url.database or "")
        if not path.is_file():
            raise InputError(f"there is no database file {path}")
        url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise InputError(f"the driver for {url.drivername} is not installed: {error}") from None


def _limit_on_server(connection: "sa.Connection", seconds: float) -> None:
    """Make the transaction read-only and time-limited: killing the child won't stop its query."""
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
    if (connection.dialect.server_version_info or ()) >= (14,):
        connection.exec_driver_sql("SET LOCAL client_connection_check_interval = 500")
