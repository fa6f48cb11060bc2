"""Writes a job's items to the spool, from its table or its function."""

import pickle
import re
from collections import Counter
from collections.abc import AsyncIterable, Iterable, Iterator
from typing import Any, NamedTuple

from supervisor.errors import InputError
from supervisor.files.spool import Spool, SpoolAddress
from supervisor.functions.child import loading
from supervisor.functions.child.failures import vital_step
from supervisor.functions.child.naming import UniqueNames, own_name
from supervisor.functions.protocol import IMPORT, ItemTable, ListedItem, Listing, Program
from supervisor.runs.secrets import Secrets

MOST_ITEMS = 5_000_000
LARGEST_ITEM = 1 << 20  # bytes, pickled
LARGEST_LIST = 4 << 30
PAGE_ITEMS, PAGE_BYTES = 500, 1 << 20
WARNINGS_OF_A_KIND = 5
_VALUE_NOT_HEADER = re.compile(r"\w+://\S+|\S+@\S+\.\w+|www\.\S+|[\w-]+\.(?:com|org|net)\b\S*")


class _Found(NamedTuple):
    place: str  # such as "line 7"
    value: object
    problem: str | None = None


class _Warnings:
    """Keeps the first few warnings of each kind, and counts the rest."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._counts = Counter[str]()

    def add(self, text: str, kind: str = "notes") -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= WARNINGS_OF_A_KIND:
            self._lines.append(text)

    def lines(self) -> list[str]:
        extra = {kind: count - WARNINGS_OF_A_KIND for kind, count in self._counts.items()}
        return self._lines + [f"and {n:,} more {kind}" for kind, n in extra.items() if n > 0]


def list_items(program: Program, table: ItemTable | None, address: SpoolAddress) -> Listing:
    """The task that lists a job's items. The list is whole, or else it raises."""
    warnings, secrets = _Warnings(), Secrets()
    secrets.add(program.secret_values())
    if table:
        found, name = _rows(table, warnings), "read table"
    else:
        assert program.items_function
        with vital_step(IMPORT, program.clocks.setup):
            loading.enter(program)
            function = loading.load_items_function(program.items_function, program)
        found, name = _values(function, program), function.reference
    with vital_step(name, None), address.open() as spool:
        total = _write(_named(found, UniqueNames(secrets), warnings), spool)
    if not total:
        warnings.add("there are no items")
    return Listing(total, warnings.lines())


def _rows(table: ItemTable, warnings: _Warnings) -> Iterator[_Found]:
    from supervisor.files.reading import read_all_columns

    rows = read_all_columns(
        table.path, encoding=table.encoding, sheet=table.sheet, warn=warnings.add
    )
    for number, row in enumerate(rows):
        if number == 0 and (cell := next(filter(_VALUE_NOT_HEADER.fullmatch, row.values), None)):
            raise InputError(
                f'{table.path}: "{cell}" stands where the name of a column should; '
                "add a first line that names the columns, such as `url`"
            )
        yield _Found(f"line {row.line}", row.values, row.problem)


def _values(function: loading.UserFunction, program: Program) -> Iterator[_Found]:
    values = function.call({"params": dict(program.params)})
    if isinstance(values, AsyncIterable):
        values = _synchronous(aiter(values))
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(
            f"items: {function.reference} gave a value of the type {type(values).__name__}; "
            "it must return a list, or yield the items"
        )
    for number, value in enumerate(values, 1):
        yield _Found(f"item {number}", value)


def _synchronous(values: Any) -> Iterator[object]:
    end = object()
    while (value := loading.wait(anext(values, end))) is not end:
        yield value


def _named(found: Iterable[_Found], names: UniqueNames, warn: _Warnings) -> Iterator[ListedItem]:
    seen: set[int] = set()
    for count, (place, value, problem) in enumerate(found, 1):
        if count > MOST_ITEMS:
            raise InputError(f"there are over {MOST_ITEMS:,} items, which is the limit")
        pickled, problem = (b"", problem) if problem else _pickle(value)
        if pickled and hash(pickled) in seen:
            warn.add(f"{place} repeats an earlier item, and is left out", "repeated items")
            continue
        seen.add(hash(pickled))
        if not (wanted := own_name(value)):
            warn.add(f"{place} has no name, and is called by its place", "items with no name")
        name, is_numbered = names.take(wanted or place)
        if is_numbered:
            warn.add(f'{place} has a name that is taken, and is called "{name}"', "taken names")
        if problem:
            warn.add(f"{place}: {problem}", "items that will fail")
        yield ListedItem(name, pickled, problem and f"{place}: {problem}")


def _pickle(value: object) -> tuple[bytes, str | None]:
    try:
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return b"", f"it can't be passed to another process ({error}); make it a dict"
    if len(pickled) > LARGEST_ITEM:
        return b"", f"it takes {len(pickled):,} bytes, and the limit is {LARGEST_ITEM:,}"
    return pickled, None


def _write(items: Iterable[ListedItem], spool: Spool[ListedItem]) -> int:
    page: list[ListedItem] = []
    total = size = page_began = 0
    for item in items:
        page.append(item)
        total, size = total + 1, size + len(item.pickled)
        if size > LARGEST_LIST:
            raise InputError(f"the items take over {LARGEST_LIST >> 30} GiB, which is the limit")
        if len(page) >= PAGE_ITEMS or size - page_began >= PAGE_BYTES:
            spool.append(page)
            page, page_began = [], size
    if page:
        spool.append(page)
    return total
