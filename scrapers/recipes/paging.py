"""Learns how a list's request changes from page to page, and makes the request for the next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import urljoin

from scrapers.boards.base import Request
from scrapers.pages.record_keys import plain_key
from scrapers.recipes.answers import Answer, Scalar, flattened
from scrapers.recipes.parameters import parameters, with_parameter
from scrapers.recipes.recipe import EACH, PageTurn, Path, Turn, Unfit

_PAGE = re.compile(r"(?:current)?page(?:no|num|number|index)?|p|pg|paged")
_OFFSET = re.compile(r"(?:page)?offset|start(?:index|row|at)?|skip|from")
_LIMIT = re.compile(
    r"(?:page)?(?:limit|size)|\w*perpage|first|take|top|rows|count|num|max(?:results)?"
)
_CURSOR = re.compile(r"next|cursor|after|token|scroll|continu|marker|last")
_UNKNOWN = "the way from one page of the request to the next was not recognised"


@dataclass(frozen=True)
class ListPage:
    """One request for a list, its answer, and the number of records in that."""

    request: Request
    answer: Answer
    count: int


def endpoint(url: str) -> str:
    """The address without its query and its page number: the same for each page of a list."""
    return re.sub(r"/\d+(?=/?$)", "/", url.partition("?")[0])


def learn_turns(pages: Sequence[ListPage]) -> tuple[PageTurn, ...]:
    """What leads from each of two or more pages to the next. Raises Unfit if nothing does."""
    values = [parameters(page.request) for page in pages]
    slots = dict.fromkeys(slot for each in values for slot in each)
    changing = [slot for slot in slots if len({each.get(slot) for each in values}) > 1]
    links = [(), *(path for path in flattened(pages[0].answer.data) if EACH not in path)]
    for path in links:
        if _leads_on(link := PageTurn(Turn.LINK, source=path), pages):
            return (link,)
    turns = []
    for slot in changing:
        fitting = (t for t in _turns_for(slot, pages, values) if _leads_on(t, pages))
        if not (turn := next(fitting, None)):
            raise Unfit(_UNKNOWN)
        turns.append(turn)
    return tuple(turns)


def guess_turns(request: Request) -> tuple[PageTurn, ...]:
    """For a list that has had one page only: the parameter that is named like a page or offset."""
    for slot, value in parameters(request).items():
        name = plain_key(slot[-1])
        if _number(value) in (0, 1) and (_PAGE.fullmatch(name) or _OFFSET.fullmatch(name)):
            return (PageTurn(Turn.STEP if _PAGE.fullmatch(name) else Turn.COUNT, slot),)
    return ()


def fills_limit(page: ListPage) -> bool:
    """Whether the answer has as many records as the request asks for."""
    return any(
        (_LIMIT.fullmatch(plain_key(slot[-1])) and _number(value) == page.count)
        or re.search(rf"\b(?:first|limit|take): ?{page.count}\b", str(value))
        for slot, value in parameters(page.request).items()
    )


def next_request(turns: Sequence[PageTurn], page: ListPage) -> Request | None:
    """None if the answer has no cursor or link to go on with."""
    request = page.request
    for turn in turns:
        if (value := _next_value(turn, page)) is None:
            return None
        if turn.turn is not Turn.LINK:
            request = with_parameter(request, turn.slot, value)
        elif endpoint(str(value)) == endpoint(request.url):
            request = replace(request, url=str(value))
        else:
            raise Unfit("the link to the next page leads away from the list")
    return request if turns else None


def _turns_for(
    slot: Path, pages: Sequence[ListPage], values: Sequence[dict[Path, Scalar]]
) -> list[PageTurn]:
    """The turns that could change this parameter, likeliest first."""
    name, second = plain_key(slot[-1]), values[1].get(slot)
    sources = [path for path in flattened(pages[0].answer.data) if path]
    named = [path for path in sources if _CURSOR.search(plain_key("".join(path[-2:])))]
    of_last_record = [path for path in sources if EACH in path]
    cursors = [PageTurn(Turn.CURSOR, slot, path) for path in (*named, *of_last_record)]
    if (number := _number(second)) is None or not isinstance(second, int | str):
        return cursors
    first = _number(values[0].get(slot))
    step = 1 if first is None else number - first
    numbers = [PageTurn(Turn.STEP, slot, step=step, second=second)] if step > 0 else []
    if not _PAGE.fullmatch(name) and number - (first or 0) == pages[0].count:
        numbers.insert(0, PageTurn(Turn.COUNT, slot, second=second))
    is_counted = any(pattern.fullmatch(name) for pattern in (_PAGE, _OFFSET, _LIMIT))
    return numbers + cursors if is_counted or slot[-1].isdecimal() else cursors + numbers


def _leads_on(turn: PageTurn, pages: Sequence[ListPage]) -> bool:
    for page, following in pairwise(pages):
        value, request = _next_value(turn, page), following.request
        if turn.turn is Turn.LINK:
            if value is None or parameters(replace(request, url=str(value))) != parameters(request):
                return False
            if request.json != page.request.json:
                return False
        elif value is None or str(value) != str(parameters(request).get(turn.slot)):
            return False
    return True


def _next_value(turn: PageTurn, page: ListPage) -> Scalar | None:
    if turn.turn in (Turn.STEP, Turn.COUNT):
        current = parameters(page.request).get(turn.slot)
        if (number := _number(current)) is None:
            return turn.second
        number += turn.step if turn.turn is Turn.STEP else page.count
        return str(number) if isinstance(current, str) else number
    value = _last_at(page.answer.data, turn.source) if turn.source else page.answer.next_link
    if turn.turn is Turn.CURSOR or value is None:
        return value
    try:
        return urljoin(page.request.url, value) if isinstance(value, str) else None
    except ValueError:
        return None


def _last_at(value: object, path: Path) -> Scalar | None:
    for key in path:
        if key == EACH:
            value = value[-1] if isinstance(value, list) and value else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, Scalar) and value != "" and value is not False else None


def _number(value: Scalar | None) -> int | None:
    return int(text) if (text := str(value)).isdecimal() and len(text) < 10 else None
