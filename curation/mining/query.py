"""A catalogue in the user's own database, read through a cursor and never written."""

import math
import time
from collections.abc import Iterator

import sqlalchemy as sa

from curation.mining.files import pick
from curation.mining.messages import LANGUAGE_COLUMNS, Catalogue, Product
from supervisor import DatabaseError, InputError, StepTimeout

ROWS_AT_ONCE = 1000


def read_products(catalogue: Catalogue) -> Iterator[Product]:
    deadline = time.monotonic() + catalogue.seconds
    try:
        with _engine(catalogue).connect() as connection:
            if connection.dialect.name == "postgresql":
                _restrain(connection, catalogue.seconds)
            # Without parameters, a % or a colon in the query is the user's own.
            connection.execution_options(yield_per=ROWS_AT_ONCE, no_parameters=True)
            result = connection.exec_driver_sql(catalogue.query)
            label, language = _positions(list(result.keys()), catalogue)
            for number, row in enumerate(result, 1):
                yield Product(
                    f"row {number}", row[label], None if language is None else row[language]
                )
    except sa.exc.SQLAlchemyError as error:
        if time.monotonic() >= deadline:  # The server's copy of the clock has beaten the keeper's.
            raise StepTimeout("mining", catalogue.seconds) from None
        said = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        raise DatabaseError(f"the catalogue's database: {said}") from None


def _engine(catalogue: Catalogue) -> sa.Engine:
    try:
        url = sa.make_url(catalogue.database)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            'database must be a URL such as "sqlite:///shop.db" or "postgresql://USER@HOST/NAME"'
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    elif url.get_backend_name() == "sqlite":
        path = catalogue.folder / (url.database or "")
        if not path.is_file():
            raise InputError(f"there is no database file {path}")
        url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise InputError(f"the driver for {url.drivername} is not installed: {error}") from None


def _restrain(connection: sa.Connection, seconds: float) -> None:
    """Killing the child does not stop its query, so the server is told the clock as well."""
    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
    if (connection.dialect.server_version_info or ()) >= (14,):
        connection.exec_driver_sql("SET LOCAL client_connection_check_interval = 500")


def _positions(names: list[str], catalogue: Catalogue) -> tuple[int, int | None]:
    language = pick(names, LANGUAGE_COLUMNS)
    others = [name for name in names if name != language]
    label = pick(names, catalogue.label_columns)
    if label is None and len(others) == 1 and not catalogue.column:
        label = others[0]
    if label is None:
        raise InputError(f"set column to the one that holds the label: {', '.join(names)}")
    return names.index(label), names.index(language) if language else None
