"""Writing a run: its start, its items and its end. Each update names the owner and the state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from supervisor.errors import StepclockError
from supervisor.outcomes import Outcome, RunStatus, Verdict, is_success, verdict_of
from supervisor.store.columns import upsert
from supervisor.store.ownership import owners
from supervisor.store.queries import history
from supervisor.store.schema import LIVE, WHOLE, cancel_requests, items, runs, schedules, steps

Record = dict[str, Any]
_ITEM_UPSERTS: dict[str, sa.Insert] = {}
_OPEN = sa.select(runs.c.job, runs.c.id).where(runs.c.owner_id == sa.bindparam("me"), LIVE)


class NotStarted(StepclockError):
    """The job is running already, or is paused."""


class SlotTaken(NotStarted):
    """This scheduled start has been made, here or on another host."""


@dataclass(frozen=True)
class Slot:
    """A scheduled start. With `after`, it holds only while that is the job's newest whole run."""

    key: str
    after: int | None = None


def start_run(
    connection: sa.Connection, me: owners.Owner, row: Mapping[str, Any], slot: Slot | None
) -> int:
    job = row["job"]
    if slot and connection.scalar(sa.select(schedules.c.paused).where(schedules.c.job == job)):
        raise NotStarted(f'job "{job}" is paused')
    if slot and slot.after is not None:
        newest = sa.select(runs.c.id).where(runs.c.job == job, WHOLE).order_by(runs.c.id.desc())
        if slot.after != (connection.scalar(newest.limit(1)) or 0):
            raise NotStarted(f'job "{job}" has run since')
    new = {"status": RunStatus.RUNNING.value, "success": False, "counts": {}, "owner_id": me.id}
    insert = upsert(connection, runs).on_conflict_do_nothing().returning(runs.c.id)
    # Asking first spares PostgreSQL's sequence, so that run ids seldom have gaps.
    taken = sa.select(runs.c.id).where(runs.c.job == job, runs.c.slot == (slot.key if slot else ""))
    if connection.scalar(taken):
        raise SlotTaken(f'job "{job}" has had this turn')
    if not history.live_run(connection, job):
        number: int | None = connection.scalar(insert, {**row, **new, "slot": slot and slot.key})
        if number:
            return number
    if live := history.live_run(connection, job):
        raise NotStarted(
            f'job "{job}" is already running, as run {live["id"]}, '
            f"owned by pid {live['pid']} on {live['host']}"
        )
    raise NotStarted(f'another supervisor has just run job "{job}"')


def save_items(connection: sa.Connection, rows: Sequence[Record], taken: Sequence[Record]) -> None:
    """An item's first outcome stands, whatever order its rows arrive in."""
    name = connection.dialect.name
    if name not in _ITEM_UPSERTS:
        insert = upsert(connection, items)
        _ITEM_UPSERTS[name] = insert.on_conflict_do_update(
            index_elements=list(items.primary_key),
            set_={c.name: insert.excluded[c.name] for c in items.c if not c.primary_key},
            where=items.c.outcome.is_(None),
        )
    if rows:
        connection.execute(_ITEM_UPSERTS[name], rows)
    if taken:
        connection.execute(upsert(connection, steps).on_conflict_do_nothing(), taken)


def finish_run(
    connection: sa.Connection, owner: int, run: int, verdict: Verdict | None, now: float
) -> None:
    """Close a run. Its counts come from its rows, and without a `verdict` so does its status."""
    unfinished = items.update().where(items.c.run_id == run, items.c.outcome.is_(None))
    ending = sa.case(
        (items.c.start.is_(None), "the run ended before it finished"),
        else_="it was in progress when the run ended",
    )
    row = connection.execute(
        sa.select(runs.c.started_at, runs.c.redo).where(runs.c.id == run)
    ).one()
    elapsed = now - row.started_at
    took = sa.case((items.c.start < elapsed, elapsed - items.c.start), else_=items.c.seconds)
    connection.execute(
        unfinished.values(outcome=Outcome.SKIPPED.value, detail=ending, seconds=took)
    )
    counts = history.count_items(connection, run)
    verdict = verdict or verdict_of(counts)
    connection.execute(
        runs.update().where(runs.c.id == run, runs.c.owner_id == owner, LIVE),
        {
            "status": str(verdict.status),
            "reason": verdict.reason or None,
            "success": is_success(verdict.status, counts, redo=row.redo),
            "counts": counts,
            "ended_at": now,
        },
    )
    connection.execute(cancel_requests.delete().where(cancel_requests.c.run_id == run))


def interrupt_dead(connection: sa.Connection, me: owners.Owner, now: float) -> list[Record]:
    """End the owners that are provably dead, and close their runs. Returns those runs."""
    closed = []
    for other in owners.others(connection, me):
        proof = owners.proof_of_death(other, me, now)
        left = sa.select(runs.c.id).where(runs.c.owner_id == other.id, LIVE)
        if proof and _free_to_close(connection, left) and owners.end(connection, other, now):
            verdict = Verdict(RunStatus.INTERRUPTED, proof)
            for run in connection.scalars(left).all():
                finish_run(connection, other.id, run, verdict, other.seen_at)
                closed.append(history.summary(connection, run))
    return closed


def _free_to_close(connection: sa.Connection, ids: sa.Select[Any]) -> bool:
    """Waiting for a row that a panel has locked would cost us our own lease."""
    parts = (sa.select(t.c.run_id).where(t.c.run_id.in_(ids)) for t in (items, cancel_requests))
    return all(
        len(connection.scalars(query.with_for_update(skip_locked=True)).all())
        == len(connection.scalars(query).all())
        for query in (ids, *parts)
    )


def open_runs(connection: sa.Connection, me: owners.Owner) -> dict[str, int]:
    """By job."""
    return {row.job: row.id for row in connection.execute(_OPEN, {"me": me.id})}


def resign(connection: sa.Connection, me: owners.Owner, now: float) -> None:
    """An owner that leaves a run open stays listed, so that the next one finds it dead."""
    if not open_runs(connection, me):
        owners.publish(connection, me, ended_at=now)
