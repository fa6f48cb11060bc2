"""`read_table`: a CSV file or a workbook as people save it, read one row at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from supervisor.errors import InputError
from supervisor.files.decoding import Warn, open_text
from supervisor.files.header import (
    HEADER_WITHIN_LINES,
    Columns,
    TableHeader,
    find_header,
    fold_header,
)
from supervisor.files.records import SEPARATORS, CsvRecord, TextLine, numbered_lines, read_records
from supervisor.files.sheet_choice import choose_sheet
from supervisor.files.workbook import is_workbook, open_workbook
from supervisor.text import printable, storable

DEFAULT_MAX_BYTES = 256 << 20
SPANS_NAMED = 10

# The apostrophe that keeps a spreadsheet from running a cell, as write_rows adds it.
_FORMULA_GUARD = re.compile(r"'(?=[-=+@])")
# An empty row, DOS's end-of-file mark, or the fence of a table that was pasted from Markdown.
_NO_VALUE = re.compile(r"\x1a*|```\w*")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# The folded name of a column in which a workbook's hyperlink stands for its address.
_LINK_COLUMN = re.compile(r"(?:url|uri|link|href|page|site|careers)s?$")


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `values` has every key that was asked for, with "" for no value."""

    line: int  # where the row starts, counted from 1
    values: dict[str, str]
    problem: str | None = None  # why the values can't be trusted


@dataclass(frozen=True, slots=True)
class Table:
    """An open table. Its rows can be read once."""

    rows: Iterator[Row]
    ignored: list[str]  # the header's names that no key stands for
    is_plain: bool  # no header was found, so each line is one value


def read_table(
    path: str | Path,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str] = (),
    *,
    plain: str | None = None,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
    encoding: str | None = None,
    warn: Callable[[str], None] | None = None,
    sheet: str | None = None,
) -> Iterator[Row]:
    """Yield the rows of a CSV file or an Excel workbook, with a value for each key of `columns`.

    `columns` gives the header names that each key goes by, the preferred one first; case, spaces
    and punctuation don't count. The header must have the `required` keys. With `plain`, a file
    with no header is read as one value of that key a line. A row that can't be read is yielded
    with its `problem`; a file that can't be read raises InputError.

    Without `encoding` it is detected. `warn` is told what had to be assumed: an encoding that
    is a guess, or that quoted lines in a table of one column are one value.

    Of a workbook, `sheet` is read, or else the only visible sheet that has the header.
    """
    with open_table(
        path,
        columns,
        required,
        plain=plain,
        max_bytes=max_bytes,
        encoding=encoding,
        warn=warn,
        sheet=sheet,
    ) as table:
        yield from table.rows


def read_all_columns(
    path: str | Path,
    required: Sequence[str] = (),
    *,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
    encoding: str | None = None,
    warn: Warn | None = None,
    sheet: str | None = None,
) -> Iterator[Row]:
    """Like `read_table`, with a value for each named column, under its name as it is written."""
    with open_table(
        path,
        {name: (name,) for name in required},
        required,
        max_bytes=max_bytes,
        encoding=encoding,
        warn=warn,
        sheet=sheet,
        all_columns=True,
    ) as table:
        yield from table.rows


@contextmanager
def open_table(
    path: str | Path,
    columns: Columns,
    required: Sequence[str] = (),
    *,
    plain: str | None = None,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
    encoding: str | None = None,
    warn: Warn | None = None,
    sheet: str | None = None,
    all_columns: bool = False,
) -> Iterator[Table]:
    """Find the header as `read_table` does, for a caller that wants more than the rows."""

    def header_of(top: list[TextLine], separators: str = SEPARATORS) -> TableHeader:
        header = find_header(top, columns, required, plain, separators)
        return _with_all_columns(header) if all_columns else header

    is_excel = is_workbook(path)
    if sheet is not None and not is_excel:
        raise InputError(f"{printable(str(path))}: `sheet` is set, but this is no Excel workbook")
    with (
        _sheet_records(path, max_bytes, sheet, partial(header_of, separators="\t"))
        if is_excel
        else _csv_records(path, max_bytes, encoding, warn, header_of)
    ) as (header, records):
        if warn and not columns and header.line > 1:
            warn(f"line {header.line} is taken for the header, and what is above it for a title")
        rows = (
            _row(record, header, header.positions if all_columns else columns)
            for record in records
            if record.problem or not (_is_empty(record) or _repeats_header(record, header))
        )
        used = set(header.positions.values())
        ignored = [name for n, name in enumerate(header.names) if name and n not in used]
        yield Table(rows, ignored, is_plain=not header.line)


@contextmanager
def _csv_records(
    path: str | Path,
    max_bytes: int | None,
    encoding: str | None,
    warn: Warn | None,
    header_of: Callable[[list[TextLine]], TableHeader],
) -> Iterator[tuple[TableHeader, Iterator[CsvRecord]]]:
    with open_text(path, encoding, warn, max_bytes) as file:
        lines = numbered_lines(file)
        top = list(islice(lines, HEADER_WITHIN_LINES))
        header = header_of(top)
        width = len(header.cells)
        records = read_records(chain(top[header.line :], lines), header.separator, width)
        yield header, _warn_of_spans(records, warn) if warn and width == 1 else records


@contextmanager
def _sheet_records(
    path: str | Path,
    max_bytes: int | None,
    name: str | None,
    header_of: Callable[[list[TextLine]], TableHeader],
) -> Iterator[tuple[TableHeader, Iterator[CsvRecord]]]:
    with open_workbook(path, max_bytes) as sheets:
        sheet, header = choose_sheet(sheets, name, header_of)
        links = {
            position
            for key, position in header.positions.items()
            if _LINK_COLUMN.search(fold_header(key)) or _LINK_COLUMN.search(header.cells[position])
        }
        wanted = set(header.positions.values())
        yield header, sheet.records(header.line, len(header.cells), wanted, links)


def _with_all_columns(header: TableHeader) -> TableHeader:
    positions: dict[str, int] = {}
    for position, name in enumerate(map(_clean, header.names)):
        if name and positions.setdefault(name, position) != position:
            raise InputError(
                f"line {header.line} has two columns called '{printable(name)}'; rename one"
            )
    return replace(header, positions=positions)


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


def _row(record: CsvRecord, header: TableHeader, columns: Iterable[str]) -> Row:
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
