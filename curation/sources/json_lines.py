"""Reads a JSON Lines file, one object at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from supervisor import InputError

MAX_LINE_LENGTH = 16 << 20
UNDECODED = "\ufffd"
WRONG_ENCODING = "has bytes that can't be decoded; set `encoding` or save the file as UTF-8"

_SUFFIXES = (".jsonl", ".ndjson", ".json")


class JsonLine(NamedTuple):
    number: int  # counted from 1
    values: dict[str, Any]
    problem: str | None  # why it has no values


def is_json_lines(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in _SUFFIXES


def json_objects(file: TextIO) -> Iterator[JsonLine]:
    """Yield each line that is not blank. Raises InputError if the file is not JSON Lines."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
        text = line.strip().lstrip("\ufeff")
        if number == 1 and (text.startswith("[") or text == "{"):
            raise InputError("this is not JSON Lines: write one object on each line")
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters")
        if text:
            yield _parse(number, text)


def _parse(number: int, text: str) -> JsonLine:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if isinstance(values, dict):
        return JsonLine(number, values, None)
    problem = WRONG_ENCODING if UNDECODED in text else "is not a JSON object"
    return JsonLine(number, {}, f"the line {problem}")
