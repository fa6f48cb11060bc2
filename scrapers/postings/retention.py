"""Deleting postings that have been closed for longer than the job's `keep_closed`."""

from functools import partial

import sqlalchemy as sa

from scrapers.postings.companies import ROWS_PER_STEP, next_companies
from scrapers.postings.tables import postings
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
    company_ids = connection.scalars(next_companies(job, after)).all()
    # SQLite would give the highest id to the next new posting, so that row waits for a successor.
    highest = connection.scalar(sa.select(sa.func.max(postings.c.id))) or 0
    old = sa.select(postings.c.id).where(
        postings.c.company_id.in_(company_ids),
        postings.c.closed_at < before,
        postings.c.id != highest,
    )
    ids = connection.scalars(old.limit(DELETED_PER_STEP)).all()
    connection.execute(postings.delete().where(postings.c.id.in_(ids)))
    if len(ids) == DELETED_PER_STEP:
        return len(ids), after
    return len(ids), company_ids[-1] if len(company_ids) == ROWS_PER_STEP else None
