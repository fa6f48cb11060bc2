"""Copies a SQLite state into PostgreSQL: every table, in one transaction."""

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.errors import InputError
from supervisor.store import migrate
from supervisor.store.connect import connect

ROWS_AT_ONCE = 2000


def copy_state(source: Config, target: Config) -> dict[str, int]:
    """Copy every table, and return its number of rows. The source is locked meanwhile."""
    tables = migrate.declared_tables()
    with connect(source, write=True) as reading, connect(target, write=True) as writing:
        quoted = {
            table: writing.dialect.identifier_preparer.format_table(table) for table in tables
        }
        for table in tables:
            # This also locks the table, so that nothing can arrive between the check and the copy.
            writing.exec_driver_sql(f"ALTER TABLE {quoted[table]} DISABLE TRIGGER USER")
            if writing.execute(sa.select(table).limit(1)).first():
                raise InputError(
                    f'the target already has rows in "{table.name}"; copy into an empty database'
                )
        counts = {table.name: _copy_table(table, reading, writing) for table in tables}
        for table in tables:
            writing.exec_driver_sql(f"ALTER TABLE {quoted[table]} ENABLE TRIGGER USER")
    return counts


def _copy_table(table: sa.Table, reading: sa.Connection, writing: sa.Connection) -> int:
    copied = 0
    for rows in reading.execute(sa.select(table)).mappings().partitions(ROWS_AT_ONCE):
        writing.execute(table.insert(), [dict(row) for row in rows])
        copied += len(rows)
    if (column := table.autoincrement_column) is not None and copied:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
    return copied
