"""Reads a job's feed of changes in pages, as the job's `[keep]` rules show it."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from scrapers.keep import Keep
from scrapers.postings.feed import Cause, Event
from scrapers.postings.record import PostingRecord, posting_record
from scrapers.postings.tables import StoredRow, changes, companies, feeds, postings
from supervisor import InputError, iso

EVENTS_PER_PAGE = 500
HIGHEST_CURSOR = 2**63 - 2

_START_AGAIN = "start again with no cursor, which gives every stored posting"
_NO_COLUMNS = dict.fromkeys(postings.c.keys())  # A snapshot lacks those that were added since.


class CursorError(InputError):
    """The feed can't go on from this cursor without missing an event."""


class Change(NamedTuple):
    """One event, with the posting as it was from then until its next event."""

    cursor: int
    event: Event
    run: int | None
    cause: Cause
    at: str
    posting: PostingRecord

    def as_json(self) -> dict[str, Any]:
        names = {"event": self.event.value, "cause": self.cause.value}
        return self._asdict() | names | {"posting": self.posting._asdict()}


class ChangePage(NamedTuple):
    """A page of the feed, which may have no changes and yet `more`.

    Pass `after` and `horizon` on for the next page.
    """

    changes: list[Change]
    after: int
    more: bool
    horizon: int  # the newest event that had been pruned when the reader began


def read_page(
    connection: sa.Connection,
    job: str,
    keep: Keep,
    after: int = 0,
    *,
    wanted_only: bool = True,
    horizon: int = 0,
    limit: int = EVENTS_PER_PAGE,
) -> ChangePage:
    """Look at the next `limit` events after the cursor `after`. Raises CursorError.

    A reader that began at 0 has no use for what was pruned before that, which `horizon` tells.
    """
    if not 0 <= after <= HIGHEST_CURSOR:
        raise CursorError(f"{after} is no cursor; {_START_AGAIN}")
    feed_id = feed_id_of(job)
    # Given `feed_id = ...` and no statistics, PostgreSQL would sort all the rest of the feed.
    key = (changes.c.feed_id, changes.c.cursor)
    start = sa.tuple_(feed_id, sa.literal(after, sa.BigInteger))
    later = changes.select().where(sa.tuple_(*key) > start, changes.c.feed_id <= feed_id)
    rows = connection.execute(with_postings(later.order_by(*key).limit(limit))).all()
    # Read after the events, so that it covers all that was pruned before they were read.
    feed = feed_of(connection, job)
    pruned = (feed.wanted_pruned_through if wanted_only else feed.pruned_through) if feed else 0
    if after and pruned > max(after, horizon):
        raise CursorError(
            f"the cursor {after} is too old: events after it have been pruned, as keep_changes "
            f"says; {_START_AGAIN}"
        )
    if after and not (feed and _was_given_out(connection, feed, after)):
        raise CursorError(
            f'the feed of "{job}" has no cursor {after}: it is another job\'s, or the database has '
            f"been restored since; {_START_AGAIN}"
        )
    shown = [change for row in rows if (change := shown_change(row, keep, wanted_only=wanted_only))]
    return ChangePage(shown, rows[-1].cursor if rows else after, len(rows) == limit, pruned)


def read_changes(
    connection: sa.Connection, job: str, keep: Keep, after: int, *, wanted_only: bool
) -> Iterator[Change]:
    """Every change after the cursor, a page to a transaction. A bad cursor raises at once."""

    def read(after: int, horizon: int) -> ChangePage:
        page = read_page(connection, job, keep, after, wanted_only=wanted_only, horizon=horizon)
        connection.commit()
        return page

    def stream(page: ChangePage) -> Iterator[Change]:
        last = None
        while True:
            for change in page.changes:
                if last:
                    yield last
                last = change
            if not page.more:
                break
            page = read(page.after, page.horizon)
        if last:
            # If it is older than what was pruned, its own cursor would be refused the next time.
            yield last._replace(cursor=max(last.cursor, page.horizon))

    return stream(read(after, 0))


def feed_of(connection: sa.Connection, job: str) -> StoredRow | None:
    """The job's row of `posting_feeds`."""
    return connection.execute(sa.select(feeds).where(feeds.c.job == job)).first()


def feed_id_of(job: str) -> sa.ScalarSelect[int]:
    return sa.select(feeds.c.id).where(feeds.c.job == job).scalar_subquery()


def with_postings(query: sa.Select[*tuple[Any, ...]]) -> sa.Select[*tuple[Any, ...]]:
    """These events in order, each with its company and, if it is the latest, its posting's row."""
    events = query.subquery()
    own = events.c["cursor", "event", "cause", "run_id", "at", "judged_before", "snapshot"]
    is_current = (postings.c.id == events.c.posting_id) & events.c.snapshot.is_(None)
    return (
        sa.select(*own, companies.c.name, companies.c.country, postings)
        .join_from(events, companies, companies.c.id == events.c.company_id)
        .outerjoin(postings, is_current)
        .order_by(events.c.cursor)
    )


def shown_change(row: StoredRow, keep: Keep, *, wanted_only: bool) -> Change | None:
    """What a reader gets for a row of `with_postings`.

    To a reader of wanted postings, an edit that makes one wanted is `new`, and the opposite is
    `closed`. So its copy holds the wanted postings and no others.
    """
    if row.snapshot:
        posting = cast(StoredRow, SimpleNamespace(**_NO_COLUMNS | row.snapshot))
    elif row.id is None:  # Someone has deleted the posting with their own SQL.
        return None
    else:
        posting = row
    event, cause, wanted = Event(row.event), Cause(row.cause), keep.wants(posting)
    if wanted_only:
        before = row.judged_before
        if before and keep.wants(SimpleNamespace(**before)) != wanted:
            event, cause = Event.NEW if wanted else Event.CLOSED, Cause.KEEP
        elif not wanted:
            return None
    record = posting_record(posting, row.name, row.country, wanted)
    return Change(row.cursor, event, row.run_id, cause, iso(row.at), record)


def _was_given_out(connection: sa.Connection, feed: StoredRow, cursor: int) -> bool:
    """Whether an event has this cursor or the next, or one that did may have been pruned."""
    near = sa.exists().where(
        changes.c.feed_id == feed.id, changes.c.cursor.between(cursor, cursor + 1)
    )
    return cursor <= feed.pruned_through or bool(connection.scalar(sa.select(near)))
