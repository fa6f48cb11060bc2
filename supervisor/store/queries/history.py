"""Reads runs, their items and their steps."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.batching import batched
from supervisor.errors import InputError
from supervisor.outcomes import RunStatus
from supervisor.records import (
    ItemRecord,
    LatestOutcomes,
    RunSummary,
    extend,
)
from supervisor.store.schema import (
    COUNTS_FOR_HEALTH,
    IS_FULL_RUN,
    IS_LIVE,
    items,
    owners,
    runs,
)
from supervisor.text import iso

LiveCounts = Mapping[int, dict[str, int]]  # by run, as its owner reports them
IDS_IN_A_QUERY = 1000
MOST_REDOS = 1000  # that are searched for a job's last full run


def newest_run(query: sa.Select[Any], job: object, *rank: sa.Column[Any]) -> sa.Select[Any]:
    """`query` for the newest run of `job`, or the newest of those with the highest `rank`.

    The job is a range, so that it stays in the sort order. Given `=`, PostgreSQL may walk back
    through all jobs' runs by id, and to the very first if this job has none that fits.
    """
    order = (column.desc() for column in (runs.c.job, *rank, runs.c.id))
    return query.where(runs.c.job.between(job, job)).order_by(*order).limit(1)


_COLUMNS = [column for column in runs.c if column is not runs.c.stack]
_RUNS: sa.Select[Any] = sa.select(*_COLUMNS, owners.c.host, owners.c.pid).join(owners)
_BY_IDS = _RUNS.where(runs.c.id.in_(sa.bindparam("ids", expanding=True)))
_LIVE_RUN = _RUNS.where(runs.c.job == sa.bindparam("job"), IS_LIVE)
_PREVIOUS_RUN = newest_run(_RUNS, sa.bindparam("job")).where(
    runs.c.id < sa.bindparam("before"),
    COUNTS_FOR_HEALTH,
    runs.c.status != RunStatus.CANCELLED.value,
)
_COUNTS = (
    sa.select(items.c.outcome, sa.func.count())
    .where(items.c.run_id == sa.bindparam("run"))
    .group_by(items.c.outcome)
)


class StoredRun(NamedTuple):
    summary: RunSummary  # with no counts while it is running
    ended_at: float | None  # exactly, where the summary has whole seconds


def list_runs(
    connection: sa.Connection,
    job: str | None,
    limit: int,
    before: int | None = None,
    live_counts: LiveCounts | None = None,
) -> list[RunSummary]:
    """Runs with an id below `before`, newest first."""
    query = _RUNS.order_by(runs.c.id.desc()).limit(limit)
    if job is not None:
        query = query.where(runs.c.job == job)
    if before is not None:
        query = query.where(runs.c.id < before)
    return [_with_counts(connection, row, live_counts) for row in connection.execute(query).all()]


def summary(
    connection: sa.Connection, run: int, live_counts: LiveCounts | None = None
) -> RunSummary:
    if (row := connection.execute(_BY_IDS, {"ids": [run]}).first()) is None:
        raise InputError(f"there is no run {run}; `stepclock runs` lists them")
    return _with_counts(connection, row, live_counts)


def live_run(connection: sa.Connection, job: str) -> RunSummary | None:
    """The job's running run, without counts."""
    row = connection.execute(_LIVE_RUN, {"job": job}).first()
    return _summarize(row) if row else None


def previous_run(connection: sa.Connection, job: str, before: int) -> RunSummary | None:
    """The newest run before that one which says how the job was doing."""
    row = connection.execute(_PREVIOUS_RUN, {"job": job, "before": before}).first()
    return _summarize(row) if row else None


def has_later_full_run(connection: sa.Connection, run: RunSummary) -> bool:
    later = sa.select(runs.c.id).where(runs.c.job == run.job, runs.c.id > run.id, IS_FULL_RUN)
    return connection.scalar(later.order_by(runs.c.id).limit(1)) is not None


def runs_by_id(connection: sa.Connection, ids: Iterable[int]) -> dict[int, StoredRun]:
    found = {}
    for some in batched(ids, IDS_IN_A_QUERY):
        for row in connection.execute(_BY_IDS, {"ids": some}):
            found[row.id] = StoredRun(_summarize(row), row.ended_at)
    return found


def count_items(
    connection: sa.Connection, run: int, unfinished_as: str | None = None
) -> dict[str, int]:
    """How many of a run's items have each outcome. Those with none may be counted as one."""
    counts: dict[str, int] = {}
    for stored, count in connection.execute(_COUNTS, {"run": run}):
        if outcome := stored or unfinished_as:
            counts[outcome] = counts.get(outcome, 0) + count
    return counts


def item_page(
    connection: sa.Connection, run: int, after: int, limit: int | None
) -> dict[int, ItemRecord]:
    """A run's items past the position `after`, by position and in its order."""
    fields = ItemRecord.__struct_fields__
    query = sa.select(items).where(items.c.run_id == run, items.c.position > after)
    rows = connection.execute(query.order_by(items.c.position).limit(limit)).mappings()
    return {row["position"]: ItemRecord(**{key: row[key] for key in fields}) for row in rows}


def latest_outcomes(connection: sa.Connection, job: str, through: int) -> LatestOutcomes:
    """The outcomes of a job's last full run, and of its redos up to the run `through`."""
    redone: dict[str, str | None] = {}
    full_run = None
    earlier = sa.select(runs.c.id, runs.c.redo).where(runs.c.job == job, runs.c.id <= through)
    for run, redo in connection.execute(earlier.order_by(runs.c.id.desc()).limit(MOST_REDOS)).all():
        query = sa.select(items.c.name, items.c.outcome).where(items.c.run_id == run)
        outcomes = {row.name: row.outcome for row in connection.execute(query)}
        if redo:
            redone = outcomes | redone
            continue
        full_run = full_run or summary(connection, run)
        if outcomes:  # One that ended before it had any items is passed over.
            return LatestOutcomes(full_run, outcomes, redone)
    return LatestOutcomes(full_run, {}, redone)


def _with_counts(
    connection: sa.Connection, row: sa.Row[Any], known: LiveCounts | None
) -> RunSummary:
    """Summarize a run.

    A live one's row has no counts, so unless they are `known`, count its items.
    """
    if row.status == RunStatus.RUNNING:
        counts = known[row.id] if known and row.id in known else count_items(connection, row.id)
        return extend(_summarize(row), RunSummary, counts=counts)
    return _summarize(row)


def _summarize(row: sa.Row[Any]) -> RunSummary:
    has_ended = row.ended_at is not None
    after_run = row.options.get("after_run")
    return RunSummary(
        id=row.id,
        job=row.job,
        status=row.status,
        reason=row.reason,
        kind=row.kind,
        counts=row.counts,
        success=row.success,
        redo=row.redo,
        scheduled=row.slot is not None or after_run is not None,
        after_run=after_run,
        started_at=iso(row.started_at),
        ended_at=iso(row.ended_at) if has_ended else None,
        seconds=round(max(row.ended_at - row.started_at, 0), 3) if has_ended else None,
        host=row.host,
        pid=row.pid,
    )
