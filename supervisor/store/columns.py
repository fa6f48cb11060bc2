"""What lets one statement serve both databases."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

# 64 bits. SQLite numbers a primary key by itself only if its type is INTEGER.
ID_TYPE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


class Instant(sa.TypeDecorator[float]):
    """Epoch seconds in Python; in the database, a UTC timestamp that a person can read."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return None if value is None else value.replace(tzinfo=value.tzinfo or UTC).timestamp()


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert:
    """An INSERT with `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)  # type: ignore[return-value]  # The two are used alike.
