import pytest

from supervisor.outcomes import is_success
from supervisor.service.monitoring.health import Signs, judge
from supervisor.service.notifications.notifier import event_for

FRESH = Signs(turned=1, wrote=1, age=1)


def run(status, **counts):
    flags = {"success": is_success(status, counts), "redo": False}
    return {"id": 3, "status": status, "counts": counts, "reason": "why", **flags}


def snapshot(last=None, due_in=None, left=50, interruptions=0, **more):
    item = {"name": "Acme", "step": "render", "seconds_left": left}
    return {
        "db_clock": 30,
        "grace": 0.25,
        "stuck": [],
        "held_back": None,
        "jobs": [{"name": "a", "judged": last, "due_in": due_in, "interruptions": interruptions}],
        "live": [{"id": 4, "job": "a", "seconds_left": None, "items": [item]}],
        **more,
    }


@pytest.mark.parametrize(
    ("seen", "signs", "verdict", "words"),
    [
        (snapshot(run("succeeded", ok=1), due_in=-5, left=-1), FRESH, "healthy", ""),
        (snapshot(run("partial", ok=97, timed_out=1)), FRESH, "healthy", ""),
        (snapshot(interruptions=1), FRESH, "healthy", ""),
        (snapshot(interruptions=2), FRESH, "degraded", "interrupted 2 times"),
        (snapshot(run("partial", failed=98)), FRESH, "degraded", "got nothing done"),
        (snapshot(run("failed")), FRESH, "degraded", '"a" failed in run 3'),
        (snapshot(run("timed_out")), FRESH, "degraded", "timed out"),
        (snapshot(due_in=-600), FRESH, "degraded", "overdue by 10m"),
        (snapshot(held_back="no threads"), FRESH, "degraded", "no threads"),
        (snapshot(), FRESH._replace(disk_trouble="full"), "degraded", "full"),
        (snapshot(), FRESH._replace(turned=14), "healthy", ""),
        (snapshot(), FRESH._replace(turned=16), "stalled", "has not turned"),
        (snapshot(), FRESH._replace(wrote=31), "stalled", "write waiting for 31s"),
        (snapshot(left=-20), FRESH, "stalled", '"Acme" in step "render"'),
    ],
)
def test_the_verdict(seen, signs, verdict, words):
    health = judge(seen, signs)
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
