"""Moving a renamed job's data to its new name, and noticing that it was left behind."""

import asyncio
from collections.abc import Container, Iterator
from functools import partial

import sqlalchemy as sa

from scrapers.catalog.packing import ROWS_PER_PIECE
from scrapers.identity.company_row import CompanyRow
from scrapers.postings.catalog_steps import finish_steps
from scrapers.postings.companies import (
    UPDATE_COMPANY,
    page_of_companies,
)
from scrapers.postings.tables import changes, companies, digests, feeds
from supervisor import Run, printable
from supervisor.shared import has_live_run

NAMES_SAMPLED = 100
POLL_SECONDS = 1.0


async def take_over(run: Run, former: str) -> None:
    """Move all that is stored under the job name `former`. After a kill, the next run goes on."""
    is_live = partial(has_live_run, job=former)
    if await run.read(is_live, "rename"):
        run.log.info('waiting for the run of "{}" to end, before its data is moved', former)
        while await run.read(is_live, "rename"):
            await asyncio.sleep(POLL_SECONDS)
    for job in (former, run.job):
        await finish_steps(run, job)
    await _move_feed(run, former)
    total = 0
    while moved := await run.write(partial(_move_companies, old=former, new=run.job), "rename"):
        total += moved
    if total:
        run.log.info('moved {} companies and their postings from "{}"', total, former)


async def _move_feed(run: Run, former: str) -> None:
    """Move the feed to the new name. Of two, the older goes on, since readers have followed it."""
    of_both = sa.select(*feeds.c["id", "job"]).where(feeds.c.job.in_([former, run.job]))
    found = await run.read(lambda db: db.execute(of_both.order_by(feeds.c.id)).all(), "rename")
    for feed_id, job in found[1:]:
        after: int | None = 0
        while after is not None:
            after = await run.write(partial(_mark_unreported, job=job, after=after), "rename")
        while await run.write(partial(_delete_feed, feed_id=feed_id), "rename"):
            pass
    if found and found[0].job == former:
        rename = feeds.update().where(feeds.c.job == former).values(job=run.job)
        await run.write(lambda db: db.execute(rename).rowcount, "rename")


def _mark_unreported(connection: sa.Connection, job: str, after: int) -> int | None:
    """Have `follow_catalog` report these companies' open postings in the feed that goes on."""
    rows, following = page_of_companies(connection, job, after, "open_postings")
    if marks := [{"row": row.id, "left_feed": True} for row in rows if row.open_postings]:
        connection.execute(UPDATE_COMPANY, marks)
    return following


def _delete_feed(connection: sa.Connection, feed_id: int) -> bool:
    """Delete some of its events, or at last the feed. Returns whether there is more to do."""
    of_feed = changes.c.feed_id == feed_id
    oldest = sa.select(changes.c.cursor).where(of_feed).order_by(changes.c.cursor)
    if cursors := connection.scalars(oldest.limit(ROWS_PER_PIECE)).all():
        connection.execute(changes.delete().where(of_feed, changes.c.cursor <= cursors[-1]))
        return True
    connection.execute(digests.delete().where(digests.c.feed_id == feed_id))
    connection.execute(feeds.delete().where(feeds.c.id == feed_id))
    return False


def _move_companies(connection: sa.Connection, old: str, new: str) -> int:
    """Move some companies to the new job. Of two with one name, the older row stays listed."""
    named = sa.select(*companies.c["id", "name"])
    of_old = named.where(companies.c.job == old).order_by(companies.c.id).limit(ROWS_PER_PIECE)
    moving = {row.name: row.id for row in connection.execute(of_old)}
    twins = connection.execute(named.where(companies.c.job == new, companies.c.name.in_(moving)))
    retired = []
    for twin in twins.all():
        row = CompanyRow(max(twin.id, moving[twin.name]), False, twin.name, "").set_aside()
        # With no name or id to be known by, it is never taken for the company again.
        blanks = {"listed": False, "catalog_name": row.name, "catalog_id": ""}
        retired.append(blanks | {"row": row.id, "name": row.name})
    if retired:
        connection.execute(UPDATE_COMPANY, retired)
    connection.execute(
        companies.update().where(companies.c.id.in_(moving.values())).values(job=new)
    )
    return len(moving)


def left_behind(
    connection: sa.Connection, job: str, configured: Container[str]
) -> dict[str, list[str]]:
    """Some company names of each stored job that is not configured, and is older than `job`.

    It reads only columns of the first release, so that `check` need not migrate.
    """

    def first_id(name: str) -> int | None:
        ids = sa.select(companies.c.id).where(companies.c.job == name).order_by(companies.c.id)
        first: int | None = connection.scalar(ids.limit(1))
        return first

    began, samples = first_id(job), {}
    for other in _stored_jobs(connection):
        if other not in configured and (began is None or (first_id(other) or 0) < began):
            names = sa.select(companies.c.name).where(companies.c.job == other, companies.c.listed)
            samples[other] = list(connection.scalars(names.limit(NAMES_SAMPLED)))
    return samples


def _stored_jobs(connection: sa.Connection) -> Iterator[str]:
    """The names of the stored jobs, by one index lookup each. DISTINCT would read every company."""
    job: str | None = ""
    following = sa.select(sa.func.min(companies.c.job))
    while job := connection.scalar(following.where(companies.c.job > job)):
        yield job


def renaming_hints(samples: dict[str, list[str]], names: Container[str]) -> list[str]:
    """A hint for each job of `left_behind` that had mostly the companies that `names` has."""
    return [
        printable(
            f'these companies are stored under "{job}", which is no job in this file; if it was '
            f'renamed, set renamed_from = "{job}" to keep its postings and their ids'
        )
        for job, sample in samples.items()
        if sample and 2 * sum(name in names for name in sample) >= len(sample)
    ]
