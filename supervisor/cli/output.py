"""Printing tables and JSON. Long lists are printed as their rows come."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import click
import msgspec

from supervisor.batching import batched
from supervisor.records import to_json
from supervisor.text import printable, shorten

WIDEST_COLUMN = 120  # in characters; the last column has no limit
MEASURED_ROWS = 200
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
    for page in batched(_lines(headers, rows), MEASURED_ROWS):
        click.echo("\n".join(page))


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_json_list(values: Iterable[object]) -> None:
    """Print one JSON array in flat memory, with a line for each value."""
    sys.stdout.write("[")
    for number, value in enumerate(values):
        sys.stdout.write(f"{',' if number else ''}\n{to_json(value)}")
    sys.stdout.write("]\n")


def print_json_with_items(record: msgspec.Struct, items: Iterable[object]) -> None:
    """Print a record as one line of JSON, in flat memory, with `items` as its last field."""
    fields = {key: value for key, value in msgspec.structs.asdict(record).items() if key != "items"}
    sys.stdout.write(f'{to_json(fields).removesuffix("}")}, "items": [')
    for number, item in enumerate(items):
        sys.stdout.write(f"{', ' if number else ''}{to_json(item)}")
    sys.stdout.write("]}\n")
    sys.stdout.flush()


def _lines(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Pad every row to the column widths of the first rows.

    `rich.table` is not used: it holds all rows, takes 0.3 ms for each, and adds 20 ms to `status`.
    """
    from rich.cells import cell_len  # Imported here, as most commands print no table.

    rest = map(_cells, chain([headers], rows))
    first = list(islice(rest, MEASURED_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, rest):
        cells = zip(row, widths, strict=True)
        yield "  ".join(coloured(c) + " " * (width - cell_len(c)) for c, width in cells).rstrip()


def _cells(row: Sequence[object]) -> list[str]:
    *others, last = ("" if cell is None else printable(str(cell)) for cell in row)
    return [*(shorten(cell, WIDEST_COLUMN) for cell in others), last]
