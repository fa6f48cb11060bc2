"""Finding the sheet of a workbook that holds the table."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from supervisor.errors import InputError
from supervisor.files.header import HEADER_WITHIN_LINES, TableHeader
from supervisor.files.records import TextLine
from supervisor.text import printable

if TYPE_CHECKING:
    from supervisor.files.sheet import Sheet

_NAMED = 5


def choose_sheet(
    sheets: list["Sheet"], name: str | None, header_of: Callable[[list[TextLine]], TableHeader]
) -> tuple["Sheet", TableHeader]:
    """The sheet called `name`, or else the only visible one with a header. Raises InputError."""
    if name is None:
        candidates = [sheet for sheet in sheets if not sheet.is_hidden]
    else:
        candidates = [s for s in sheets if s.name.strip().casefold() == name.strip().casefold()]
        if not candidates:
            raise InputError(f'it has no sheet "{printable(name)}"; it has {_names(sheets)}')
    fitting: dict[Sheet, TableHeader] = {}
    reasons: list[str] = []
    for sheet in candidates:
        rows = sheet.top(HEADER_WITHIN_LINES)
        if any(rows):
            try:
                fitting[sheet] = header_of([_as_line(*row) for row in enumerate(rows, 1)])
            except InputError as error:
                reasons.append(f"sheet {_names([sheet])}: {error}")
    if len(fitting) > 1:
        raise InputError(
            f"the sheets {_names(list(fitting))} could each be the table; "
            "set `sheet` to one of them, or hide the others"
        )
    if not fitting:
        raise InputError("; ".join(reasons[:_NAMED]) or "the workbook is empty")
    return fitting.popitem()


def _as_line(number: int, cells: list[str]) -> TextLine:
    """A row as a line with tabs, so that its header is found as a text file's is."""
    quoted = ('"' + " ".join(cell.split()).replace('"', '""') + '"' for cell in cells)
    return TextLine(number, "\t".join(quoted))


def _names(sheets: list["Sheet"]) -> str:
    more = ", ..." if len(sheets) > _NAMED else ""
    return printable(", ".join(f'"{sheet.name}"' for sheet in sheets[:_NAMED])) + more
