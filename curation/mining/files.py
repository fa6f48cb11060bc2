"""A catalogue in a CSV or JSON Lines file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from curation.mining.messages import LANGUAGE_COLUMNS, Catalogue, Product
from supervisor import InputError, read_table

MAX_LINE_LENGTH = 16 << 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_products(path: Path, catalogue: Catalogue) -> Iterator[Product]:
    guess = "jsonl" if path.suffix.lower() in _JSON_SUFFIXES else "csv"
    read = _json_lines if (catalogue.format or guess) == "jsonl" else _table
    return read(path, catalogue.label_columns)


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def pick(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The most preferred of `wanted` among `names`, whatever its case and punctuation."""
    folded = {_fold(name): name for name in names}
    return next((folded[name] for name in map(_fold, wanted) if name in folded), None)


def _table(path: Path, names: Sequence[str]) -> Iterator[Product]:
    columns = {names[0]: names, "language": LANGUAGE_COLUMNS}
    for row in read_table(path, columns, [names[0]], max_bytes=None):
        yield Product(f"line {row.line}", row.values[names[0]], row.values["language"], row.problem)


def _json_lines(path: Path, names: Sequence[str]) -> Iterator[Product]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from _objects(file, path, names)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _objects(file: TextIO, path: Path, names: Sequence[str]) -> Iterator[Product]:
    found, keys, empty = False, None, True
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
        place, text = f"line {number}", line.strip().lstrip("\ufeff")
        if number == 1 and (text.startswith("[") or text == "{" or "\0" in text):
            raise InputError(f"{path} is not JSON Lines: write one object on each line, in UTF-8")
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"{path}: {place} is longer than {MAX_LINE_LENGTH:,} characters")
        if not text:
            continue
        empty = False
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            yield Product(place, None, problem="the line is not a JSON object")
        elif name := pick(record, names):
            found, label = True, record[name]
            damaged = "the label is not UTF-8" if "\ufffd" in str(label) else None
            yield Product(place, label, record.get(pick(record, LANGUAGE_COLUMNS)), damaged)
        else:
            keys = keys or list(record)
    if empty:
        raise InputError(f"{path}: the file is empty")
    if keys and not found:
        raise InputError(
            f'{path}: no object has a key "{names[0]}"; set column to one of {", ".join(keys[:20])}'
        )
