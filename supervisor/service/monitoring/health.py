"""The verdict on a supervisor. Health is progress, not a live pid."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from supervisor.clocks.durations import roughly
from supervisor.outcomes import is_failure

EXIT_STATUS = {"healthy": 0, "degraded": 1, "stalled": 2, "down": 2, "unknown": 3}
LOOP_LIMIT = 15.0
OVERDUE_AFTER = 60.0
# From a deadline to its report: the kill, the keeper's word, and a job's own tidying up.
CEILING_MARGIN = 10.0
Snapshot = Mapping[str, Any]


class Health(NamedTuple):
    verdict: str
    reasons: list[str]


class Signs(NamedTuple):
    """Seconds since the loop turned, the database took a write, and the snapshot was made."""

    turned: float
    wrote: float
    age: float
    database_trouble: str | None = None
    disk_trouble: str | None = None


def judge(snapshot: Snapshot, signs: Signs) -> Health:
    if signs.turned > LOOP_LIMIT:
        return Health("stalled", [f"the loop has not turned for {roughly(signs.turned)}"])
    stalls = list(_stalls(snapshot, signs))
    faults = list(_faults(snapshot, signs))
    return Health("stalled" if stalls else "degraded" if faults else "healthy", stalls + faults)


def _stalls(snapshot: Snapshot, signs: Signs) -> Iterator[str]:
    if signs.wrote > snapshot["db_clock"]:
        why = f": {signs.database_trouble}" if signs.database_trouble else ""
        yield f"the database has kept a write waiting for {roughly(signs.wrote)}{why}"
    yield from snapshot["stuck"]
    # Judged as of the snapshot: an old one says nothing of what has ended since.
    margin = CEILING_MARGIN + snapshot["grace"]
    for run in snapshot["live"]:
        name = f'run {run["id"]} of "{run["job"]}"'
        if (late := -(run["seconds_left"] or 0)) > 2 * margin:
            yield f"{name} is {roughly(late)} past its clock"
        for item in run["items"]:
            if (late := -item["seconds_left"]) > margin:
                where = f'"{item["name"]}" in step "{item["step"]}"'
                yield f"{name}: {where} is {roughly(late)} past its clock"


def _faults(snapshot: Snapshot, signs: Signs) -> Iterator[str]:
    if signs.disk_trouble:
        yield signs.disk_trouble
    if snapshot["held_back"]:
        yield f"the host is holding work back: {snapshot['held_back']}"
    for job in snapshot["jobs"]:
        if (last := job["judged"]) and is_failure(last):
            how = last["status"].replace("partial", "got nothing done").replace("_", " ")
            yield f'"{job["name"]}" {how} in run {last["id"]}: {last["reason"]}'
        # One is a restart. More, with no run seen through in between, is a crash loop.
        if job["interruptions"] > 1:
            yield f'"{job["name"]}" has been interrupted {job["interruptions"]} times in a row'
        if job["due_in"] is not None and -job["due_in"] > OVERDUE_AFTER:
            yield f'"{job["name"]}" is overdue by {roughly(-job["due_in"])}'
