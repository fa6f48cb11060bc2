"""Reads products from the user's own database, through a read-only streaming cursor."""

import math
import time
from collections.abc import Iterator

import sqlalchemy as sa

from curation.backlog.normalize import LANGUAGE_COLUMNS
from curation.mining.files import find_column
from curation.mining.messages import Product, ProductSource
from supervisor import DatabaseError, InputError, StepTimeout

ROWS_AT_ONCE = 1000


def read_products(source: ProductSource) -> Iterator[Product]:
    deadline = time.monotonic() + source.seconds
    try:
        with _engine(source).connect() as connection:
            if connection.dialect.name == "postgresql":
                _limit_on_server(connection, source.seconds)
            # no_parameters keeps the driver from reading a % or a colon as a placeholder.
            connection.execution_options(yield_per=ROWS_AT_ONCE, no_parameters=True)
            result = connection.exec_driver_sql(source.query)
            label, language = _column_positions(list(result.keys()), source)
            for number, row in enumerate(result, 1):
                yield Product(
                    f"row {number}", row[label], None if language is None else row[language]
                )
    except sa.exc.SQLAlchemyError as error:
        if time.monotonic() >= deadline:  # statement_timeout fired before the keeper's clock.
            raise StepTimeout("mining", source.seconds) from None
        message = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        raise DatabaseError(f"the catalogue's database: {message}") from None


def _engine(source: ProductSource) -> sa.Engine:
    try:
        url = sa.make_url(source.database)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            'database must be a URL such as "sqlite:///shop.db" or "postgresql://USER@HOST/NAME"'
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    elif url.get_backend_name() == "sqlite":
        path = source.folder / (url.database or "")
        if not path.is_file():
            raise InputError(f"there is no database file {path}")
        url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise InputError(f"the driver for {url.drivername} is not installed: {error}") from None


def _limit_on_server(connection: sa.Connection, seconds: float) -> None:
    """Make the transaction read-only and time-limited: killing the child won't stop its query."""
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
    if (connection.dialect.server_version_info or ()) >= (14,):
        connection.exec_driver_sql("SET LOCAL client_connection_check_interval = 500")


def _column_positions(names: list[str], source: ProductSource) -> tuple[int, int | None]:
    language = find_column(names, LANGUAGE_COLUMNS)
    others = [name for name in names if name != language]
    label = find_column(names, source.label_columns)
    if label is None and len(others) == 1 and not source.column:
        label = others[0]
    if label is None:
        raise InputError(f"set column to the one that holds the label: {', '.join(names)}")
    return names.index(label), names.index(language) if language else None
