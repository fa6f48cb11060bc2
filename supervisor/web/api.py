"""The API's core routes: status, runs, and the operations that the owner carries out."""

from typing import Any

import msgspec
import pydantic

from supervisor.errors import Conflict, InputError
from supervisor.records import RunSummary, RunWithSteps, extend
from supervisor.service.monitoring.status import Status
from supervisor.store.queries import run_items
from supervisor.web.context import Context
from supervisor.web.paging import Page, Paging
from supervisor.web.plugin import WebPlugin
from supervisor.web.queries import RunId, find_run, live_counts, page_of_runs

routes = WebPlugin()


class RunOptions(pydantic.BaseModel, extra="forbid", strict=True):
    """The flags of `stepclock run`."""

    only: list[str] | str | None = pydantic.Field(None, description="Only these items.")
    failed: bool | None = pydantic.Field(None, description="Only those that did not succeed.")
    params: dict[str, str] | None = pydantic.Field(None, description="Text for the job.")

    def given(self) -> dict[str, Any]:
        only = [self.only] if isinstance(self.only, str) else self.only
        if only == []:  # Its sender has selected nothing, and must not get a run of everything.
            raise InputError("only: name at least one item, or leave it out to run them all")
        options = {"only": only, "failed": self.failed, "params": self.params}
        return {name: value for name, value in options.items() if value}


class RunPage(RunWithSteps, frozen=True, kw_only=True):
    """A run with a page of its items. Pass `next` as `after` to get more of them."""

    next: str | None


class Started(msgspec.Struct, frozen=True):
    id: int


class Schedule(msgspec.Struct, frozen=True):
    job: str
    paused: bool


@routes.api("GET", "/status")
def status(context: Context) -> Status:
    """As `stepclock status --json`. The answer is 200 whatever the verdict."""
    return context.status


@routes.api("GET", "/runs")
def list_runs(context: Context, paging: Paging, job: str | None = None) -> Page[RunSummary]:
    """As `stepclock runs --json`: newest first."""
    return page_of_runs(context, job or None, paging)


@routes.api("GET", "/runs/{run}")
def show_run(context: Context, run: RunId, paging: Paging) -> RunPage:
    """As `stepclock show --json`, with the items in pages."""
    with context.read() as connection:
        summary, clock = find_run(context, connection, run)
        positions = run_items.in_order(connection, run, paging.key(int) or -1, paging.limit + 1)
        page = paging.page(positions, int)
        items = list(run_items.with_steps(connection, clock, page.items).values())
    return extend(summary, RunPage, items=items, stack=clock.stack, next=page.next)


@routes.api("POST", "/jobs/{job}/runs", status=202)
def start_run(context: Context, job: str, options: RunOptions | None = None) -> Started:
    """Have the supervisor start a run. It answers as soon as the run has its id."""
    return Started(context.operations.start(job, options.given() if options else {}))


@routes.api("POST", "/runs/{run}/cancel")
def cancel_run(context: Context, run: RunId) -> RunSummary:
    """Have the run's owner stop it. One on another host may read `running` for a heartbeat more."""
    # A run that its owner reports can be stopped even while the database is away.
    if run not in live_counts(context):
        with context.read() as connection:
            summary, clock = find_run(context, connection, run)
        if not clock.is_live:
            raise Conflict(f"run {run} has ended already: {summary.status}")
    return context.operations.cancel(run, lambda cancelled: cancelled)


@routes.api("POST", "/jobs/{job}/pause")
def pause_job(context: Context, job: str) -> Schedule:
    """Start no more scheduled runs of the job. A live run goes on."""
    return context.operations.set_paused(job, True, lambda: Schedule(job, paused=True))


@routes.api("POST", "/jobs/{job}/resume")
def resume_job(context: Context, job: str) -> Schedule:
    """Put the job back on its schedule."""
    return context.operations.set_paused(job, False, lambda: Schedule(job, paused=False))
