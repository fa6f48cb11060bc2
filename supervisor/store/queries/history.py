"""Reading runs, in the form that `--json` prints."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from supervisor.errors import InputError
from supervisor.outcomes import Outcome, RunStatus
from supervisor.store.schema import LIVE, SPEAKS_FOR_THE_JOB, items, owners, runs, steps
from supervisor.text import iso

Record = dict[str, Any]
_RUNS = sa.select(runs, owners.c.host, owners.c.pid).join(owners).order_by(runs.c.id.desc())


def list_runs(connection: sa.Connection, job: str | None, limit: int | None) -> list[Record]:
    query = _RUNS if job is None else _RUNS.where(runs.c.job == job)
    return list(_summaries(connection, query.limit(limit)))


def summary(connection: sa.Connection, run: int) -> Record:
    for found in _summaries(connection, _RUNS.where(runs.c.id == run)):
        return found
    raise InputError(f"there is no run {run}; `stepclock runs` lists them")


def live_run(connection: sa.Connection, job: str) -> Record | None:
    return next(_summaries(connection, _RUNS.where(runs.c.job == job, LIVE)), None)


def last_settled(connection: sa.Connection, job: str, before: int) -> Record | None:
    """The newest earlier run that says something of the job's health."""
    query = _RUNS.where(runs.c.job == job, runs.c.id < before, SPEAKS_FOR_THE_JOB)
    query = query.where(runs.c.status != RunStatus.CANCELLED.value).limit(1)
    return next(_summaries(connection, query), None)


def whole_run(connection: sa.Connection, run: int, *, with_steps: bool = True) -> Record:
    """A run with its items. A live item has no outcome, and its seconds are those so far."""
    found = summary(connection, run)
    by_position = {}
    rows = connection.execute(
        sa.select(items).where(items.c.run_id == run).order_by(items.c.position)
    )
    for row in rows.mappings():
        keys = ("name", "outcome", "seconds", "step", "detail", "start", "stack")
        by_position[row["position"]] = {key: row[key] for key in keys}
    age = time.time() - datetime.fromisoformat(found["started_at"]).timestamp()
    for item in by_position.values():
        if item["outcome"] is None and item["start"] is not None:
            item["seconds"] = round(max(age - item["start"], 0), 1)
    if with_steps:
        for item in by_position.values():
            item["steps"] = []
        query = sa.select(steps).where(steps.c.run_id == run).order_by(*steps.primary_key)
        for row in connection.execute(query).mappings():
            step = {key: row[key] for key in ("name", "start", "seconds", "ok")}
            by_position[row["position"]]["steps"].append(step)
    return {**found, "items": list(by_position.values())}


def count_items(connection: sa.Connection, run: int) -> dict[str, int]:
    query = sa.select(items.c.outcome, sa.func.count()).where(items.c.run_id == run)
    found = connection.execute(query.group_by(items.c.outcome))
    return {outcome: count for outcome, count in found if outcome}


def not_ok(connection: sa.Connection, job: str, before: int) -> set[str]:
    """The items whose latest outcome is not ok, from the last run of the whole job onwards."""
    latest: dict[str, str] = {}
    earlier = sa.select(runs.c.id, runs.c.redo).where(runs.c.job == job, runs.c.id < before)
    with connection.execute(earlier.order_by(runs.c.id.desc()).limit(1000)) as result:
        found = result.all()
    for run, redo in found:
        query = sa.select(items.c.name, items.c.outcome).where(items.c.run_id == run)
        outcomes = {row.name: row.outcome for row in connection.execute(query)}
        latest = outcomes | latest
        if outcomes and not redo:
            break
    return {name for name, outcome in latest.items() if outcome != Outcome.OK}


def summaries_of(connection: sa.Connection, ids: Iterable[int]) -> dict[int, tuple[Record, float]]:
    """Each run as it is stored, with the exact time of its end, or else of its start."""
    rows = connection.execute(_RUNS.where(runs.c.id.in_(list(ids))))
    return {row.id: (_summarize(row), row.ended_at or row.started_at) for row in rows}


def _summaries(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[Record]:
    for found in map(_summarize, connection.execute(query).all()):
        if found["status"] == RunStatus.RUNNING:
            found["counts"] = count_items(connection, found["id"])
        yield found


def _summarize(row: sa.Row[Any]) -> Record:
    return {
        "id": row.id,
        "job": row.job,
        "status": row.status,
        "reason": row.reason,
        "kind": row.kind,
        "counts": row.counts,
        "success": row.success,
        "redo": row.redo,
        "scheduled": row.slot is not None,
        "started_at": iso(row.started_at),
        "ended_at": row.ended_at and iso(row.ended_at),
        "seconds": row.ended_at and round(max(row.ended_at - row.started_at, 0), 3),
        "host": row.host,
        "pid": row.pid,
    }
