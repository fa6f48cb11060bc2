"""`read_table`: a CSV file as people and spreadsheets save it, read one row at a time."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from supervisor.files.decoding import Warn, open_text
from supervisor.files.header import (
    HEADER_WITHIN_LINES,
    Columns,
    TableHeader,
    find_header,
    fold_header,
)
from supervisor.files.records import CsvRecord, numbered_lines, read_records
from supervisor.text import storable

DEFAULT_MAX_BYTES = 256 << 20
SPANS_NAMED = 10

# The apostrophe that keeps a spreadsheet from running a cell, as write_rows adds it.
_FORMULA_GUARD = re.compile(r"'(?=[-=+@])")
# An empty row, DOS's end-of-file mark, or the fence of a table that was pasted from Markdown.
_NO_VALUE = re.compile(r"\x1a*|```\w*")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `values` has every key that was asked for, with "" for no value."""

    line: int  # where the row starts, counted from 1
    values: dict[str, str]
    problem: str | None = None  # why the values can't be trusted


def read_table(
    path: str | Path,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str] = (),
    *,
    plain: str | None = None,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
    encoding: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Row]:
    """Yield the rows of a CSV file, with a value for each key of `columns`.

    `columns` gives the header names that each key goes by, the preferred one first; case, spaces
    and punctuation don't count. The header must have the `required` keys. With `plain`, a file
    with no header is read as one value of that key a line. A row that can't be read is yielded
    with its `problem`; a file that can't be read raises InputError.

    Without `encoding` it is detected. `warn` is told what had to be assumed: an encoding that
    is a guess, or that quoted lines in a table of one column are one value.
    """
    with open_text(path, encoding, warn, max_bytes) as file:
        lines = numbered_lines(file)
        top = list(islice(lines, HEADER_WITHIN_LINES))
        header = find_header(top, columns, required, plain)
        width = len(header.cells)
        records = read_records(chain(top[header.line :], lines), header.separator, width)
        if warn and width == 1:
            records = _warn_of_spans(records, warn)
        for record in records:
            if record.problem or not (_is_empty(record) or _repeats_header(record, header)):
                yield _row(record, header, columns)


def _warn_of_spans(records: Iterator[CsvRecord], warn: Warn) -> Iterator[CsvRecord]:
    """Name the values that span lines: with one column, two stray quotes look just the same."""
    named: list[str] = []
    count = 0
    for record in records:
        if record.last_line > record.first_line:
            count += 1
            if count <= SPANS_NAMED:
                named.append(f"{record.first_line} to {record.last_line}")
        yield record
    if named:
        more = f" (and {count - len(named):,} more runs of lines)" if count > len(named) else ""
        warn(f"lines {', '.join(named)}{more} are in quotation marks, so they are one value")


def _is_empty(record: CsvRecord) -> bool:
    return bool(_NO_VALUE.fullmatch("".join(record.cells).strip()))


def _repeats_header(record: CsvRecord, header: TableHeader) -> bool:
    """Whether a record is the header again, as in files that were joined end to end."""
    cells, names = record.cells, header.cells
    # The first comparison spares most rows the folding of all their cells.
    if len(names) == 1 or fold_header(cells[0][:100]) != names[0]:
        return False
    return [*map(fold_header, cells), *[""] * (len(names) - len(cells))] == names


def _row(record: CsvRecord, header: TableHeader, columns: Columns) -> Row:
    cells, width, problem = record.cells, len(header.cells), record.problem
    values = dict.fromkeys(columns, "")
    for key, position in header.positions.items():
        if position < len(cells):
            values[key] = _clean(cells[position])
    if not problem and "".join(cells[width:]).strip():
        problem = (
            f"the row has {len(cells)} cells and the header {width}; "
            f"put quotation marks round a value that holds {header.separator!r}"
        )
    if not problem and "\ufffd" in "".join(values.values()):
        problem = "the row has damaged characters; set `encoding` or save the file as UTF-8"
    return Row(record.first_line, values, problem)


def _clean(cell: str) -> str:
    cell = storable(_COLOUR_CODE.sub("", cell)).replace("\xa0", " ").strip()
    return cell[1:] if _FORMULA_GUARD.match(cell) else cell
