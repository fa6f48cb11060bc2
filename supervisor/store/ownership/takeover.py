"""Closes the runs of dead owners as `interrupted`, on proof of their death."""

import os

import sqlalchemy as sa

from supervisor.outcomes import RunStatus
from supervisor.processes.linux.identity import Identity, identify, is_alive
from supervisor.processes.recovery import pid_records
from supervisor.records import RunSummary
from supervisor.store.ownership import owners, run_writes
from supervisor.store.ownership.owners import OtherOwner, Owner
from supervisor.store.queries import history
from supervisor.store.schema import cancel_requests, items, runs
from supervisor.success import RunEnding
from supervisor.text import iso


def interrupt_dead(connection: sa.Connection, me: Owner, now: float) -> list[RunSummary]:
    """End the owners that are provably dead, and close their runs. Returns those runs."""
    closed = []
    for other in owners.others(connection, me):
        if not (proof := proof_of_death(other, me, now)):
            continue
        left = list(run_writes.open_runs(connection, other.id).values())
        if _none_locked(connection, left) and owners.fence(connection, other, now):
            ending = RunEnding(RunStatus.INTERRUPTED, proof)
            for run in left:
                run_writes.close_abandoned_run(connection, other.id, run, ending, other.seen_at)
                closed.append(history.summary(connection, run))
    return closed


def proof_of_death(other: OtherOwner, me: Owner, now: float) -> str | None:
    """What became of an owner, if it can no longer write. A row's age is no proof."""
    who = f"its supervisor (pid {other.pid} on {other.host})"
    seen = f"last seen {iso(other.seen_at)}"
    if other.pid_space == me.pid_space:
        process = Identity(other.pid, other.ticks)
        if not is_alive(process) and not _children_may_live(other, me):
            return f"{who} died without finishing it; {seen}"
        if not me.leased and process == identify(os.getpid()):
            return f"the database was put back to an earlier state under {who}; {seen}"
    elif not me.leased:
        if other.pid_space.partition("/")[0] != me.pid_space.partition("/")[0]:
            return f"the machine was restarted under {who}; {seen}"
        if other.state_dir == me.state_dir:  # We hold the lock that it would be holding.
            return f"{who} died with its container; {seen}"
    if me.leased and other.lease_until < now:
        return f"{who} did not renew its lease, which ended {iso(other.lease_until)}; {seen}"
    return None


def _children_may_live(dead: OtherOwner, me: Owner) -> bool:
    """Whether to wait for its lease, so that its jobs don't start again beside its children.

    Children of our own `state_dir` were swept when we started.
    """
    elsewhere = dead.state_dir != me.state_dir
    return me.leased and elsewhere and not pid_records.none_left(dead.state_dir)


def _none_locked(connection: sa.Connection, ids: list[int]) -> bool:
    """Lock these runs' rows without waiting. A wait for a panel's lock could cost us our lease."""
    small = [run for run in ids if not run_writes.is_large(connection, run)]
    for key, some in ((runs.c.id, ids), (items.c.run_id, small), (cancel_requests.c.run_id, ids)):
        rows = sa.select(key).where(key.in_(some))
        free, present = (
            connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
            for query in (rows.with_for_update(skip_locked=True), rows)
        )
        if free != present:
            return False
    return True
