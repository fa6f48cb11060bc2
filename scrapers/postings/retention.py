"""Deleting closed postings after the job's `keep_closed`, and events after its `keep_changes`."""

from functools import partial
from itertools import takewhile

import sqlalchemy as sa

from scrapers.keep import Keep
from scrapers.postings.companies import page_of_companies
from scrapers.postings.feed import keep_snapshots, whole_rows
from scrapers.postings.feed_reading import feed_of, shown_change, with_postings
from scrapers.postings.tables import changes, details, feeds, postings
from supervisor import Run

DELETED_PER_STEP = 1000


async def prune_closed_postings(run: Run, keep_closed: float | None) -> None:
    """Delete them in small transactions, so that other jobs' writes get through in between."""
    if keep_closed is None:
        return
    before, total = run.now() - keep_closed, 0
    after: int | None = 0
    while after is not None:
        step = partial(delete_closed, job=run.job, before=before, after=after)
        deleted, after = await run.write(step, "prune")
        total += deleted
    if total:
        run.log.info("deleted {} closed postings that were older than keep_closed", total)


def delete_closed(
    connection: sa.Connection, job: str, before: float, after: int
) -> tuple[int, int | None]:
    """Take one step through the companies whose ids are above `after`.

    Returns how many postings were deleted, and the `after` for the next step or None at the end.
    """
    page, following = page_of_companies(connection, job, after)
    # SQLite would give the highest id to the next new posting, so that row waits for a successor.
    highest = connection.scalar(sa.select(sa.func.max(postings.c.id))) or 0
    old = sa.select(postings.c.id).where(
        postings.c.company_id.in_([company.id for company in page]),
        postings.c.closed_at < before,
        postings.c.id != highest,
    )
    ids = connection.scalars(old.limit(DELETED_PER_STEP)).all()
    keep_snapshots(connection, whole_rows(connection, ids))
    connection.execute(details.delete().where(details.c.posting_id.in_(ids)))
    connection.execute(postings.delete().where(postings.c.id.in_(ids)))
    return len(ids), after if len(ids) == DELETED_PER_STEP else following


async def prune_changes(run: Run, keep: Keep, keep_changes: float) -> None:
    """Delete old events in small transactions."""
    step = partial(delete_changes, job=run.job, keep=keep, before=run.now() - keep_changes)
    while await run.write(step, "prune-changes") == DELETED_PER_STEP:
        pass


def delete_changes(connection: sa.Connection, job: str, keep: Keep, before: float) -> int:
    """Delete some events from before `before`, and return how many.

    A stored posting's latest event is never deleted, so a new reader still gets every posting.
    """
    if (feed := feed_of(connection, job)) is None:
        return 0
    superseded = (changes.c.feed_id == feed.id) & changes.c.snapshot.is_not(None)
    oldest = sa.select(*changes.c["cursor", "at"]).where(superseded).order_by(changes.c.cursor)
    rows = connection.execute(oldest.limit(DELETED_PER_STEP)).all()
    if not (old := list(takewhile(lambda row: row.at < before, rows))):
        return 0
    doomed = superseded & (changes.c.cursor <= old[-1].cursor)
    events = connection.execute(with_postings(changes.select().where(doomed))).all()
    wanted = [row.cursor for row in events if shown_change(row, keep, wanted_only=True)]
    horizons = {
        "pruned_through": max(feed.pruned_through, old[-1].cursor),
        "wanted_pruned_through": max([feed.wanted_pruned_through, *wanted]),
    }
    connection.execute(feeds.update().where(feeds.c.id == feed.id), horizons)
    connection.execute(changes.delete().where(doomed))
    return len(old)
