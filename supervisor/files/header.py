"""Finding a table's header and separator, below any title and empty rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from supervisor.errors import InputError
from supervisor.files.records import QUOTED, SEPARATORS, TextLine, split_line
from supervisor.text import printable

HEADER_WITHIN_LINES = 50
LONGEST_HEADER = 1 << 16
_JSON_OR_MARKUP = re.compile(r'\[\s*(?:["{]|$)|\{\s*(?:["\\]|$)|<[?!a-zA-Z]|%PDF-')

Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class TableHeader:
    line: int  # 0 if the file has none
    separator: str
    names: list[str]  # as written
    cells: list[str]  # folded
    positions: dict[str, int]  # of each wanted column that it has


def fold_header(name: str) -> str:
    """A column's name without case, spaces or punctuation, for comparing it with another."""
    return "".join(filter(str.isalnum, name.casefold()))


def find_header(
    top: list[TextLine],
    columns: Columns,
    required: Sequence[str],
    plain: str | None,
    separators: str = SEPARATORS,
) -> TableHeader:
    """The line of `top`, and the separator, that name the most `columns`. Raises InputError."""
    filled = [line for line in top if not _is_blank(line.text)]
    if not filled and len(top) < HEADER_WITHIN_LINES and plain is None:
        raise InputError("the file is empty")
    if (plain or not columns) and filled and _JSON_OR_MARKUP.match(filled[0].text.strip()):
        raise InputError("the file looks like JSON or markup, not CSV; save it as CSV")
    if filled and not columns:
        return _header_by_shape(filled, separators)
    guesses = [_as_header(line, mark, columns) for line in filled for mark in separators]
    # Of two lines that name equally many columns, one with a single cell is a title.
    guesses.sort(key=lambda guess: (-len(guess.positions), len(guess.cells) == 1))
    needed = {*required, plain} if plain else set(required)
    for header in guesses:
        if header.positions and header.positions.keys() >= needed:
            _check_header(header, top, plain)
            return header
    best = guesses[0] if guesses and guesses[0].positions else None
    names_a_column = best is not None and len(best.cells) > 1 and best.line == filled[0].number
    if plain and not names_a_column and not _has_columns([line.text for line in filled]):
        return TableHeader(0, ",", [plain], [""], {plain: 0})
    missing = [key for key in required or columns if not best or key not in best.positions]
    wanted = " and ".join(_describe(key, columns[key]) for key in missing or columns)
    number, text = top[best.line - 1] if best else (filled or top)[0]
    raise InputError(
        f"found no header with {wanted}; line {number} reads: {printable(text.strip()[:120])}"
    )


def _is_blank(line: str) -> bool:
    return not line.strip().strip(SEPARATORS + '" \x1a')


def _as_header(line: TextLine, separator: str, columns: Columns) -> TableHeader:
    written = [cell.strip() for cell in split_line(line.text[:LONGEST_HEADER], separator)]
    cells = [fold_header(cell) for cell in written]
    positions = {}
    for key, names in columns.items():
        if found := [name for name in (*names, key) if fold_header(name) in cells]:
            positions[key] = _positions_of(found[0], written, cells)[0]
    return TableHeader(line.number, separator, written, cells, positions)


def _positions_of(name: str, written: list[str], cells: list[str]) -> list[int]:
    """The columns that go by `name`. An export may have both `reason` and its own `_reason`."""
    folded = fold_header(name)
    found = [position for position, cell in enumerate(cells) if cell == folded]
    return [at for at in found if written[at].startswith("_") == name.startswith("_")] or found


def _header_by_shape(filled: list[TextLine], separators: str) -> TableHeader:
    """The header of a table whose columns are unknown: the first line that is no title."""
    rows = [
        max((_as_header(line, mark, {}) for mark in separators), key=lambda row: len(row.cells))
        for line in filled
    ]
    header = rows[0]
    for index, row in enumerate(rows[1:], 1):
        if not (_is_title(rows[index - 1], filled[index - 1].text, rows[index:], filled[index:])):
            break
        header = row if _reads_as_names(row) else header
    return header


def _is_title(row: TableHeader, text: str, below: list[TableHeader], lines: list[TextLine]) -> bool:
    """Whether a line is narrower than the table below it, or is prose or a comment above it."""
    if text.lower().startswith(("# ", "sep=", "```")):
        return True
    widest = max(sum(map(bool, other.names)) for other in below)
    is_table = widest > 1 and _has_columns([line.text for line in lines[-2:]])
    is_set_apart = below[0].line > row.line + 1
    if sum(map(bool, row.names)) == 1 and len(below) > 1:
        # A header of ",url" is that of a table with an unnamed index.
        return (is_table and bool(row.names[0])) or (is_set_apart and (is_table or " " in text))
    is_prose = f"{row.separator} " in text and f"{row.separator} " not in lines[0].text
    return is_table and (is_prose or 2 * sum(map(bool, row.names)) <= widest)


def _reads_as_names(row: TableHeader) -> bool:
    return not any("://" in name or name.isdecimal() for name in row.names)


def _describe(key: str, names: Sequence[str]) -> str:
    first, *others = names or (key,)
    return f"a column '{first}'" + (f" (or {', '.join(others[:3])})" if others else "")


def _check_header(header: TableHeader, top: list[TextLine], plain: str | None) -> None:
    """Refuse a header that is ambiguous."""
    for position in header.positions.values():
        if len(_positions_of(header.names[position], header.names, header.cells)) > 1:
            name = header.cells[position]
            raise InputError(f"line {header.line} has two columns called '{name}'; rename one")
    above = top[header.line - 2].text if header.line > 1 else ""
    set_apart = _is_blank(above) or above.lower().startswith(("#", "sep="))
    if plain and len(header.cells) == 1 and not set_apart:
        raise InputError(
            f"line {header.line} could be the header or a value. Delete the lines above it if "
            f"they are a title, or else make '{plain}' the first line"
        )


def _has_columns(lines: list[str]) -> bool:
    """Whether every line has the same separator. One that is followed by a space is prose."""
    bare = [QUOTED.sub("x", line).strip().strip(SEPARATORS) for line in lines]
    return len(bare) > 1 and any(
        all(re.search(mark, line) for line in bare)
        for mark in (r"\t", r";\S", r"\|", r",(?![\s\d])|(?<!\d),\d")
    )
