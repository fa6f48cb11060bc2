import msgspec
import pytest

from supervisor.records import ItemProgress, RunProgress, RunSummary
from supervisor.service.monitoring.health import VitalSigns, judge_health
from supervisor.service.monitoring.snapshot import JobSnapshot, Snapshot
from supervisor.service.notifications.notifier import event_for

FRESH = VitalSigns(since_tick=1, since_write=1)


def blank(kind, **fields):
    """A record whose other required fields are None."""
    required = (field.name for field in msgspec.structs.fields(kind) if field.required)
    return kind(**dict.fromkeys(required) | fields)


def run(status, success=None, **counts):
    success = status == "succeeded" if success is None else success
    return blank(RunSummary, id=3, status=status, counts=counts, reason="why", success=success)


def snapshot(last=None, due_in=None, left=50, interruptions=0, **more):
    item = blank(ItemProgress, name="Acme", step="render", seconds_left=left)
    job = blank(JobSnapshot, name="a", judged=last, due_in=due_in, interruptions=interruptions)
    live = [blank(RunProgress, id=4, job="a", items=[item])]
    clocks = {"db_clock": 30, "grace": 0.25, "heartbeat": 5}
    return blank(Snapshot, **{"stuck": [], "faults": [], **clocks, **more}, jobs=[job], live=live)


@pytest.mark.parametrize(
    ("seen", "signs", "verdict", "words"),
    [
        (snapshot(run("succeeded", ok=1), due_in=-5, left=-1), FRESH, "healthy", ""),
        (snapshot(run("partial", True, ok=97, timed_out=1)), FRESH, "healthy", ""),
        (snapshot(interruptions=1), FRESH, "healthy", ""),
        (snapshot(interruptions=2), FRESH, "degraded", "interrupted 2 times"),
        (snapshot(run("partial", failed=98)), FRESH, "degraded", "got nothing done"),
        (snapshot(run("partial", ok=1, failed=19)), FRESH, "degraded", "got too little done"),
        (snapshot(run("succeeded", False, ok=1, failed=19)), FRESH, "degraded", "too little"),
        (snapshot(faults=["damaged"]), FRESH, "degraded", "damaged"),
        (snapshot(), VitalSigns(1, 6, "it has gone"), "degraded", "no writes: it has gone"),
        (snapshot(), VitalSigns(1, 2, "locked"), "healthy", ""),
        (snapshot(run("failed")), FRESH, "degraded", '"a" failed in run 3'),
        (snapshot(run("timed_out")), FRESH, "degraded", "timed out"),
        (snapshot(due_in=-600), FRESH, "degraded", "overdue by 10m"),
        (snapshot(held_back="no threads"), FRESH, "degraded", "no threads"),
        (snapshot(), FRESH._replace(disk_trouble="full"), "degraded", "full"),
        (snapshot(), FRESH._replace(since_tick=14), "healthy", ""),
        (snapshot(), FRESH._replace(since_tick=16), "stalled", "has not turned"),
        (snapshot(), FRESH._replace(since_write=31), "stalled", "write waiting for 31s"),
        (snapshot(left=-20), FRESH, "stalled", '"Acme" in step "render"'),
    ],
)
def test_the_verdict(seen, signs, verdict, words):
    health = judge_health(seen, signs)
    assert health.verdict == verdict
    assert words in " ".join(health.reasons)


@pytest.mark.parametrize(
    ("now", "before", "since_alarm", "event"),
    [
        ("failed", None, 1e9, "failure"),
        ("interrupted", "succeeded", 5, "failure"),
        ("timed_out", "failed", 5, None),
        ("failed", "failed", 3601, "failure"),
        ("succeeded", "failed", 5, "recovery"),
        ("succeeded", "succeeded", 5, None),
        ("cancelled", "failed", 5, None),
    ],
)
def test_what_the_webhook_is_told(now, before, since_alarm, event):
    assert event_for(run(now), before and run(before), since_alarm) == event
