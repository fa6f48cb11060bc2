"""Reads products from the user's own database."""

from collections.abc import Iterator

from curation.backlog.normalize import LANGUAGE_COLUMNS
from curation.mining.files import find_column
from curation.mining.messages import Product, ProductSource
from supervisor import InputError
from supervisor.shared import Query, run_query


def read_products(query: Query, source: ProductSource) -> Iterator[Product]:
    with run_query(query, source.seconds, "mining") as (names, rows):
        label, language = _column_positions(names, source)
        for number, row in enumerate(rows, 1):
            yield Product(f"row {number}", row[label], None if language is None else row[language])


def _column_positions(names: list[str], source: ProductSource) -> tuple[int, int | None]:
    language = find_column(names, LANGUAGE_COLUMNS)
    others = [name for name in names if name != language]
    label = find_column(names, source.label_columns)
    if label is None and len(others) == 1 and not source.column:
        label = others[0]
    if label is None:
        raise InputError(f"set column to the one that holds the label: {', '.join(names)}")
    return names.index(label), names.index(language) if language else None
