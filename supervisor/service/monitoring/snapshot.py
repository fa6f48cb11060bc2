"""The snapshot: all that a supervisor shows of itself, as JSON.

It is a stored format. `status` reads it from `state_dir`, and other hosts from PostgreSQL, and
either may be of another release. So a field is never removed or changed, and a new one has a
default. `VERSION` goes up with each new field.
"""

import msgspec

from supervisor.records import ClusterReport, RunProgress, RunSummary, from_json

VERSION = 3


class CapUse(msgspec.Struct, frozen=True):
    used: int
    reserved: int
    limit: int


class JobOverview(msgspec.Struct, frozen=True, kw_only=True):
    """A job, as `status` prints it."""

    name: str
    kind: str | None
    schedule: str | None = None
    paused: bool = False
    running: int | None = None  # the id of its live run
    last: RunSummary | None = None
    last_success: str | None = None
    next_run: str | None = None
    after: list[str] = []  # the jobs that it runs after
    runs_owed: int = 0  # their successful runs that it has not followed yet


class JobSnapshot(JobOverview, frozen=True, kw_only=True):
    """A job, with what its health is judged on."""

    judged: RunSummary | None = None  # the newest run that counts for health
    interruptions: int = 0  # since that one
    due_in: float | None = None  # negative once it is due


class Snapshot(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1  # The first form had no such field.
    host: str
    pid: int
    identity: tuple[int, int]  # its pid and start ticks
    service: bool  # False for a supervisor that a command started
    started_at: str
    at: float  # when this was made, on `uptime`'s clock
    time: float  # the same, in epoch seconds
    db_clock: float
    grace: float
    heartbeat: float = 5.0
    jobs: list[JobSnapshot]
    live: list[RunProgress]
    caps: dict[str, CapUse]
    orphans: int
    held_back: str | None  # why the host keeps work from starting
    stuck: list[str]  # each of these makes it stalled
    faults: list[str] = []  # each of these makes it degraded
    notes: list[str]
    totals: list[tuple[str, str, int]]  # runs ended here, by job and status
    hosts: list[tuple["Snapshot", float]]  # other supervisors' snapshots, with their ages
    # Its faults and stuck processes are in `faults` and `stuck` too, where any release finds them.
    cluster: ClusterReport | None = None


def read_snapshot(text: str | bytes) -> Snapshot | None:
    """Parse a snapshot. None if this release cannot read it."""
    try:
        return from_json(text, Snapshot)
    except ValueError:
        return None
