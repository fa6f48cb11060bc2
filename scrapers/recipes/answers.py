"""Reads a JSON answer: its lists of records, their values, and what it says of further pages."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from requests.utils import parse_header_links

from scrapers.pages.job_records import stated_paging
from scrapers.pages.record_keys import JsonObject, plain_key, title_of, value_of
from scrapers.recipes.recipe import EACH, Path, Unfit

Scalar = str | int | float | bool
Record = dict[Path, list[Scalar]]  # a flattened object, without its empty values

MAX_DEPTH = 8
_GROUP = "^"  # begins the path of a value that a record has from the group that it stands in
_PAGING = re.compile(r"page|last|more|next|cursor|truncat")
_TROUBLE = ("errors?|timedout|(?:is)?partial|incompleteresults",)


@dataclass(frozen=True)
class Answer:
    data: object
    total: int | None = None  # from a header, like `next_link`
    next_link: str | None = None

    @classmethod
    def parse(cls, body: bytes, headers: Mapping[str, str]) -> "Answer":
        """Header names are looked up in lower case."""
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            raise Unfit("the answer is not JSON") from None
        total = headers.get("x-total-count") or headers.get("x-wp-total") or ""
        links = parse_header_links(headers.get("link", ""))
        following = next((link["url"] for link in links if link.get("rel") == "next"), None)
        return cls(data, int(total[:12]) if total.isdecimal() else None, following)

    @property
    def reports_trouble(self) -> bool:
        data = self.data
        return isinstance(data, dict) and bool(
            value_of(data, _TROUBLE) or value_of(data, ("success|ok",)) is False
        )

    def lists(self) -> dict[Path, list[JsonObject]]:
        """Each list that is empty or holds objects, by its path."""
        found: dict[Path, list[JsonObject]] = defaultdict(list)
        for path, items in _lists(self.data, ()):
            found[path] += items
        return dict(found)

    def other_lists(self, records: Path) -> set[Path]:
        """The paths of the lists of titled objects beside the one at `records`."""
        return {
            path
            for path, items in self.lists().items()
            if path[: len(records)] != records and items and title_of(items[0])
        }

    def page_marks(self) -> tuple[str, ...]:
        """The values outside its lists that are named for paging. Of a text, that it is there."""
        return tuple(
            f"{'.'.join(path)}={'text' if isinstance(value, str) or value > 999 else value}"
            for path, value in _scalars(self.data, (), opens_lists=False)
            if path and _PAGING.search(plain_key(path[-1]))
        )

    def records(self, path: Path) -> list[Record]:
        return list(_records(self.data, path, {}))

    def paging(self, path: Path, listed: int) -> tuple[int | None, bool]:
        """The stated total of the list at `path`, and whether a further page is named."""
        holders, value = [], self.data
        for key in path:
            if key == EACH or not isinstance(value, dict):
                break
            holders.append(value)
            value = value.get(key)
        total, has_more = stated_paging(tuple(holders), listed)
        links = [holder.get(name) for holder in holders for name in ("links", "_links")]
        has_link = any(isinstance(each, dict) and each.get("next") for each in links)
        return self.total if total is None else total, has_more or has_link or bool(self.next_link)


def flattened(value: object) -> Record:
    record: Record = {}
    for path, scalar in _scalars(value, ()):
        record.setdefault(path, []).append(scalar)
    return record


def _scalars(
    value: object, path: Path, *, opens_lists: bool = True
) -> Iterator[tuple[Path, Scalar]]:
    if isinstance(value, Scalar):
        if value != "":
            yield path, value
    elif len(path) < MAX_DEPTH and isinstance(value, dict):
        for key, inner in value.items():
            yield from _scalars(inner, (*path, key), opens_lists=opens_lists)
    elif len(path) < MAX_DEPTH and isinstance(value, list) and opens_lists:
        for inner in value:
            yield from _scalars(inner, (*path, EACH))


def _lists(value: object, path: Path) -> Iterator[tuple[Path, list[JsonObject]]]:
    if len(path) >= MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, list | dict):
                yield from _lists(inner, (*path, key))
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield path, value
        for item in value:
            yield from _lists(item, (*path, EACH))


def _records(value: object, path: Path, group: Record) -> Iterator[Record]:
    if path and path[0] != EACH and isinstance(value, dict) and path[0] in value:
        yield from _records(value[path[0]], path[1:], group)
        return
    is_list = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    if not is_list or (path and path[0] != EACH):
        raise Unfit("the answer has another shape")
    assert isinstance(value, list)
    for item in value:
        if path:
            own = {(_GROUP, key): [v] for key, v in item.items() if isinstance(v, Scalar)}
            yield from _records(item, path[1:], group | own)
        else:
            yield flattened(item) | group
