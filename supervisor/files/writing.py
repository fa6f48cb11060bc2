"""`write_rows`: exporting rows as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from supervisor.errors import InputError
from supervisor.text import BIDI_CONTROLS, printable, storable

# A spreadsheet runs a cell that starts with one of these signs, or their full-width forms. Where
# its list separator is the semicolon or the tab, it also starts a new cell after each of those.
_FORMULA = re.compile(r'^(?=\s*[-=+@＝＋－＠])|(?<=[;\t\n])(?="*(?:=|[-+@][\w.]*[(|]))')
# What a terminal would obey, or a reader of lines would take for the end of one.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_BIDI = re.compile(f"[{BIDI_CONTROLS}]")
_ESCAPED_IN_JSON = re.compile(f"{_CONTROLS.pattern}|{_BIDI.pattern}")


def write_rows(
    stream: TextIO, rows: Iterable[Mapping[str, object]], format: str, columns: Sequence[str]
) -> None:
    """Write the `columns` of each row as it comes, as "csv" or "jsonl".

    JSON Lines keeps every value as it is. CSV puts an apostrophe before text that a spreadsheet
    would run, turns control characters into spaces, escapes those that reorder text (U+202E becomes
    `\\u202e`), and spells other values as JSON does.
    """
    if format == "csv":
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(csv_cell, columns))
        writer.writerows([csv_cell(row.get(name)) for name in columns] for row in rows)
    elif format == "jsonl":
        for row in rows:
            stream.write(_json({name: row.get(name) for name in columns}) + "\n")
    else:
        raise InputError(f"unknown format {format!r}; use csv or jsonl")


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _ESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def csv_cell(value: object) -> str:
    """The text that `write_rows` puts in a cell for `value`."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return _json(value)
    text = _json(value) if isinstance(value, list | tuple | dict) else str(value)
    text = _CONTROLS.sub(" ", storable(text).replace("\r\n", "\n"))
    return _FORMULA.sub("'", _BIDI.sub(lambda match: printable(match[0]), text))
