"""Reads runs for the API and the pages alike."""

import time
from typing import Annotated

import sqlalchemy as sa
from fastapi import Path

from supervisor.errors import InputError
from supervisor.records import RunSummary
from supervisor.service.control.protocol import LARGEST_ID
from supervisor.store.queries import history, run_items
from supervisor.store.queries.run_items import RunClock
from supervisor.web.context import RequestContext
from supervisor.web.errors import NotFound
from supervisor.web.paging import Page, PageRequest

RunId = Annotated[int, Path(ge=1, le=LARGEST_ID)]


def live_counts(context: RequestContext) -> dict[int, dict[str, int]]:
    """Each live run's counts, from its owner's snapshot, which spares us counting its rows."""
    return {run.id: run.counts for run in context.status.live}


def find_run(
    context: RequestContext, connection: sa.Connection, run: int
) -> tuple[RunSummary, RunClock]:
    try:
        summary = history.summary(connection, run, live_counts(context))
    except InputError:
        raise NotFound(f"there is no run {run}; it may have been pruned") from None
    return summary, run_items.run_clock(connection, run, time.time())


def page_of_runs(context: RequestContext, job: str | None, paging: PageRequest) -> Page[RunSummary]:
    """A page of runs, newest first. A job that has left the file still has its runs."""
    counts = live_counts(context)
    with context.read() as connection:
        runs = history.list_runs(connection, job, paging.limit + 1, paging.key(int), counts)
    if job is not None and not (runs or paging.after):
        context.job(job)
    return paging.page(runs, lambda run: run.id)
