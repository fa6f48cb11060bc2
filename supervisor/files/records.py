"""Splitting a CSV file into numbered lines and records, so that no line is lost unreported."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from supervisor.errors import InputError

MAX_ROW_CHARACTERS = 4 << 20
SEPARATORS = ",;\t|"
QUOTED = re.compile(r'"([^"]*(?:""[^"]*)*)"')
_UNCLOSED_QUOTE = "a quotation mark opens a cell and nothing on this line closes it"


class TextLine(NamedTuple):
    number: int  # counted from 1
    text: str


class CsvRecord(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]
    problem: str | None = None


def numbered_lines(file: TextIO) -> Iterator[TextLine]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise InputError(f"line {number} is longer than {MAX_ROW_CHARACTERS:,} characters")
        # Files that were joined end to end have byte-order marks in the middle.
        yield TextLine(number, line.lstrip("\ufeff"))


def split_line(text: str, separator: str) -> list[str]:
    _allow_long_cells()
    return next(csv.reader([text.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])


def read_records(lines: Iterator[TextLine], separator: str, width: int) -> Iterator[CsvRecord]:
    """Yield the records of a table that has `width` columns.

    A stray quotation mark makes `csv` take the rows below it for one cell. Those lines are then
    read one by one, and the line with the mark is reported.
    """
    _allow_long_cells()
    feed = _LineFeed(lines)
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        taken = feed.pop_taken()
        if len(taken) == 1 and (cells is None or width == 1):
            yield _one_line(taken[0], separator, width)
        elif cells is not None and not _are_whole_rows(taken, separator, width):
            yield CsvRecord(taken[0].number, taken[-1].number, cells)
        else:
            feed.put_back(taken.pop())  # It may begin a real cell of several lines.
            yield from (_one_line(line, separator, width) for line in taken)


class _LineFeed:
    """Gives lines to `csv.reader`, and remembers those that went into the current record."""

    def __init__(self, lines: Iterator[TextLine]) -> None:
        self._lines = lines
        self._held: TextLine | None = None
        self._taken: list[TextLine] = []
        self._characters = 0

    def __iter__(self) -> "_LineFeed":
        return self

    def __next__(self) -> str:
        if self._characters > MAX_ROW_CHARACTERS:
            raise csv.Error("the record is too long")
        line, self._held = self._held or next(self._lines), None
        self._taken.append(line)
        self._characters += len(line.text)
        return line.text

    def pop_taken(self) -> list[TextLine]:
        taken, self._taken, self._characters = self._taken, [], 0
        return taken

    def put_back(self, line: TextLine) -> None:
        self._held = line


def _allow_long_cells() -> None:
    """Raise the limit of `csv` on a cell. It is shared by the process, so it is never lowered."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def _are_whole_rows(lines: list[TextLine], separator: str, width: int) -> bool:
    """Whether most lines of a record that spans several have a cell for every column."""
    if len(lines) == 1 or width == 1:
        return False
    filled = [line.text for line in lines if line.text.strip()]
    # A comma or semicolon before a space is prose.
    pattern = separator + "(?! )" if separator in ",;" else re.escape(separator)
    whole = sum(len(re.findall(pattern, text)) == width - 1 for text in filled)
    return 2 * whole > len(filled)


def _one_line(line: TextLine, separator: str, width: int) -> CsvRecord:
    """A line as a record of its own. In a table of one column, a separator is part of the value."""
    number, text = line
    if width == 1:
        value = text.strip().strip(SEPARATORS)
        quoted = QUOTED.fullmatch(value)
        cells = [quoted[1].replace('""', '"') if quoted else value]
        unclosed = text.startswith('"') and text.count('"') % 2 == 1
    else:
        cells = split_line(text, separator)
        # Only a cell that is still open takes in a second line.
        reader = csv.reader([text, "\n"], delimiter=separator, skipinitialspace=True)
        next(reader)
        unclosed = reader.line_num > 1
    return CsvRecord(number, number, cells, _UNCLOSED_QUOTE if unclosed else None)
