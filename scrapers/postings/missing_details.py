"""Lists the postings that should have a detail and lack it, each with the reason."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from scrapers.details import deserves_detail
from scrapers.keep import Keep
from scrapers.postings.companies import page_of_companies
from scrapers.postings.detail_rows import Unfetched, unfetched
from supervisor import iso

NOT_TRIED = "not tried yet"
LIST_FAILED = "not tried, since the company's list could not be read"


class MissingDetail(NamedTuple):
    """A posting as `postings details` shows it."""

    id: int
    company: str
    title: str
    url: str
    reason: str
    failures: int  # in a row
    next_try: str | None  # the first run after this instant tries again; None for the next run


def find_missing(
    connection: sa.Connection, job: str, keep: Keep, now: float
) -> Iterator[MissingDetail]:
    """The wanted postings that lack a detail, by company. No transaction stays open meanwhile."""
    after: int | None = 0
    while after is not None:
        page, after = page_of_companies(connection, job, after, "name", "failure_streak", "listed")
        for company in (row for row in page if row.listed):
            untried = LIST_FAILED if company.failure_streak else NOT_TRIED
            for one in _all_unfetched(connection, company.id):
                if deserves_detail(one.entry, keep):
                    next_try = iso(one.due_at) if one.due_at > now else None
                    shown = (company.name, one.entry.title, one.entry.url, one.error or untried)
                    yield MissingDetail(one.id, *shown, one.failures, next_try)


def _all_unfetched(connection: sa.Connection, company_id: int) -> Iterator[Unfetched]:
    after = 0
    while page := unfetched(connection, company_id, after):
        connection.commit()
        yield from page
        after = page[-1].id
