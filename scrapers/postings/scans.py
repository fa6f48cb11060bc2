"""Goes through a job's postings, companies and changes from any position, for the web process.

A scan yields the position of each row that it looks at, with its record, or None if the filter
refuses it. Each query is one short range of an index, so the caller can stop at any time.
"""

from collections.abc import Iterator
from itertools import chain

import sqlalchemy as sa

from scrapers.keep import Keep
from scrapers.postings.feed_reading import Change, feed_of, shown_change, with_postings
from scrapers.postings.queries import (
    WHOLE_COMPANIES,
    CompanyRecord,
    Pager,
    PostingFilter,
    company_record,
    if_chosen,
)
from scrapers.postings.record import PostingRecord
from scrapers.postings.tables import IN_TROUBLE, StoredRow, changes, companies, postings

ROWS_AT_ONCE = 200
NOT_IN_TROUBLE = -1  # in place of a failure streak, in a position

PostingPosition = tuple[str, int]  # a company's name, and the id of a posting of its
CompanyPosition = tuple[int, str]  # a failure streak, and a name

_c = companies.c


def scan_postings(
    connection: sa.Connection,
    job: str,
    keep: Keep,
    chosen: PostingFilter,
    after: PostingPosition | None,
) -> Iterator[tuple[PostingPosition, PostingRecord | None]]:
    """Scan postings by company and age.

    `chosen.companies` has at most one name: an exact one, or else part of one.
    """
    name, last_id = after or ("", 0)
    part = "".join(chosen.companies)
    owners = sa.select(*_c["id", "name", "country", "listed", "open_postings"]).where(_c.job == job)
    if part and connection.execute(owners.where(_c.name == part)).first():
        owners = owners.where(_c.name == part)
    of_company = sa.select(postings).where(postings.c.company_id == sa.bindparam("company"))
    pager = Pager(connection, of_company, postings.c.id)
    resumed = connection.execute(owners.where(_c.name == name)).all() if after else []
    for company in chain(resumed, Pager(connection, owners, _c.name).rows_after(name)):
        start = last_id if company.name == name else 0
        if company.name != name:
            yield (company.name, 0), None
        is_shown = chosen.closed or (company.listed and company.open_postings)
        if is_shown and part.casefold() in company.name.casefold():
            for row in pager.rows_after(start, company=company.id):
                is_recent = row.first_seen >= (chosen.since or 0)
                fits = is_recent and (chosen.closed or not row.closed_at)
                record = fits and if_chosen(row, company.name, company.country, keep, chosen)
                yield (company.name, row.id), record or None


def scan_companies(
    connection: sa.Connection, job: str, after: int
) -> Iterator[tuple[int, CompanyRecord | None]]:
    """Scan companies in the order in which they were added, which no run changes."""
    pager = Pager(connection, WHOLE_COMPANIES.where(_c.job == job), _c.id)
    for row in pager.rows_after(after):
        yield row.id, company_record(row) if row.listed else None


def scan_worst_first(
    connection: sa.Connection, job: str, part: str, after: CompanyPosition | None
) -> Iterator[tuple[CompanyPosition, CompanyRecord | None]]:
    """The companies with `part` in their name.

    Those whose last read was not `ok` come first, by their failure streak, and then the others.
    """

    def if_named(row: StoredRow) -> CompanyRecord | None:
        fits = row.listed and part.casefold() in row.name.casefold()
        return company_record(row) if fits else None

    of_job = WHOLE_COMPANIES.where(_c.job == job)
    troubled = of_job.where(IN_TROUBLE)
    in_order = troubled.order_by(_c.failure_streak.desc(), _c.name).limit(ROWS_AT_ONCE)
    while after is None or after[0] != NOT_IN_TROUBLE:
        ranges = [in_order]
        if after:
            streak = sa.literal(after[0], sa.BigInteger)
            ranges = [
                in_order.where(_c.failure_streak == streak, _c.name > after[1]),
                in_order.where(_c.failure_streak < streak),
            ]
        after = NOT_IN_TROUBLE, ""
        for row in next(filter(None, (connection.execute(query).all() for query in ranges)), []):
            after = row.failure_streak, row.name
            yield after, if_named(row)
    for row in Pager(connection, of_job, _c.name).rows_after(after[1]):
        is_due = row.last_outcome in (None, "ok")
        yield (NOT_IN_TROUBLE, row.name), if_named(row) if is_due else None


def scan_latest_changes(
    connection: sa.Connection, job: str, keep: Keep, wanted_only: bool, before: int | None
) -> Iterator[tuple[int, Change | None]]:
    """The feed's events, newest first."""
    if (feed := feed_of(connection, job)) is None:
        return
    before = feed.last_cursor + 1 if before is None else before
    latest = changes.select().where(changes.c.feed_id == feed.id).order_by(changes.c.cursor.desc())
    query = with_postings(
        latest.where(changes.c.cursor < sa.bindparam("before")).limit(ROWS_AT_ONCE)
    )
    while rows := connection.execute(query, {"before": before}).all():
        for row in reversed(rows):
            yield row.cursor, shown_change(row, keep, wanted_only=wanted_only)
        before = rows[0].cursor
