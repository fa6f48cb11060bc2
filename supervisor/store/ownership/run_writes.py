"""The statements that open a run, save its items and close it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.errors import Conflict, DatabaseError
from supervisor.outcomes import Outcome, RunStatus
from supervisor.store.columns import upsert
from supervisor.store.queries import history, triggers
from supervisor.store.queries.triggers import Trigger
from supervisor.store.schema import (
    IS_FULL_RUN,
    IS_LIVE,
    cancel_requests,
    items,
    runs,
    schedules,
    steps,
)
from supervisor.success import RunEnding

# A larger difference between a run's two instants and its measured length is a clock change.
CLOCK_TOLERANCE = 0.5
# A run that leaves more items unfinished has them marked in steps, between other runs' writes.
ITEMS_AT_ONCE = 5000
Submit = Callable[[Callable[[sa.Connection], Any]], Awaitable[Any]]


class NotStarted(Conflict):
    """No run was opened: the job is running already, or is paused."""


class AlreadyStarted(NotStarted):
    """This scheduled start has been made, here or on another host."""


class ScheduledStart(NamedTuple):
    """One turn of a job's schedule. A unique index on its `key` lets it happen once.

    A start that follows another job's run has no key. Taking its `trigger` makes it happen once.
    """

    key: str | None
    after: int | None = None  # if set, it holds only while this is the job's newest full run
    trigger: Trigger | None = None


class NewRun(NamedTuple):
    job: str
    kind: str
    options: Mapping[str, Any]  # the flags of `run`
    scheduled: ScheduledStart | None

    @property
    def is_redo(self) -> bool:
        return bool(self.options.get("only") or self.options.get("failed"))

    def describe_start(self) -> str:
        if self.scheduled and (trigger := self.scheduled.trigger):
            return f'after run {trigger.run} of "{trigger.job}"'
        return "on schedule" if self.scheduled else "by hand"


class ItemRow(NamedTuple):
    run_id: int
    position: int
    name: str
    outcome: str | None = None
    start: float | None = None
    seconds: float = 0.0
    step: str | None = None
    detail: str | None = None
    stack: str | None = None
    worker: str | None = None


class StepRow(NamedTuple):
    run_id: int
    position: int
    number: int
    name: str
    start: float
    seconds: float
    ok: bool


_ITEM_UPSERTS: dict[str, sa.Insert] = {}  # by dialect; building one takes longer than running it
_LIVE_RUNS = sa.select(runs.c.job, runs.c.id, runs.c.owner_id).where(IS_LIVE)


def open_run(connection: sa.Connection, owner: int, new: NewRun, now: float) -> int:
    """Insert a `running` row, and return its id. Raises NotStarted."""
    if new.scheduled:
        _require_still_due(connection, new.job, new.scheduled)
    row = {
        "job": new.job,
        "kind": new.kind,
        "status": RunStatus.RUNNING.value,
        "success": False,
        "counts": {},
        "options": dict(new.options),
        "redo": new.is_redo,
        "slot": new.scheduled.key if new.scheduled else None,
        "owner_id": owner,
        "started_at": now,
    }
    # The unique indexes decide. Asking first spares PostgreSQL's sequence, so ids seldom have gaps.
    if not history.live_run(connection, new.job):
        insert = upsert(connection, runs).on_conflict_do_nothing().returning(runs.c.id)
        number: int | None = connection.scalar(insert, row)
        if number:
            if not (new.scheduled or new.options):
                triggers.take_all(connection, new.job)  # A plain run by hand stands for them all.
            return number
    if live := history.live_run(connection, new.job):
        raise NotStarted(
            f'job "{new.job}" is already running, as run {live.id}, '
            f"owned by pid {live.pid} on {live.host}"
        )
    raise NotStarted(f'another supervisor has just run job "{new.job}"')


def _require_still_due(connection: sa.Connection, job: str, start: ScheduledStart) -> None:
    if connection.scalar(sa.select(schedules.c.paused).where(schedules.c.job == job)):
        raise NotStarted(f'job "{job}" is paused')
    of_job = sa.select(runs.c.id).where(runs.c.job == job)
    if start.after is not None:
        newest = history.newest_run(sa.select(runs.c.id).where(IS_FULL_RUN), job)
        if start.after != (connection.scalar(newest) or 0):
            raise NotStarted(f'job "{job}" has run since')
    if start.trigger:
        if not triggers.take(connection, job, start.trigger):
            raise NotStarted(f'job "{job}" has run after run {start.trigger.run} already')
    elif connection.scalar(of_job.where(runs.c.slot == start.key)):
        raise AlreadyStarted(f'job "{job}" has had this turn')


def save_items(
    connection: sa.Connection, item_rows: Sequence[ItemRow], step_rows: Sequence[StepRow]
) -> None:
    """Insert or update items, and add their steps. An item's first outcome stands."""
    dialect = connection.dialect.name
    if dialect not in _ITEM_UPSERTS:
        insert = upsert(connection, items)
        _ITEM_UPSERTS[dialect] = insert.on_conflict_do_update(
            index_elements=list(items.primary_key),
            set_={c.name: insert.excluded[c.name] for c in items.c if not c.primary_key},
            where=items.c.outcome.is_(None),
        )
    if item_rows:
        connection.execute(_ITEM_UPSERTS[dialect], [row._asdict() for row in item_rows])
    if step_rows:
        add = upsert(connection, steps).on_conflict_do_nothing()
        connection.execute(add, [row._asdict() for row in step_rows])


