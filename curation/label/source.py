"""The child's entry point: reads a job's file or query, and writes its rows to a spool."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curation.label.rows import RowParser, SkippedRow, SourcePage, SourceRow
from curation.sources.json_lines import UNDECODED, is_json_lines, json_objects
from supervisor import HostError, InputError, shared

# A page is one transaction of the supervisor's.
ROWS_IN_A_PAGE = 500
CHARACTERS_IN_A_PAGE = 1 << 20

Rows = Iterator[SourceRow | SkippedRow]


@dataclass(frozen=True, kw_only=True)
class RowSource:
    """Where the rows are: a file at `path`, or else a `query`."""

    parser: RowParser
    path: Path | None
    encoding: str | None
    sheet: str | None
    query: "shared.Query | None"
    seconds: float  # the source clock


def spool_rows(source: RowSource, address: shared.SpoolAddress) -> list[str]:
    """Write the whole source to the spool. Returns warnings, such as of a guessed encoding."""
    warnings: list[str] = []
    try:
        with address.open() as spool:
            for page in _pages(_read(source, warnings)):
                spool.append(page)
    except OSError as error:
        raise HostError(f"can't write a copy of the rows: {error.strerror}", retry=False) from None
    source.parser.require_columns()
    return warnings


def check_header(path: Path, parser: RowParser, encoding: str | None, sheet: str | None) -> None:
    """Raise InputError if a table lacks a column that the job names."""
    if not is_json_lines(path):
        rows = shared.read_all_columns(
            path, parser.wanted, max_bytes=None, encoding=encoding, sheet=sheet
        )
        next(rows, None)


def _pages(rows: Iterable[SourceRow | SkippedRow]) -> Iterator[SourcePage]:
    page: SourcePage = []
    characters = 0
    for row in rows:
        page.append(row)
        characters += len(row.data) if isinstance(row, SourceRow) else 0
        if len(page) >= ROWS_IN_A_PAGE or characters >= CHARACTERS_IN_A_PAGE:
            yield page
            page, characters = [], 0
    yield page


def _read(source: RowSource, warnings: list[str]) -> Rows:
    if source.query:
        return _read_query(source, source.query)
    assert source.path
    if is_json_lines(source.path):
        return _read_json_lines(source, source.path)
    return _read_table(source, source.path, warnings)


def _read_table(source: RowSource, path: Path, warnings: list[str]) -> Rows:
    for row in shared.read_all_columns(
        path,
        source.parser.wanted,
        max_bytes=None,
        encoding=source.encoding,
        sheet=source.sheet,
        warn=warnings.append,
    ):
        yield _parse(source, f"line {row.line}", row.values, row.problem)


def _read_json_lines(source: RowSource, path: Path) -> Rows:
    with shared.open_text(path, source.encoding or "utf-8") as file:
        for number, values, problem in json_objects(file):
            if not problem and UNDECODED in str(values) and not source.encoding:
                problem = "the line has damaged characters; set `encoding` or save it as UTF-8"
            yield _parse(source, f"line {number}", values, problem)


def _read_query(source: RowSource, query: "shared.Query") -> Rows:
    with shared.run_query(query, source.seconds, "source") as (names, rows):
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f'the query has two columns called "{twice[0]}"; rename one with AS')
        source.parser.note_columns(names)
        source.parser.require_columns()
        for number, row in enumerate(rows, 1):
            yield source.parser.parse(f"row {number}", dict(zip(names, row, strict=True)))


def _parse(
    source: RowSource, place: str, values: dict[str, Any], problem: str | None
) -> SourceRow | SkippedRow:
    return SkippedRow(place, problem, True) if problem else source.parser.parse(place, values)
