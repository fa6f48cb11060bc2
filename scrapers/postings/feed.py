"""Writes a job's feed of changes, in the transaction that changes the postings.

Cursors come from the job's row in `posting_feeds`, which stays locked until the commit. So events
become visible in the order of their cursors, which a sequence would not ensure on PostgreSQL.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any

import sqlalchemy as sa

from scrapers.postings.companies import (
    UPDATE_COMPANY,
    page_of_companies,
)
from scrapers.postings.tables import StoredRow, changes, companies, feeds, postings
from supervisor import Run, upsert
from supervisor.shared import batched

IDS_AT_ONCE = 1000
JUDGED = ("title", "countries", "remote")  # the columns that `[keep]` looks at

_SELECT_WHOLE = sa.select(postings).where(postings.c.id.in_(sa.bindparam("ids", expanding=True)))
_INSERT_CHANGE = changes.insert()
_KEEP_SNAPSHOT = changes.update().where(
    changes.c.posting_id == sa.bindparam("posting"), changes.c.snapshot.is_(None)
)
# A cursor is at least the time in milliseconds. After a restore, those that a reader was given
# before it are therefore not given out again, and the reader is refused instead of misled.
_EARLIEST = sa.bindparam("earliest", type_=sa.BigInteger)
_JOB = sa.select(companies.c.job).where(companies.c.id == sa.bindparam("company"))
_TAKE_CURSORS = (
    feeds.update()
    .where(feeds.c.job == _JOB.scalar_subquery())
    .values(
        last_cursor=sa.case((feeds.c.last_cursor > _EARLIEST, feeds.c.last_cursor), else_=_EARLIEST)
        + sa.bindparam("count", type_=sa.BigInteger)
    )
    .returning(feeds.c.id, feeds.c.last_cursor)
)


class Event(StrEnum):
    NEW = "new"
    EDITED = "edited"
    CLOSED = "closed"
    REOPENED = "reopened"


class Cause(StrEnum):
    """What an event came from."""

    LIST = "list"
    FIRST_READ = "first_read"
    DETAILS = "details"
    CATALOG = "catalog"  # the company left it, or came back
    UPGRADE = "upgrade"  # the posting was stored before there was a feed
    KEEP = "keep"  # never stored: an edit made the posting wanted, or unwanted


@dataclass
class ChangeLog:
    """Collects the events of one company in one transaction, at most one for each posting."""

    company_id: int
    cause: Cause
    run_id: int | None
    now: float
    _events: list[dict[str, Any]] = field(default_factory=list)
    _before: list[StoredRow] = field(default_factory=list)

    def add_new(self, posting_ids: Iterable[int], *, is_first_read: bool) -> None:
        cause = Cause.FIRST_READ if is_first_read else self.cause
        event = {"event": Event.NEW.value, "cause": cause.value, "judged_before": None}
        self._events += [event | {"posting_id": posting_id} for posting_id in posting_ids]

    def add(self, event: Event, row: StoredRow, edit: Mapping[str, Any] | None = None) -> None:
        """`row` is the whole row before the event. `edit` has the columns after an edit."""
        judged = {name: getattr(row, name) for name in JUDGED}
        differs = edit is not None and any(edit[name] != judged[name] for name in JUDGED)
        self._before.append(row)
        self._events.append(
            {
                "event": event.value,
                "cause": self.cause.value,
                "judged_before": judged if differs else None,
                "posting_id": row.id,
            }
        )

    def write(self, connection: sa.Connection) -> None:
        if not self._events:
            return
        count = len(self._events)
        asked = {"company": self.company_id, "count": count, "earliest": int(self.now * 1000)}
        if (feed := connection.execute(_TAKE_CURSORS, asked).first()) is None:
            ensure_feed(connection, connection.execute(_JOB, asked).scalar_one())
            feed = connection.execute(_TAKE_CURSORS, asked).one()
        keep_snapshots(connection, self._before)
        common = {
            "feed_id": feed.id,
            "run_id": self.run_id,
            "at": self.now,
            "company_id": self.company_id,
        }
        numbered = enumerate(self._events, feed.last_cursor - count + 1)
        connection.execute(_INSERT_CHANGE, [e | common | {"cursor": n} for n, e in numbered])


def ensure_feed(connection: sa.Connection, job: str) -> None:
    """Give the job its row in `posting_feeds`, if it has none."""
    row = upsert(connection, feeds).values(job=job, last_cursor=0)
    connection.execute(row.on_conflict_do_nothing(index_elements=["job"]))


def whole_rows(connection: sa.Connection, ids: Sequence[int]) -> Iterator[StoredRow]:
    """The rows of `postings` that have these ids, in any order."""
    for some in batched(ids, IDS_AT_ONCE):
        yield from connection.execute(_SELECT_WHOLE, {"ids": some})


def keep_snapshots(connection: sa.Connection, rows: Iterable[StoredRow]) -> None:
    """Copy each row into its posting's latest event, before the row is changed or deleted."""
    if snapshots := [{"posting": row.id, "snapshot": row._asdict()} for row in rows]:
        connection.execute(_KEEP_SNAPSHOT, snapshots)


async def follow_catalog(run: Run) -> None:
    """Report as `closed` the open postings of a company that has left the catalog.

    Their rows stay open, but the lists hide them, and so should a copy that follows the feed. They
    are `reopened` if the company comes back.
    """
    after: int | None = 0
    while after is not None:
        find = partial(_find_moved_companies, job=run.job, after=after)
        moved, after = await run.read(find, "follow-catalog")
        for company_id, listed in moved:
            log = partial(_log_move, company_id=company_id, listed=listed, run_id=run.id)
            await run.write(partial(log, now=run.now()), "follow-catalog")


def _find_moved_companies(
    connection: sa.Connection, job: str, after: int
) -> tuple[list[tuple[int, bool]], int | None]:
    columns = "listed", "left_feed", "open_postings"
    page, following = page_of_companies(connection, job, after, *columns)
    moved = [(c.id, c.listed) for c in page if c.open_postings and c.listed == bool(c.left_feed)]
    return moved, following


def _log_move(
    connection: sa.Connection, company_id: int, listed: bool, run_id: int, now: float
) -> None:
    log = ChangeLog(company_id, Cause.CATALOG, run_id, now)
    is_open = (postings.c.company_id == company_id) & postings.c.closed_at.is_(None)
    for row in connection.execute(sa.select(postings).where(is_open).order_by(postings.c.id)):
        log.add(Event.REOPENED if listed else Event.CLOSED, row)
    log.write(connection)
    connection.execute(UPDATE_COMPANY, {"row": company_id, "left_feed": not listed})
