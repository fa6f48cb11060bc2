"""Reads products from a CSV or JSON Lines file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from curation.backlog.normalize import LANGUAGE_COLUMNS
from curation.mining.messages import Product, ProductSource
from curation.sources.json_lines import UNDECODED, WRONG_ENCODING, is_json_lines, json_objects
from supervisor import InputError, read_table
from supervisor.shared import fold_header, open_text

# Each line of JSON repeats its keys.
_fold_key = lru_cache(maxsize=4096)(fold_header)


def read_products(
    path: Path, source: ProductSource, warn: Callable[[str], None]
) -> Iterator[Product]:
    by_suffix = "jsonl" if is_json_lines(path) else "csv"
    names = source.label_columns
    if (source.format or by_suffix) == "jsonl":
        with open_text(path, source.encoding or "utf-8") as file:  # JSON is UTF-8 by its standard.
            yield from _read_json_lines(file, names)
        return
    columns = {names[0]: names, "language": LANGUAGE_COLUMNS}
    rows = read_table(
        path, columns, [names[0]], max_bytes=None, encoding=source.encoding, warn=warn
    )
    for row in rows:
        yield Product(f"line {row.line}", row.values[names[0]], row.values["language"], row.problem)


def find_column(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The first of `wanted` that is among `names`, whatever its case and punctuation."""
    folded = {_fold_key(name): name for name in names}
    return next((folded[name] for name in map(_fold_key, wanted) if name in folded), None)


def _read_json_lines(file: TextIO, names: Sequence[str]) -> Iterator[Product]:
    """The products of a JSON Lines file. One without the label's key is skipped, unless all are."""
    is_empty, found_label = True, False
    other_keys: list[str] = []
    for number, record, problem in json_objects(file):
        place, is_empty = f"line {number}", False
        if problem:
            yield Product(place, None, problem=problem)
        elif key := find_column(record, names):
            found_label = True
            label = record[key]
            language = record.get(find_column(record, LANGUAGE_COLUMNS) or "language")
            damage = f"the label {WRONG_ENCODING}" if UNDECODED in str(label) else None
            yield Product(place, label, language, damage)
        else:
            other_keys = other_keys or list(record)
    if is_empty:
        raise InputError("the file is empty")
    if other_keys and not found_label:
        known = ", ".join(other_keys[:20])
        raise InputError(f'no object has a key "{names[0]}"; set column to one of {known}')
