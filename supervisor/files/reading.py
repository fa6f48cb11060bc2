"""Tables as people and spreadsheets save them, read one row at a time."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import chardet

from supervisor.errors import InputError
from supervisor.text import printable, storable

DEFAULT_MAX_BYTES = 256 << 20
MAX_ROW_CHARACTERS = 4 << 20
HEADER_WITHIN_LINES = 50

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 1 << 16
# What Windows and spreadsheets write. Offered every code page it knows, the detector gives small
# Western files to rare ones.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_OTHER_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or an archive",
    rb"\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d1AY": "compressed",
    rb"%PDF-|\{\\rtf": "a formatted document",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)": "HTML or XML",
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*["{]|\{\s*")': "JSON",
}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# The apostrophe that keeps a spreadsheet from running a cell, as write_rows adds it.
_FORMULA_GUARD = re.compile(r"'(?=[-=+@])")
# An empty row, DOS's end-of-file mark, or the fence round a table that was pasted from Markdown.
_NO_VALUE = re.compile(r"\x1a*|```\w*")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_UNCLOSED_QUOTE = "a quotation mark opens a cell and nothing closes it"
# After an unclosed quote, the lines that it took in are read again. This bounds how often.
_MAX_REREADS = 50

_Line = tuple[int, str]
_Record = tuple[int, list[str], str | None]


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # where the row starts, counted from 1
    values: dict[str, str]
    problem: str | None = None  # why the values can't be trusted


@dataclass(frozen=True, slots=True)
class _Header:
    line: int  # 0 if the file has none
    separator: str
    cells: list[str]
    positions: dict[str, int]


def read_table(
    path: str | Path,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str] = (),
    *,
    plain: str | None = None,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> Iterator[Row]:
    """Yield the rows of a CSV file, with a value for each key of `columns`.

    `columns` gives the header names that each key goes by, the preferred one first; case, spaces
    and punctuation don't count. The header must have the `required` keys. With `plain`, a file
    with no header is read as one value of that key a line. A row that can't be read is yielded
    with its `problem`; a file that can't be read raises InputError.
    """
    try:
        with _open(Path(path), max_bytes) as text:
            lines = _lines(text)
            top = list(islice(lines, HEADER_WITHIN_LINES))
            header = _find_header(top, columns, required, plain)
            yield from _rows(chain(top[header.line :], lines), header, columns)
    except InputError as error:
        raise InputError(f"{printable(str(path))}: {error}") from None
    except OSError as error:
        raise InputError(f"{printable(str(path))}: {error.strerror}") from None


def _open(path: Path, max_bytes: int | None) -> io.TextIOWrapper:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("this is not a regular file")
    if max_bytes is not None and size > max_bytes:
        raise InputError(f"the file has {size:,} bytes, and the limit is {max_bytes:,}")
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        for signature, kind in _OTHER_FORMATS.items():
            if re.match(signature, start):
                raise InputError(f"the file is {kind}, not CSV; save it as CSV")
        sample = _first_beyond_ascii(start, file)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, prefer_superset=True)
    if encoding["encoding"] is None:
        raise InputError("the file is not text; save it as CSV in UTF-8")
    return path.open(encoding=encoding["encoding"], errors="replace")


def _first_beyond_ascii(start: bytes, file: BinaryIO) -> bytes:
    """The first block that says anything about the encoding, which may lie far into the file."""
    blocks = chain([start], iter(lambda: file.read(_SAMPLE_BYTES), b""))
    return next(
        (block + file.read(_SAMPLE_BYTES) for block in blocks if not block.isascii()), start
    )


def _lines(text: io.TextIOWrapper) -> Iterator[_Line]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise InputError(f"line {number} is longer than {MAX_ROW_CHARACTERS:,} characters")
        # Files that were joined end to end have byte-order marks in the middle.
        yield number, line.lstrip("\ufeff")


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_blank(line: str) -> bool:
    return not line.strip().strip(_SEPARATORS + '" \x1a')


def _split(line: str, separator: str) -> list[str]:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])


def _as_header(line: _Line, separator: str, columns: Mapping[str, Sequence[str]]) -> _Header:
    cells = [_fold(cell) for cell in _split(line[1][:_SAMPLE_BYTES], separator)]
    positions = {}
    for key, names in columns.items():
        if found := [name for name in map(_fold, (*names, key)) if name in cells]:
            positions[key] = cells.index(found[0])
    return _Header(line[0], separator, cells, positions)


def _find_header(
    top: list[_Line],
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str],
    plain: str | None,
) -> _Header:
    filled = [line for line in top if not _is_blank(line[1])]
    if not filled and len(top) < HEADER_WITHIN_LINES and plain is None:
        raise InputError("the file is empty")
    guesses = [_as_header(line, mark, columns) for line in filled for mark in _SEPARATORS]
    # Of lines that name as many columns, a wider one is the header and the other a title.
    guesses.sort(key=lambda guess: (-len(guess.positions), len(guess.cells) == 1))
    for header in guesses:
        if header.positions and header.positions.keys() >= {*required, *([plain] if plain else [])}:
            _check_header(header, top, plain)
            return header
    best = guesses[0] if guesses and guesses[0].positions else None
    names_a_column = best is not None and len(best.cells) > 1 and best.line == filled[0][0]
    if plain and not names_a_column and not _has_columns([text for _, text in filled]):
        return _Header(0, ",", [""], {plain: 0})
    missing = [key for key in required or columns if not best or key not in best.positions]
    wanted = " and ".join(_describe(key, columns[key]) for key in missing or columns)
    number, text = top[best.line - 1] if best else (filled or top)[0]
    raise InputError(
        f"found no header with {wanted}; line {number} reads: {printable(text.strip()[:120])}"
    )


def _describe(key: str, names: Sequence[str]) -> str:
    first, *others = names or (key,)
    return f"a column '{first}'" + (f" (or {', '.join(others[:3])})" if others else "")


def _check_header(header: _Header, top: list[_Line], plain: str | None) -> None:
    for position in header.positions.values():
        if header.cells.count(name := header.cells[position]) > 1:
            raise InputError(f"line {header.line} has two columns called '{name}'; rename one")
    above = top[header.line - 2][1] if header.line > 1 else ""
    set_apart = _is_blank(above) or above.lower().startswith(("#", "sep="))
    if plain and len(header.cells) == 1 and not set_apart:
        raise InputError(
            f"line {header.line} could be the header or a value. Delete the lines above it if "
            f"they are a title, or else make '{plain}' the first line"
        )


def _has_columns(lines: list[str]) -> bool:
    """Whether lines with no header are a table all the same. Prose has a space after a comma."""
    bare = [_QUOTED.sub("x", line).strip().strip(_SEPARATORS) for line in lines]
    return len(bare) > 1 and any(
        all(re.search(mark, line) for line in bare)
        for mark in (r"\t", r";\S", r"\|", r",(?![\s\d])|(?<!\d),\d")
    )


def _rows(
    lines: Iterator[_Line], header: _Header, columns: Mapping[str, Sequence[str]]
) -> Iterator[Row]:
    width = len(header.cells)
    first = min(header.positions.values())
    blank = dict.fromkeys(columns, "")
    for number, cells, problem in _records(lines, header.separator, whole_lines=width == 1):
        if not problem and _NO_VALUE.fullmatch("".join(cells).strip()):
            continue
        cells += [""] * (width - len(cells))
        repeats_header = header.line and _fold(cells[first][:100]) == header.cells[first]
        if width > 1 and repeats_header and list(map(_fold, cells)) == header.cells:
            continue
        values = blank | {key: _clean(cells[at]) for key, at in header.positions.items()}
        if not problem and "".join(cells[width:]).strip():
            problem = (
                f"the row has {len(cells)} cells and the header {width}; "
                f"put quotation marks round a value that holds {header.separator!r}"
            )
        if not problem and "\ufffd" in "".join(values.values()):
            problem = "the row has damaged characters; save the file as UTF-8"
        yield Row(number, values, problem)


def _clean(cell: str) -> str:
    cell = storable(_COLOUR_CODE.sub("", cell)).replace("\xa0", " ").strip()
    return cell[1:] if _FORMULA_GUARD.match(cell) else cell


def _records(lines: Iterator[_Line], separator: str, whole_lines: bool) -> Iterator[_Record]:
    """Split lines into cells. A quote that is never closed costs its own line and no other."""
    again: deque[_Line] = deque()
    reread = 0

    def take() -> _Line | None:
        return again.popleft() if again else next(lines, None)

    while line := take():
        number, text = line
        if whole_lines and not (text.startswith('"') and text.count('"') % 2):
            value = text.strip().strip(_SEPARATORS)
            quoted = _QUOTED.fullmatch(value)
            yield number, [quoted[1].replace('""', '"') if quoted else value], None
        elif '"' not in text:
            yield number, text.split(separator), None
        else:
            taken: list[_Line] = []
            cells = _quoted_record(text, iter(take, None), separator, taken)
            if cells is not None:
                yield number, cells, None
                continue
            again.extendleft(reversed(taken))
            reread += len(taken)
            if reread > _MAX_REREADS * (number + len(again)):
                raise InputError(f"line {number}: {_UNCLOSED_QUOTE}, as on many lines before it")
            # With nothing taken, the quotes did close, as in `"Acme" Ltd`.
            closed = not taken and text.count('"') % 2 == 0
            yield number, _split(text, separator), None if closed else _UNCLOSED_QUOTE


def _quoted_record(
    text: str, following: Iterable[_Line], separator: str, taken: list[_Line]
) -> list[str] | None:
    """The cells of a record that may run on into `following`, or None if it is malformed."""

    def feed() -> Iterator[str]:
        yield text
        size = len(text)
        for line in following:
            taken.append(line)
            size += len(line[1])
            if size > MAX_ROW_CHARACTERS:
                return
            yield line[1]

    try:
        return next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
