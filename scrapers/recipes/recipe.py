"""The records of a recipe. They are stored as JSON, in a company's history."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from scrapers.boards.base import Request

Path = tuple[str, ...]  # the keys that lead to a value in JSON
EACH = "*"  # in a path: every item of a list


class Unfit(Exception):
    """A request can't be a recipe, or an answer is not what its recipe knows. Says why."""


@dataclass(frozen=True, slots=True)
class Part:
    """One way to get a text from a record."""

    path: Path
    form: str  # a name in `templates.FORMS`
    joiner: str | None = None  # between several values; None takes the first
    symbols: str = ""  # for a slug: those that the page was seen to treat as this form does


# Fixed texts, and between them all the parts that gave the page's text there. These must agree.
Template = tuple[str | tuple[Part, ...], ...]


@dataclass(frozen=True, slots=True)
class Trait:
    """The kinds of value that one field had in the records which the page showed."""

    path: Path
    exact: bool  # each value is a kind of its own
    kinds: tuple[str, ...]


class Turn(StrEnum):
    """How a request's parameter changes from one page to the next."""

    STEP = "step"  # by a fixed number
    COUNT = "count"  # by the number of records
    CURSOR = "cursor"  # to a value of the answer
    LINK = "link"  # the answer has the whole address


@dataclass(frozen=True, slots=True)
class PageTurn:
    turn: Turn
    slot: Path = ()  # the parameter, as `parameters.parameters` names it
    source: Path = ()  # of a cursor or link in the answer; empty for the Link header
    step: int = 1
    second: int | str = 0  # the value for page 2, if the first request has none


@dataclass(frozen=True, slots=True)
class Recipe:
    """A request, the way to its later pages, and how its records become the page's postings."""

    page_url: str
    how: str  # the reader that found the postings in the browser
    url: str
    body: dict[str, Any] | None  # it makes the request a POST
    headers: dict[str, str]
    records: Path
    fields: dict[str, Template]
    keyed_by_title: bool  # the jobs have no links of their own
    traits: tuple[Trait, ...]
    other_lists: tuple[Path, ...]  # of titled records, which the page did not show as jobs
    page_size: int  # the records of the first answer
    has_total: bool
    page_marks: tuple[str, ...]  # of the first answer; they change when a second page appears
    turns: tuple[PageTurn, ...] = ()
    is_guess: bool = False  # no second page has been seen, so `turns` can only probe for one
    flags_more: bool = False  # each answer says whether a further page follows

    @property
    def request(self) -> Request:
        return Request(self.url, self.body)
