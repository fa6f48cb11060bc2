"""The rows of a catalog, from a table, JSON or a query, before their values are checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scrapers.catalog.columns import COLUMNS, REQUIRED, catalog_columns
from scrapers.catalog.json_list import json_items
from scrapers.catalog.source import CATALOG_CLOCK, CATALOG_STEP, CatalogSource
from supervisor import InputError, printable
from supervisor.shared import Query, is_workbook, open_table, open_text, run_query

MAX_BYTES = 32 << 20
MAX_QUERY_CHARACTERS = 4 * MAX_BYTES

_JSON_START = re.compile(r'\s*(?:\[\s*[\]{"]|\{\s*["}])')


class CatalogEntry(NamedTuple):
    place: str  # "line 3", "entry 3" or "row 3"
    values: dict[str, str]  # by column
    problem: str | None  # why the values can't be trusted


@dataclass
class ReadingNotes:
    """What is noticed beside the rows. It is complete once they have all been read."""

    problems: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def read_entries(source: CatalogSource, notes: ReadingNotes) -> Iterator[CatalogEntry]:
    """Yield the catalog's rows. Raises InputError, or DatabaseError for a query."""
    path, encoding = source.origin, source.encoding
    if not isinstance(path, Path):
        yield from _query_entries(path, notes)
        return
    unit = "row" if is_workbook(path) else "line"
    if unit == "line" and source.sheet is None:
        with open_text(path, encoding, notes.problems.append, MAX_BYTES) as file:
            start, encoding = file.read(1024).lstrip("\ufeff"), file.encoding
            is_json = _JSON_START.match(start) or path.suffix.lower() == ".json"
            items = json_items(start + file.read()) if is_json else None
        if items is not None:
            yield from _json_entries(items, notes)
            return
    with open_table(
        path, COLUMNS, REQUIRED, max_bytes=MAX_BYTES, encoding=encoding, sheet=source.sheet
    ) as table:
        notes.ignored_columns = table.ignored
        for row in table.rows:
            yield CatalogEntry(f"{unit} {row.line}", row.values, row.problem)


def _query_entries(query: Query, notes: ReadingNotes) -> Iterator[CatalogEntry]:
    with run_query(query, CATALOG_CLOCK, CATALOG_STEP) as (names, rows):
        columns = catalog_columns(names)
        if missing := [key for key in REQUIRED if key not in columns]:
            has = printable(", ".join(names))
            raise InputError(f"the query has no column '{missing[0]}'; it has {has}. Use AS")
        if twice := [name for name in columns.values() if names.count(name) > 1]:
            raise InputError(f"the query has two columns called '{printable(twice[0])}'; use AS")
        notes.ignored_columns = [name for name in names if name not in columns.values()]
        positions = {key: names.index(name) for key, name in columns.items()}
        characters = 0
        for number, row in enumerate(rows, 1):
            entry = _entry(f"row {number}", {key: row[at] for key, at in positions.items()})
            characters += sum(map(len, entry.values.values()))
            if characters > MAX_QUERY_CHARACTERS:
                raise InputError(f"the query gives over {MAX_QUERY_CHARACTERS >> 20} MB of text")
            yield entry


def _json_entries(items: list[object], notes: ReadingNotes) -> Iterator[CatalogEntry]:
    seen: dict[str, None] = {}
    used: set[str] = set()
    for number, item in enumerate(items, 1):
        place = f"entry {number}"
        if not isinstance(item, dict):
            yield CatalogEntry(place, {}, 'it is not an object such as {"name": ..., "url": ...}')
            continue
        given = [key for key, value in item.items() if value not in (None, "")]
        columns = catalog_columns(given)
        for key in ("id", "board_url"):  # A row is of use without them.
            if key in columns and isinstance(item[columns[key]], list | dict):
                del columns[key]
        seen.update(dict.fromkeys(given))
        used.update(columns.values())
        yield _entry(place, {key: item[name] for key, name in columns.items()})
    notes.ignored_columns = [name for name in seen if name not in used]


def _entry(place: str, values: dict[str, object]) -> CatalogEntry:
    cells = dict.fromkeys(COLUMNS, "")
    cells.update((key, str(value).strip()) for key, value in values.items() if value is not None)
    problem = None
    if nested := [key for key, value in values.items() if isinstance(value, list | dict)]:
        problem = f"its {nested[0]} is not a single value"
    elif "\ufffd" in cells["url"] or "\ufffd" in cells["name"]:
        problem = "it has damaged characters; set `encoding` or save the file as UTF-8"
    return CatalogEntry(place, cells, problem)
