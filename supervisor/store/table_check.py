"""Compares the database's tables with those that stepclock and its plug-ins declare."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from supervisor.store import migrate


def find_differences(connection: sa.Connection) -> list[str]:
    """Describe each difference that would make a write fail, or let a duplicate in.

    An added index, trigger or optional column does no harm. Packages that await a migration are
    left out, since they declare the tables that they will have after it.
    """
    inspector = sa.inspect(connection)
    present = inspector.get_table_names()
    differences: list[str] = []
    for table in migrate.declared_tables(but=migrate.outdated_packages(connection)):
        if table.name in present:
            differences += _compare_columns(table, inspector)
            differences += _compare_unique_keys(table, inspector)
        else:
            differences.append(f'the table "{table.name}" is missing')
    return differences


def _compare_columns(table: sa.Table, inspector: sa.Inspector) -> Iterator[str]:
    found = {column["name"]: column for column in inspector.get_columns(table.name)}
    if missing := [column.name for column in table.columns if column.name not in found]:
        yield f'"{table.name}" has no column {", ".join(missing)}'
    for name, column in found.items():
        filled_in = column["default"] is not None or "identity" in column or "computed" in column
        always_given = name in table.columns and not table.columns[name].nullable
        if not (column["nullable"] or filled_in or always_given):
            yield f'"{table.name}" requires the column {name}, which stepclock does not fill'


def _compare_unique_keys(table: sa.Table, inspector: sa.Inspector) -> Iterator[str]:
    found: list[Sequence[str | None]] = [
        inspector.get_pk_constraint(table.name)["constrained_columns"],
        *(unique["column_names"] for unique in inspector.get_unique_constraints(table.name)),
        *(index["column_names"] for index in inspector.get_indexes(table.name) if index["unique"]),
    ]
    kinds = (sa.PrimaryKeyConstraint, sa.UniqueConstraint)
    declared = [key.columns for key in table.constraints if isinstance(key, kinds)]
    # An index on an expression cannot be compared by its columns.
    declared += [
        index.columns
        for index in table.indexes
        if index.unique and all(isinstance(part, sa.Column) for part in index.expressions)
    ]
    for names in sorted([column.name for column in columns] for columns in declared):
        if names and not any({*names} == {*key} for key in found):
            yield f'"{table.name}" has no unique index on {", ".join(names)}'
