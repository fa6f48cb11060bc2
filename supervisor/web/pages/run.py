"""A run's page, the list of its items, one item, and the log."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Path, Query
from starlette.responses import Response

from supervisor.outcomes import Outcome
from supervisor.records import ItemWithSteps, RunSummary
from supervisor.runs.diagnosis import item_end
from supervisor.runs.params import params_of
from supervisor.service.monitoring.log_search import LogQuery, full_search, quick_search
from supervisor.store.queries import history, run_items
from supervisor.store.queries.run_items import RunClock
from supervisor.web.context import Context
from supervisor.web.errors import NotFound
from supervisor.web.pages.job import is_selectable
from supervisor.web.paging import Page, Paging
from supervisor.web.plugin import WebPlugin
from supervisor.web.queries import RunId, find_run
from supervisor.web.timeline import read_timeline

routes = WebPlugin()
LINES_INLINE, LINES_IN_ALL = 40, 2000
LAST_POSITION = 2**31 - 1
_NO_FLAGS = {"params", "after_run"}  # among a run's options


@routes.page("/runs/{run}")
def run_page(context: Context, run: RunId) -> Response:
    with context.read() as connection:
        summary, clock = find_run(context, connection, run)
        timeline = read_timeline(connection, clock, summary.counts)
        # `--failed` goes by the job's last full run and the redos since, so only those offer it.
        is_last = not history.has_later_full_run(connection, summary)
    folder, worst_log = context.config.log_dir, None
    if timeline.groups:
        worst = _log_query(summary, clock, timeline.groups[0].example)
        worst_log = quick_search(folder, worst, LINES_INLINE)
    job = next((job for job in context.status.jobs if job.name == summary.job), None)
    params = [f"{key}={value}" for key, value in params_of(clock.options).items()]
    return context.render(
        "run.html",
        run=summary,
        clock=clock,
        job=job,
        live=next((live for live in context.status.live if live.id == run), None),
        timeline=timeline,
        worst_log=worst_log,
        log=quick_search(folder, _log_query(summary, clock), LINES_INLINE),
        may_redo=job and is_last and timeline.groups and is_selectable(job),
        params=params,
        may_repeat=all(map(_can_be_sent_again, params)),
        had_flags=any(clock.options[name] for name in clock.options.keys() - _NO_FLAGS),
    )


def _can_be_sent_again(param: str) -> bool:
    """Whether it is stored as it was given, with no secret hidden, and fits a form's line."""
    return "***" not in param and param.isprintable() and param == param.strip()


@routes.page("/runs/{run}/items")
def items_page(
    context: Context, run: RunId, paging: Paging, outcome: Outcome | None = None
) -> Response:
    with context.read() as connection:
        summary, clock = find_run(context, connection, run)
        if outcome:
            after = paging.key(tuple[float, int])
            slowest = run_items.slowest(connection, run, outcome, paging.limit + 1, after)
            briefs = paging.page(slowest, lambda item: (item.seconds, item.position))
            page = Page([item.position for item in briefs.items], briefs.next)
        else:
            positions = run_items.in_order(connection, run, paging.key(int) or -1, paging.limit + 1)
            page = paging.page(positions, int)
        items = run_items.with_steps(connection, clock, page.items)
    return context.render("items.html", run=summary, page=page, items=items, outcome=outcome)


@routes.page("/runs/{run}/items/{position}")
def item_page(
    context: Context, run: RunId, position: Annotated[int, Path(ge=0, le=LAST_POSITION)]
) -> Response:
    with context.read() as connection:
        summary, clock = find_run(context, connection, run)
        item = _find_item(connection, clock, position)
    log = quick_search(context.config.log_dir, _log_query(summary, clock, item), LINES_INLINE)
    return context.render("item.html", run=summary, position=position, item=item, log=log)


@routes.page("/runs/{run}/log")
def log_page(
    context: Context, run: RunId, item: Annotated[int | None, Query(ge=0, le=LAST_POSITION)] = None
) -> Response:
    with context.read() as connection:
        summary, clock = find_run(context, connection, run)
        found = None if item is None else _find_item(connection, clock, item)
    log = full_search(context.config.log_dir, _log_query(summary, clock, found), LINES_IN_ALL)
    return context.render("log.html", run=summary, position=item, item=found, log=log)


def _find_item(connection: sa.Connection, clock: RunClock, position: int) -> ItemWithSteps:
    if item := run_items.with_steps(connection, clock, [position]).get(position):
        return item
    raise NotFound(f"run {clock.id} has no item {position}")


def _log_query(run: RunSummary, clock: RunClock, item: ItemWithSteps | None = None) -> LogQuery:
    since, until = 0.0, clock.seconds
    if item and item.start is not None:
        since, until = item.start, item_end(item)
    name = item.name if item else None
    return LogQuery(run.job, run.id, name, clock.started_at + since, clock.started_at + until)
