"""The API's lists of postings, companies and changes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import msgspec
import sqlalchemy as sa
from fastapi import Depends, Query

from scrapers.job import ScrapeJob
from scrapers.keep import Keep
from scrapers.postings import scans
from scrapers.postings.feed_reading import Change, ChangePage, CursorError, read_page
from scrapers.postings.queries import CompanyRecord, PostingFilter
from scrapers.postings.record import PostingRecord
from scrapers.postings.since import parse_since
from supervisor import load_job
from supervisor.web import Context, Gone, Page, Paging, WebPlugin

plugin = WebPlugin(kinds=["scrape"])

# The commands' records as JSON objects, so that the OpenAPI description can't drift from them.
if TYPE_CHECKING:
    Posting = dict[str, Any]
    Company = dict[str, Any]
    PostingChange = dict[str, Any]
else:
    Posting = TypedDict("Posting", PostingRecord.__annotations__)
    Company = TypedDict("Company", CompanyRecord.__annotations__)
    PostingChange = TypedDict("PostingChange", Change.__annotations__ | {"posting": Posting})


class Changes(msgspec.Struct, frozen=True):
    """A page of the feed. The last has no `next`, and has the `cursor` to go on from later."""

    items: list[PostingChange]
    next: str | None
    cursor: int | None


@dataclass(frozen=True)
class PostingQuery:
    """The filters of `postings list`."""

    text: Annotated[str, Query(description="Words that must all occur.")] = ""
    company: Annotated[str, Query(description="An exact name, or else part of one.")] = ""
    since: Annotated[str, Query(description="First seen since: 7d or 2026-03-01.")] = ""
    unwanted: Annotated[bool, Query(description="Also those that [keep] refuses.")] = False
    all: Annotated[bool, Query(description="Also closed and unwanted ones.")] = False

    def chosen(self, now: float) -> PostingFilter:
        since = parse_since(self.since, now, "since") if self.since.strip() else None
        names = [self.company.strip()]
        return PostingFilter(names, self.text, since, self.all, self.unwanted or self.all)


def as_dicts(page: Page[Any]) -> Page[Any]:
    """A page of named tuples as a page of JSON objects."""
    return Page([record._asdict() for record in page.items], page.next)


def keep_of(context: Context, job: str) -> Keep:
    return load_job(context.config, job, ScrapeJob).keep


def read_postings(
    context: Context, job: str, paging: Paging, chosen: PostingFilter
) -> Page[PostingRecord]:
    keep, after = keep_of(context, job), paging.key(tuple[str, int])
    with context.read() as connection:
        return paging.scan(scans.scan_postings(connection, job, keep, chosen, after))


@plugin.api("GET", "/jobs/{job}/postings")
def list_postings(
    context: Context, job: str, paging: Paging, query: Annotated[PostingQuery, Depends()]
) -> Page[Posting]:
    """Wanted open postings, by company and age. A page may be short or empty before the last."""
    page = read_postings(context, job, paging, query.chosen(time.time()))
    return as_dicts(page)


@plugin.api("GET", "/jobs/{job}/companies")
def list_companies(
    context: Context, job: str, paging: Paging, failing: bool = False
) -> Page[Company]:
    """The catalog's companies. With `failing`, those with a failure streak, the longest first."""
    with context.read() as connection:
        if failing:
            worst = scans.scan_worst_first(connection, job, "", paging.key(tuple[int, str]))
            with_a_streak = takewhile(lambda found: found[0][0] > 0, worst)
            page = paging.scan(with_a_streak)
        else:
            page = paging.scan(scans.scan_companies(connection, job, paging.key(int) or 0))
    return as_dicts(page)


@plugin.api("GET", "/jobs/{job}/changes")
def list_changes(context: Context, job: str, paging: Paging, all: bool = False) -> Changes:
    """Events after a cursor, oldest first. `after` is an event's `cursor`, or a page's `next`.

    It is 410 if events after that cursor have been pruned, or the feed never gave it out.
    """
    keep = keep_of(context, job)
    # A reader that began with no cursor carries its horizon along, until it has passed it.
    if (paging.after or "0").isdecimal():
        after, horizon = paging.key(int) or 0, 0
    else:
        after, horizon = paging.key(tuple[int, int]) or (0, 0)
    read = ChangePage([], after, True, horizon)

    def position(cursor: int) -> object:
        return cursor if cursor >= read.horizon else (cursor, read.horizon)

    def scan(connection: sa.Connection) -> Iterator[tuple[object, Change | None]]:
        nonlocal read
        while read.more:
            read = read_page(
                connection, job, keep, read.after, wanted_only=not all, horizon=read.horizon
            )
            yield from ((position(change.cursor), change) for change in read.changes)
            if read.more:
                yield position(read.after), None

    try:
        with context.read() as connection:
            page = paging.scan(scan(connection))
    except CursorError as error:
        raise Gone(str(error)) from None
    changes = [change.as_json() for change in page.items]
    if page.next:
        return Changes(changes, page.next, None)
    if changes:  # As the command does: one older than what was pruned would be refused next time.
        changes[-1]["cursor"] = max(changes[-1]["cursor"], read.horizon)
    return Changes(changes, None, max(read.after, read.horizon))
