"""What openpyxl's streaming reader leaves out of a sheet: hyperlinks, merged cells and formulas.

Its other reader has them, but holds every cell in memory, and makes one for each cell of a range.
"""

import re
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

T = TypeVar("T")
_HYPERLINK = re.compile(r'\s*HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)


class _Range(NamedTuple, Generic[T]):
    last_row: int
    column: int  # counted from 0
    value: T


@dataclass
class SheetLayout:
    """Ranges by their first row. Ask for the rows in order, as open ranges are carried down."""

    links: dict[int, list[_Range[str]]] = field(default_factory=dict)
    merged: dict[int, list[_Range[None]]] = field(default_factory=dict)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)  # by row and column
    _open_links: dict[int, _Range[str]] = field(default_factory=dict)
    _open_merged: dict[int, _Range[str]] = field(default_factory=dict)

    def spread(self, row: int, cells: list[str]) -> list[str]:
        """Give the text of a merged cell to each of its rows that has a value of its own."""
        for last_row, column, _ in self.merged.get(row, ()):
            if column < len(cells):
                self._open_merged[column] = _Range(last_row, column, cells[column])
        if any(cells):
            for last_row, column, text in self._open_merged.values():
                if row <= last_row:
                    cells[column] = text
        return cells

    def links_in(self, row: int, width: int) -> dict[int, str]:
        """The addresses that the row's cells link to, by column."""
        starting = self.links.get(row, ())
        self._open_links.update((link.column, link) for link in starting if link.column < width)
        return {
            link.column: link.value for link in self._open_links.values() if row <= link.last_row
        }


def read_layout(archive: ZipFile, part: str) -> SheetLayout:
    relations = get_rels_path(part)  # type: ignore[no-untyped-call]
    targets = get_dependents(archive, relations) if relations in archive.namelist() else []
    scanner = _Scanner({str(target.Id): target.Target for target in targets})
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler = scanner.start
    parser.EndElementHandler = scanner.end
    parser.CharacterDataHandler = scanner.text.append
    with archive.open(part) as source:
        parser.ParseFile(source)
    return scanner.layout


def _refuse_doctype(*_: object) -> None:
    raise ValueError("a sheet declares XML entities")


class _Scanner:
    """Fills a `SheetLayout` from the elements of a sheet's XML."""

    def __init__(self, targets: dict[str, str]) -> None:
        self.layout = SheetLayout()
        self.text: list[str] = []
        self._targets = targets
        self._cell: dict[str, str] = {}
        self._awaits_result = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.text.clear()
        tag = name.rpartition(" ")[2]
        if tag == "c":
            self._cell, self._awaits_result = attributes, False
        elif tag == "mergeCell":
            _add(self.layout.merged, attributes["ref"], None)
        elif tag == "hyperlink":
            relation = next((value for key, value in attributes.items() if key.endswith(" id")), "")
            if address := self._targets.get(relation):
                fragment = attributes.get("location")  # Excel stores it apart from the address.
                address += f"#{fragment}" if fragment else ""
                _add(self.layout.links, attributes["ref"], address)

    def end(self, name: str) -> None:
        tag = name.rpartition(" ")[2]
        if tag == "f" and "r" in self._cell:
            self._awaits_result = True
            if link := _HYPERLINK.match("".join(self.text)):
                _add(self.layout.links, self._cell["r"], link[1])
        elif tag == "v" and (self.text or self._cell.get("t") == "str"):
            self._awaits_result = False
        elif tag == "c":
            if self._awaits_result:
                row, column = coordinate_to_tuple(self._cell["r"])
                self.layout.uncalculated.add((row, column - 1))
            self._cell = {}


def _add(ranges: dict[int, list[_Range[T]]], reference: str, value: T) -> None:
    column, row, _, last_row = range_boundaries(reference)
    if column and row and last_row:
        ranges.setdefault(row, []).append(_Range(last_row, column - 1, value))
