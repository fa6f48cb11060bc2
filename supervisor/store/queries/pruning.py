"""Removes old runs in small steps, each of which costs what it removes.

A step reads the next few old runs from the index `runs_by_end`, and asks of each whether its job
has a later run that can take its place. Nothing here reads all runs, or all jobs.
"""

from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.store.schema import (
    NO_VERDICT,
    cancel_requests,
    items,
    owners,
    runs,
    steps,
    triggers,
)

ITEMS_PER_RUN = 10  # A step of `size` removes up to `size` runs, and this many items for each.
_later = runs.alias("later")
# The time as the database gives it, since a round trip through a float could move it.
_RAW_END = sa.type_coerce(runs.c.ended_at, sa.types.NullType())


class PruneCursor(NamedTuple):
    """The last run that a pass has dealt with."""

    ended_at: Any
    run: int


class PruneStep(NamedTuple):
    removed: int  # runs
    cursor: PruneCursor | None  # for the next step
    done: bool = False


def _has_later(*order: str, where: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Whether the same job has a later run that meets `where`.

    It asks for the next row in the order of an index, so that no planner picks a scan instead.
    """
    key = [_later.c[name] for name in order]
    beyond = sa.tuple_(*key) > sa.tuple_(*(runs.c[name] for name in order))
    following = sa.select(_later.c.job).where(beyond, where).order_by(*key).limit(1)
    return sa.func.coalesce(following.correlate(runs).scalar_subquery() == runs.c.job, sa.false())


def _is_full(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return table.c.redo == sa.false()


def _has_verdict(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return _is_full(table) & table.c.status.not_in(NO_VERDICT)


# The schedule and `status` stand on these runs of each job, so they stay at any age: the last that
# ended, the last full one, the last full one with a verdict, the last success, the last scheduled.
_LATER_ENDED = _later.c.ended_at.is_not(None)
_IS_NEEDED = sa.or_(
    ~_has_later("job", "id", where=_LATER_ENDED),
    _is_full(runs) & ~_has_later("job", "id", where=_LATER_ENDED & _is_full(_later)),
    _has_verdict(runs) & ~_has_later("job", "id", where=_has_verdict(_later)),
    (runs.c.success == sa.true()) & ~_has_later("job", "success", "id", where=sa.true()),
    runs.c.slot.is_not(None) & ~_has_later("job", "id", where=_later.c.slot.is_not(None)),
)
_LAST_POSITION = sa.select(sa.func.max(items.c.position)).where(items.c.run_id == runs.c.id)


def prune(
    connection: sa.Connection, before: float, cursor: PruneCursor | None, size: int
) -> PruneStep:
    """Remove some of the runs that ended `before`, with their items; at the end, their owners.

    A pass starts with no cursor, and goes on from each step's until one is `done`.
    """
    old = sa.select(
        _RAW_END.label("ended"),
        runs.c.id,
        _IS_NEEDED.label("needed"),
        sa.func.coalesce(_LAST_POSITION.scalar_subquery(), 0).label("item_count"),
    ).where(runs.c.ended_at < before)
    if cursor:
        ended = sa.type_coerce(cursor.ended_at, sa.types.NullType())
        old = old.where(sa.tuple_(_RAW_END, runs.c.id) > sa.tuple_(ended, sa.literal(cursor.run)))
    # A run that a panel, or another host's pruning, has locked waits for the next pass.
    old = old.order_by(runs.c.ended_at, runs.c.id).limit(size).with_for_update(skip_locked=True)
    found = connection.execute(old).all()
    if not found:
        return PruneStep(0, cursor, done=_remove_owners(connection, before, size) < size)

    doomed: list[int] = []
    room = size * ITEMS_PER_RUN
    for run in found:
        if not run.needed:
            if run.item_count > room:
                if not doomed:  # It is too large for one step.
                    _remove_items_after(connection, run.id, run.item_count - room)
                break
            room -= run.item_count
            doomed.append(run.id)
        cursor = PruneCursor(run.ended, run.id)
    for table in (steps, items, cancel_requests, triggers):
        connection.execute(table.delete().where(table.c.run_id.in_(doomed)))
    removed = connection.execute(runs.delete().where(runs.c.id.in_(doomed))).rowcount
    return PruneStep(removed, cursor)


def _remove_items_after(connection: sa.Connection, run: int, position: int) -> None:
    for table in (steps, items):
        connection.execute(table.delete().where(table.c.run_id == run, table.c.position > position))


def _remove_owners(connection: sa.Connection, before: float, size: int) -> int:
    """Remove up to `size` owners that ended `before` and have no run left."""
    next_with_runs = sa.select(sa.func.min(runs.c.owner_id)).where(runs.c.owner_id >= owners.c.id)
    unused = sa.select(owners.c.id).where(
        owners.c.ended_at < before, owners.c.id.is_distinct_from(next_with_runs.scalar_subquery())
    )
    found = connection.scalars(unused.limit(size).with_for_update(skip_locked=True)).all()
    return connection.execute(owners.delete().where(owners.c.id.in_(found))).rowcount
