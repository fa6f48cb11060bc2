"""Printing tables and JSON. Long lists are printed as their rows come."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import click

from supervisor.records import to_json
from supervisor.text import printable, shorten

WIDEST_COLUMN = 120  # in characters; the last column has no limit
MEASURED_ROWS = 200
_GAP = 2
_COLOURS = {
    "green": ("healthy", "succeeded", "ok"),
    "yellow": ("degraded", "partial", "incomplete", "interrupted", "cancelled", "blocked"),
    "red": ("stalled", "down", "unknown", "failed", "timed_out", "over_limit", "host_error"),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}


def coloured(text: str, word: str | None = None) -> str:
    """`text` in the colour of a status or outcome: `word`, or else the text itself."""
    colour = _COLOUR_OF.get(word or text)
    return click.style(text, fg=colour) if colour else text


def table_lines(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The header and each row as one line, in aligned columns."""
    return list(_lines(headers, rows))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, in flat memory. No cell can move the cursor or start a line.

    Except in the last column, a cell of over 120 characters is cut.
    """
    lines = _lines(headers, rows)
    while page := list(islice(lines, MEASURED_ROWS)):
        click.echo("\n".join(page))


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_json_list(values: Iterable[object]) -> None:
    """Print one JSON array in flat memory, with a line for each value."""
    sys.stdout.write("[")
    for number, value in enumerate(values):
        sys.stdout.write(f"{',' if number else ''}\n{to_json(value)}")
    sys.stdout.write("]\n")


def _lines(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = map(_cells, chain([headers], rows))
    first = list(islice(cells, MEASURED_ROWS + 1))
    if len(first) <= MEASURED_ROWS:
        return _laid_out(first)
    return _streamed(first, cells)


def _cells(row: Sequence[object]) -> list[str]:
    *others, last = ("" if cell is None else printable(str(cell)) for cell in row)
    return [*(shorten(cell, WIDEST_COLUMN) for cell in others), last]


def _laid_out(rows: list[list[str]]) -> Iterator[str]:
    # Imported here, as most commands print no table.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, _GAP, 0, 0))
    for row in rows:
        table.add_row(*(Text(cell, _COLOUR_OF.get(cell, ""), no_wrap=True) for cell in row))
    # Rows never wrap, so that grep finds them whole. click drops the colours in a pipe.
    console = Console(width=sys.maxsize, height=len(rows), color_system="standard")
    with console.capture() as capture:
        console.print(table)
    return (line.rstrip() for line in capture.get().splitlines())


def _streamed(first: list[list[str]], rest: Iterator[list[str]]) -> Iterator[str]:
    """Pad every row to the widths of the `first`. `rich.table` would need all rows in memory."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, rest):
        cells = zip(row, widths, strict=True)
        padded = (coloured(cell) + " " * (width - cell_len(cell)) for cell, width in cells)
        yield (" " * _GAP).join(padded).rstrip()
