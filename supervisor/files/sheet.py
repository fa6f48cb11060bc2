"""One sheet of a workbook as records of text, with each cell as its user means it."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from supervisor.errors import InputError
from supervisor.files.records import CsvRecord
from supervisor.files.sheet_layout import SheetLayout, read_layout
from supervisor.text import printable

MAX_ROWS = 1 << 20  # Excel's own
MAX_COLUMNS = 1024
MAX_CHARACTERS = 256 << 20  # One stored text may be shown in any number of cells.

_ADDRESS = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:[:/?]\S*)?", re.IGNORECASE)
_NOT_CALCULATED = "a formula has no stored result; open the workbook in a spreadsheet and save it"


@contextmanager
def workbook_errors() -> Iterator[None]:
    """Turn any error of openpyxl's parsers into an InputError. It has no error class of its own."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = printable(str(error.__cause__ or error)[:200])
        raise InputError(
            f"the workbook can't be read ({reason}); save it again as .xlsx or CSV"
        ) from None


class Sheet:
    """Streams the rows of one of openpyxl's read-only worksheets."""

    def __init__(self, cells: Any, archive: ZipFile, part: str) -> None:
        self.name: str = cells.title
        self.is_hidden: bool = cells.sheet_state != "visible"
        self._cells = cells
        self._archive = archive
        self._part = part
        cells.reset_dimensions()  # Some programs state too few rows.

    def top(self, count: int) -> list[list[str]]:
        """The first rows, without the empty cells at their ends."""
        with workbook_errors():
            rows = self._cells.iter_rows(max_row=count, max_col=MAX_COLUMNS)
            texts = [[_text(cell) for cell in row] for row in rows]
        for row in texts:
            while row and not row[-1]:
                row.pop()
        return texts

    def records(
        self, below: int, width: int, wanted: Container[int], links: Container[int]
    ) -> Iterator[CsvRecord]:
        """The rows under row `below`. In the columns `links`, a hyperlink gives its address.

        A cell with no value to trust is the row's problem only in the `wanted` columns.
        """
        with workbook_errors():
            layout, characters = read_layout(self._archive, self._part), 0
            rows = self._cells.iter_rows(min_row=below + 1, max_col=width)
            for number, row in enumerate(rows, below + 1):
                cells = layout.spread(number, [_text(cell) for cell in row])
                for column, address in layout.links_in(number, width).items():
                    if column in links:
                        cells[column] = _link_or_text(address, cells[column])
                characters += sum(map(len, cells)) + width
                if number > MAX_ROWS or characters > MAX_CHARACTERS:
                    raise InputError("the sheet has too many rows or too much text; save it as CSV")
                yield CsvRecord(number, number, cells, _problem(number, row, cells, wanted, layout))


def _problem(
    number: int, row: Any, cells: list[str], wanted: Container[int], layout: SheetLayout
) -> str | None:
    for column, cell in enumerate(row):
        if column in wanted and cell.data_type == "e":
            return f"a cell has the error {cells[column]}"
        if column in wanted and not cells[column] and (number, column) in layout.uncalculated:
            return _NOT_CALCULATED
    return None


def _text(cell: Any) -> str:
    """A cell's value. The number 7 is "7", or "007" if its format pads it with zeros."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        padding = cell.number_format
        return str(int(value)).zfill(0 if padding.strip("0") else len(padding))
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel shows
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return str(value)


def _link_or_text(address: str, text: str) -> str:
    """A cell's hyperlink, unless an address was typed over it: Excel then keeps the old link."""
    text = text.strip()
    is_typed = "://" in text or (_ADDRESS.fullmatch(text) and text.lower() not in address.lower())
    return text if is_typed else address
