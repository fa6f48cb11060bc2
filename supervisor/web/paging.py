"""Paging by cursor, for the API's lists and the panel's tables."""

import base64
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

import msgspec
from fastapi import Depends, Query

from supervisor.errors import InputError
from supervisor.service.control.protocol import LARGEST_ID
from supervisor.text import storable

T = TypeVar("T")
K = TypeVar("K")
DEFAULT_PAGE, LARGEST_PAGE = 100, 1000
LONGEST_CURSOR = 8000
SCAN_LIMIT = 1.0  # seconds


class Page(msgspec.Struct, Generic[T], frozen=True):
    """Part of a list. Pass `next` as `after` to get the rest; it is null on the last page."""

    items: list[T]
    next: str | None


@dataclass(frozen=True)
class PageRequest:
    """The parameters `after` and `limit`.

    A cursor holds the sort key of the last row shown: an integer as itself, and any other key, such
    as a tuple, as opaque text.
    """

    after: Annotated[
        str | None, Query(max_length=LONGEST_CURSOR, description="The `next` of the page before.")
    ] = None
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = DEFAULT_PAGE

    def key(self, kind: type[K]) -> K | None:
        """The key that the page starts after, or None for the first page."""
        if not self.after:
            return None
        try:
            text = self.after if kind is int else base64.urlsafe_b64decode(self.after + "==")
            key = msgspec.json.decode(text, type=kind)
            if all(map(_is_storable, key if isinstance(key, tuple) else [key])):
                return key
        except ValueError:
            pass
        raise InputError("after: this is no cursor of this list; pass a page's `next` as it is")

    def page(self, rows: Sequence[T], key: Callable[[T], object]) -> Page[T]:
        """Make a page of up to `limit + 1` rows. The extra row only shows that there are more."""
        shown = list(rows[: self.limit])
        return Page(shown, cursor_of(key(shown[-1])) if len(rows) > self.limit else None)

    def scan(self, rows: Iterable[tuple[object, T | None]]) -> Page[T]:
        """Make a page for a filter that no index serves. It looks for `SCAN_LIMIT` at most.

        `rows` has the key of each row looked at, with its item, or None if the filter refuses it.
        When the time is up, the page may be short or empty and still have a `next`.
        """
        items: list[T] = []
        deadline, reached = time.monotonic() + SCAN_LIMIT, None
        for key, item in rows:
            is_full = item is not None and len(items) == self.limit
            if is_full or (reached is not None and time.monotonic() > deadline):
                return Page(items, cursor_of(reached))
            if item is not None:
                items.append(item)
            reached = key
        return Page(items, None)


Paging = Annotated[PageRequest, Depends()]


def cursor_of(key: object) -> str:
    if isinstance(key, int):
        return str(key)
    return base64.urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=")


def _is_storable(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) <= LARGEST_ID
    return not isinstance(value, str) or storable(value) == value
