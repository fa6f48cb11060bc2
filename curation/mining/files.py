"""Reads products from a CSV or JSON Lines file."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from curation.backlog.normalize import LANGUAGE_COLUMNS
from curation.mining.messages import Product, ProductSource
from supervisor import InputError, read_table
from supervisor.shared import fold_header, open_text

MAX_LINE_LENGTH = 16 << 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNDECODED = "\ufffd"
_WRONG_ENCODING = "has bytes that can't be decoded; set `encoding` or save the file as UTF-8"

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


def is_json_lines(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in _JSON_SUFFIXES


def json_objects(file: TextIO) -> Iterator[tuple[str, dict[str, Any], str | None]]:
    """The place of each line, and its object or else the problem with it."""
    for place, line in _lines(file):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield place, record, None
        else:
            problem = _WRONG_ENCODING if _UNDECODED in line else "is not a JSON object"
            yield place, {}, f"the line {problem}"


def find_column(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The first of `wanted` that is among `names`, whatever its case and punctuation."""
    folded = {_fold_key(name): name for name in names}
    return next((folded[name] for name in map(_fold_key, wanted) if name in folded), None)


def _read_json_lines(file: TextIO, names: Sequence[str]) -> Iterator[Product]:
    """An object without the label's key is passed over, unless no object has it."""
    is_empty, found_label = True, False
    other_keys: list[str] = []
    for place, record, problem in json_objects(file):
        is_empty = False
        if problem:
            yield Product(place, None, problem=problem)
        elif key := find_column(record, names):
            found_label = True
            label, language = (
                record[key],
                record.get(find_column(record, LANGUAGE_COLUMNS) or "language"),
            )
            damage = f"the label {_WRONG_ENCODING}" if _UNDECODED in str(label) else None
            yield Product(place, label, language, damage)
        else:
            other_keys = other_keys or list(record)
    if is_empty:
        raise InputError("the file is empty")
    if other_keys and not found_label:
        known = ", ".join(other_keys[:20])
        raise InputError(f'no object has a key "{names[0]}"; set column to one of {known}')


def _lines(file: TextIO) -> Iterator[tuple[str, str]]:
    """The place and the text of each line that is not blank."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
        text = line.strip().lstrip("\ufeff")
        if number == 1 and (text.startswith("[") or text == "{"):
            raise InputError("this is not JSON Lines: write one object on each line")
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters")
        if text:
            yield f"line {number}", text
