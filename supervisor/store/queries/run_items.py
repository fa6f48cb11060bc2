"""Reads a few of a run's items, at a cost that does not grow with the run."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.records import ItemWithSteps, StepRecord
from supervisor.store.schema import items, runs, steps


class RunClock(NamedTuple):
    """A run's exact instants, and what else its summary leaves out."""

    id: int
    started_at: float
    seconds: float  # so far, if it is live
    is_live: bool
    stack: str | None
    options: dict[str, Any]  # the flags of `run`, with secrets hidden


class ItemBrief(NamedTuple):
    position: int
    name: str
    outcome: str | None
    seconds: float
    step: str | None
    detail: str | None


_BRIEFS = sa.select(*(items.c[name] for name in ItemBrief._fields))


def run_clock(connection: sa.Connection, run: int, now: float) -> RunClock:
    query = sa.select(runs.c.started_at, runs.c.ended_at, runs.c.stack, runs.c.options)
    started_at, ended_at, stack, options = connection.execute(query.where(runs.c.id == run)).one()
    seconds = max((ended_at or now) - started_at, 0)
    return RunClock(run, started_at, seconds, not ended_at, stack, options)


def in_order(connection: sa.Connection, run: int, after: int, limit: int) -> list[int]:
    """The positions of a run's next items after the position `after`."""
    query = sa.select(items.c.position).where(items.c.run_id == run)
    past = query.where(items.c.position > sa.literal(after, sa.BigInteger))
    return list(connection.scalars(past.order_by(items.c.position).limit(limit)))


def slowest(
    connection: sa.Connection,
    run: int,
    outcome: str | None,
    limit: int,
    after: tuple[float, int] | None = None,
) -> list[ItemBrief]:
    """The items with this outcome, slowest first, past the seconds and position `after`.

    With no outcome, they are the items that have started and not ended.
    """
    query = _BRIEFS.where(items.c.run_id == run, items.c.outcome == outcome)
    if outcome is None:
        query = query.where(items.c.start.is_not(None))
    key: list[sa.Column[Any]] = [items.c.seconds, items.c.position]
    if after:
        query = query.where(sa.tuple_(*key) < sa.tuple_(*map(sa.literal, after)))
    # PostgreSQL walks the index for IS NULL only if the order names that column too.
    order = [column.desc() for column in (items.c.outcome, *key)]
    return list(map(ItemBrief._make, connection.execute(query.order_by(*order).limit(limit)).all()))


def notable(
    connection: sa.Connection, run: RunClock, outcomes: Iterable[str | None], most: int
) -> dict[int, ItemWithSteps]:
    """The `most` slowest items of each of these outcomes, and the first `most` of any."""
    found = with_steps(connection, run, in_order(connection, run.id, -1, most))
    for outcome in outcomes:
        positions = {item.position for item in slowest(connection, run.id, outcome, most)}
        found |= with_steps(connection, run, positions - found.keys())
    return dict(sorted(found.items()))


def quickest(connection: sa.Connection, run: int, outcome: str, limit: int) -> list[ItemBrief]:
    """The quickest items with this outcome, in the order of `slowest`."""
    query = _BRIEFS.where(items.c.run_id == run, items.c.outcome == outcome)
    rows = connection.execute(query.order_by(items.c.seconds, items.c.position).limit(limit)).all()
    return list(map(ItemBrief._make, reversed(rows)))


def with_steps(
    connection: sa.Connection, run: RunClock, positions: Collection[int]
) -> dict[int, ItemWithSteps]:
    """These items, by position and in its order. A live item's seconds are those so far."""
    steps_of = defaultdict(list)
    query = sa.select(steps).where(steps.c.run_id == run.id, steps.c.position.in_(positions))
    for row in connection.execute(query.order_by(*steps.primary_key)):
        steps_of[row.position].append(StepRecord(row.name, row.start, row.seconds, row.ok))
    query = sa.select(items).where(items.c.run_id == run.id, items.c.position.in_(positions))
    found = {}
    for row in connection.execute(query.order_by(items.c.position)):
        is_running = run.is_live and row.outcome is None and row.start is not None
        found[row.position] = ItemWithSteps(
            name=row.name,
            outcome=row.outcome,
            seconds=round(max(run.seconds - row.start, 0), 1) if is_running else row.seconds,
            step=row.step,
            detail=row.detail,
            start=row.start,
            stack=row.stack,
            worker=row.worker,
            steps=steps_of[row.position],
        )
    return found