def skip_unfinished_items(
    connection: sa.Connection, run: int, seconds: float, positions: range | None = None
) -> None:
    """Mark as `skipped` the items that have no outcome, in a run that ended after `seconds`."""
    unfinished = items.update().where(items.c.run_id == run, items.c.outcome.is_(None))
    if positions:
        unfinished = unfinished.where(items.c.position.between(positions[0], positions[-1]))
    detail = sa.case(
        (items.c.start.is_(None), "the run ended before it finished"),
        else_="it was in progress when the run ended",
    )
    took = sa.case((items.c.start < seconds, seconds - items.c.start), else_=items.c.seconds)
    connection.execute(
        unfinished.values(outcome=Outcome.SKIPPED.value, detail=detail, seconds=took)
    )


def close_run(
    connection: sa.Connection,
    owner: int,
    run: int,
    ending: RunEnding,
    counts: Mapping[str, int],
    *,
    now: float,
    seconds: float | None = None,
    stack: str | None = None,
) -> None:
    """Store how a live run of `owner` ended.

    `seconds` is its length on a steady clock. If the wall clock was set meanwhile, `started_at` is
    moved with it, so that the two instants still give that length.
    """
    values = {**ending._asdict(), "counts": counts, "ended_at": now, "stack": stack}
    values |= {"status": str(ending.status), "reason": ending.reason or None}
    if seconds is not None and abs(now - _started_at(connection, run) - seconds) > CLOCK_TOLERANCE:
        values["started_at"] = now - seconds
    close = runs.update().where(runs.c.id == run, runs.c.owner_id == owner, IS_LIVE)
    if connection.execute(close, values).rowcount != 1:
        raise DatabaseError(f"the database did not keep the end of run {run}")
    connection.execute(cancel_requests.delete().where(cancel_requests.c.run_id == run))


def close_abandoned_run(
    connection: sa.Connection, owner: int, run: int, ending: RunEnding, now: float
) -> None:
    """Close a run that nothing is working on any more, with the counts that its rows give.

    Of a large run, the unfinished items are only counted. The caller then uses `skip_in_steps`.
    """
    if not is_large(connection, run):
        skip_unfinished_items(connection, run, now - _started_at(connection, run))
    counts = history.count_items(connection, run, unfinished_as=Outcome.SKIPPED.value)
    close_run(connection, owner, run, ending, counts, now=now)


def is_large(connection: sa.Connection, run: int) -> bool:
    return last_position(connection, run) > ITEMS_AT_ONCE


def last_position(connection: sa.Connection, run: int) -> int:
    query = sa.select(sa.func.max(items.c.position)).where(items.c.run_id == run)
    return connection.scalar(query) or 0


async def skip_in_steps(submit: Submit, run: int, seconds: float) -> None:
    """Like `skip_unfinished_items`, in a transaction for each `ITEMS_AT_ONCE` positions."""
    last = await submit(partial(last_position, run=run))
    for first in range(1, last + 1, ITEMS_AT_ONCE):
        positions = range(first, first + ITEMS_AT_ONCE)
        await submit(partial(skip_unfinished_items, run=run, seconds=seconds, positions=positions))


def _started_at(connection: sa.Connection, run: int) -> float:
    query = sa.select(runs.c.started_at).where(runs.c.id == run)
    started_at: float = connection.execute(query).scalar_one()
    return started_at


def open_runs(connection: sa.Connection, owner: int) -> dict[str, int]:
    """The ids of an owner's `running` rows, by job."""
    # Filtered here: given the owner, SQLite would walk all of that owner's history.
    return {row.job: row.id for row in connection.execute(_LIVE_RUNS) if row.owner_id == owner}
