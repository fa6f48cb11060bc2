"""Judges a supervisor's health from its snapshot. Health is progress, not a live pid."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from supervisor.clocks.durations import roughly
from supervisor.outcomes import RunStatus
from supervisor.records import RunSummary
from supervisor.service.monitoring.snapshot import Snapshot
from supervisor.success import work_done

LOOP_LIMIT = 15.0
OVERDUE_AFTER = 60.0
MOST_RUNS_OWED = 10
# From an item's deadline to its outcome: the kill, the keeper's report, and the job's own code.
LATE_AFTER = 10.0


class HealthLevel(StrEnum):
    HEALTHY = "healthy"
    DEGRADED = "degraded"
    STALLED = "stalled"
    DOWN = "down"
    UNKNOWN = "unknown"

    @property
    def exit_status(self) -> int:
        return {"healthy": 0, "degraded": 1, "stalled": 2, "down": 2, "unknown": 3}[self]


class Health(NamedTuple):
    verdict: HealthLevel
    reasons: list[str]


class VitalSigns(NamedTuple):
    """What is known of a supervisor beside its snapshot."""

    since_tick: float  # seconds since its loop turned
    since_write: float  # and since its database writes were getting through
    database_trouble: str | None = None
    disk_trouble: str | None = None


def judge_health(snapshot: Snapshot, signs: VitalSigns) -> Health:
    if signs.since_tick > LOOP_LIMIT:
        silent = f"the loop has not turned for {roughly(signs.since_tick)}"
        return Health(HealthLevel.STALLED, [silent])
    stalls, faults = list(_stalls(snapshot, signs)), list(_faults(snapshot, signs))
    if stalls:
        return Health(HealthLevel.STALLED, stalls + faults)
    return Health(HealthLevel.DEGRADED if faults else HealthLevel.HEALTHY, faults)


def _stalls(snapshot: Snapshot, signs: VitalSigns) -> Iterator[str]:
    if signs.since_write > snapshot.db_clock:
        why = f": {signs.database_trouble}" if signs.database_trouble else ""
        yield f"the database has kept a write waiting for {roughly(signs.since_write)}{why}"
    yield from snapshot.stuck
    # Clocks are read as of the snapshot, since the work may have ended after it was made.
    margin = LATE_AFTER + snapshot.grace
    for run in snapshot.live:
        name = f'run {run.id} of "{run.job}"'
        if (late := -(run.seconds_left or 0)) > 2 * margin:
            yield f"{name} is {roughly(late)} past its clock"
        for item in run.items:
            if (late := -item.seconds_left) > margin:
                where = f'"{item.name}" in step "{item.step}"'
                yield f"{name}: {where} is {roughly(late)} past its clock"


def _faults(snapshot: Snapshot, signs: VitalSigns) -> Iterator[str]:
    if signs.disk_trouble:
        yield signs.disk_trouble
    if snapshot.held_back:
        yield f"the host is holding work back: {snapshot.held_back}"
    for job in snapshot.jobs:
        if (run := job.judged) and run.is_failure:
            yield f'"{job.name}" {_describe_failure(run)} in run {run.id}: {run.reason}'
        # One interruption is a restart. More, with no finished run between them, is a crash loop.
        if job.interruptions > 1:
            yield f'"{job.name}" has been interrupted {job.interruptions} times in a row'
        if job.due_in is not None and -job.due_in > OVERDUE_AFTER:
            yield f'"{job.name}" is overdue by {roughly(-job.due_in)}'
        if job.runs_owed > MOST_RUNS_OWED and not job.paused:
            yield (
                f'"{job.name}" is {job.runs_owed} runs behind what it runs after; '
                f"one `stepclock run {job.name}` stands for them all"
            )
    yield from snapshot.faults
    if signs.database_trouble and snapshot.heartbeat < signs.since_write <= snapshot.db_clock:
        yield f"the database is taking no writes: {signs.database_trouble}"


def _describe_failure(run: RunSummary) -> str:
    if run.status in (RunStatus.FAILED, RunStatus.TIMED_OUT):
        return run.status.replace("_", " ")
    return "got too little done" if work_done(run.counts).worked else "got nothing done"
