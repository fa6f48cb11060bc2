"""Removing old runs, a little at a time, so that no transaction is long."""

import sqlalchemy as sa

from supervisor.store.schema import WHOLE, cancel_requests, items, owners, runs, steps

RUNS_AT_ONCE = 100
ITEMS_AT_ONCE = 5000


def prune(connection: sa.Connection, before: float) -> int | None:
    """Remove some runs that ended `before`. Returns how many, or None when none is left.

    What the schedule and `status` stand on is kept at any age: each job's last run that ended,
    last whole run, last success and last slot.
    """
    newest = sa.select(sa.func.max(runs.c.id)).group_by(runs.c.job)
    ended = runs.c.ended_at.is_not(None)
    kept = (ended, ended & WHOLE, runs.c.success == sa.true(), runs.c.slot.is_not(None))
    old = sa.select(runs.c.id, runs.c.counts).where(runs.c.ended_at < before)
    old = old.where(*(runs.c.id.not_in(newest.where(rule).correlate(None)) for rule in kept))
    found = connection.execute(old.order_by(runs.c.id).limit(RUNS_AT_ONCE)).all()
    if not found:
        unused = ~sa.exists().where(runs.c.owner_id == owners.c.id)
        connection.execute(owners.delete().where(owners.c.ended_at < before, unused))
        return None

    ids: list[int] = []
    room = ITEMS_AT_ONCE
    for run, counts in found:
        room -= sum(counts.values())
        if room < 0 and ids:
            break
        ids.append(run)
    if room < 0 and len(ids) == 1 and _trim(connection, ids[0]):
        return 0
    for table in (steps, items, cancel_requests):
        connection.execute(table.delete().where(table.c.run_id.in_(ids)))
    connection.execute(runs.delete().where(runs.c.id.in_(ids)))
    return len(ids)


def _trim(connection: sa.Connection, run: int) -> bool:
    """Take the last items off a run that is too large to go at once."""
    last = connection.scalar(sa.select(sa.func.max(items.c.position)).where(items.c.run_id == run))
    if last is None or last < ITEMS_AT_ONCE:
        return False
    for table in (steps, items):
        tail = table.c.position > last - ITEMS_AT_ONCE
        connection.execute(table.delete().where(table.c.run_id == run, tail))
    return True
