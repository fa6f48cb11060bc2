"""The webhook and the ping, from a real supervisor."""

import json
import signal
import threading

import pytest

from tests.helpers import wait_until
from tests.scrapers.sites import Reply, redirect
from tests.service.test_serve import command

TOKEN = "s3cretT0ken"
HOOK = f"/hook/{TOKEN}"


def configure(project, far, key="webhook", script="test -e mended"):
    project.configure(f'[notify]\n{key} = "{far.url}{HOOK}"\n' + command("a", script))


def events(far):
    return [(seen.json["event"], seen.json["run"]) for seen in far.seen]


def faults(project):
    return project.snapshot()["faults"]


@pytest.mark.parametrize(
    ("key", "reply", "reason"),
    [
        ("webhook", redirect("/moved", 301), "HTTP 301, a redirect that would lose the message"),
        ("webhook", Reply(f"Cannot POST {HOOK}", 404), "HTTP 404: Cannot POST /***/***"),
        ("webhook", Reply({"ok": False}), 'HTTP 200: {"ok": false}'),
        ("ping", Reply("OK (not found)"), "HTTP 200: OK (not found)"),
        ("ping", Reply("OK (rate limited)"), "HTTP 200: OK (rate limited)"),
    ],
)
def test_an_answer_that_is_no_delivery_is_reported_with_its_reason(
    project, far, key, reply, reason
):
    far.routes = {HOOK: reply, "/moved": "fine"}
    configure(project, far, key, "true" if key == "ping" else "false")
    project.cli("run", "a")
    assert f"was not delivered to the {key}: {reason}" in project.log()
    assert "sent the" not in project.log()
    assert TOKEN not in project.log() + json.dumps(project.snapshot())
    assert [seen.url for seen in far.seen] == [HOOK]


def test_a_redirect_that_keeps_the_message_is_followed(project, far):
    far.routes = {HOOK: redirect("/moved", 308), "/moved": "fine"}
    configure(project, far)
    run = project.json("run", "a")
    assert "sent the webhook" in project.log()
    body = far.asked("/moved")[0].json
    assert body.keys() == {"event", "job", "run", "status", "reason", "counts", "host", "text"}
    assert body["reason"] == run["reason"]
    assert "exited with status 1" in body["text"]


def test_a_discord_url_gets_discords_json(project, far):
    url = f"https://discord.com/api/webhooks/123/{TOKEN}"
    far.routes[url] = lambda seen: Reply(status=204 if "content" in seen.json else 400)
    project.configure(f'[notify]\nwebhook = "{url}"\n' + command("a", "false"))
    project.cli("run", "a")
    assert "sent the webhook" in project.log()
    [seen] = far.seen
    assert "failure of job a" in seen.json["content"]
    assert seen.json["allowed_mentions"] == {"parse": []}


def test_alarms_and_recoveries_wait_in_order_behind_a_slow_receiver(project, far):
    released = threading.Event()
    far.routes[HOOK] = lambda seen: released.wait(120) and "fine"
    project.configure(
        f'[notify]\nwebhook = "{far.url}{HOOK}"\ntimeout = "2m"\n' + command("a", "rm mended")
    )
    project.serve()
    for _ in range(2):
        project.cli("run", "a")
        project.write("mended", "")
        project.cli("run", "a")
    released.set()
    wait_until(lambda: len(far.seen) == 4)
    assert events(far) == [("failure", 1), ("recovery", 2), ("failure", 3), ("recovery", 4)]


def test_a_failed_alarm_starts_no_silence_and_shows_until_the_channel_delivers(project, far):
    far.routes[HOOK] = Reply("no", 400)
    configure(project, far)
    project.serve()
    project.cli("run", "a")
    [fault] = wait_until(lambda: faults(project))
    assert fault.endswith("of job a (run 1: failed) was not delivered to the webhook: HTTP 400: no")
    far.routes[HOOK] = "fine"
    project.cli("run", "a")
    wait_until(lambda: not faults(project))
    project.cli("run", "a")  # Now the alarm has arrived, so this one is held back.
    project.write("mended", "")
    project.cli("run", "a")
    wait_until(lambda: len(far.seen) == 3)
    assert events(far) == [("failure", 1), ("failure", 2), ("recovery", 4)]


def test_a_failed_ping_degrades_a_healthy_service_until_a_reload_replaces_it(project, far):
    far.routes[HOOK] = "OK (not found)"
    configure(project, far, "ping", "true")
    service = project.serve()
    project.cli("run", "a")
    wait_until(lambda: faults(project))
    status = project.json("status")
    assert status["verdict"] == "degraded"
    assert "was not delivered to the ping" in " ".join(status["reasons"])
    project.configure(f'[notify]\nping = "{far.url}/other"\n' + command("a", "true"))
    service.send_signal(signal.SIGHUP)
    wait_until(lambda: not faults(project))


def test_an_alarm_outlasts_a_short_outage(project, far):
    far.routes[HOOK] = lambda seen: Reply(status=503 if len(far.seen) == 1 else 200)
    configure(project, far)
    project.serve()
    project.cli("run", "a")
    wait_until(lambda: "sent the webhook" in project.log(), 60)
    assert events(far) == [("failure", 1)] * 2


def test_an_alarm_that_is_left_at_a_stop_is_logged(project, far):
    far.routes[HOOK] = Reply(status=503)
    project.configure(
        f'[notify]\nwebhook = "{far.url}{HOOK}"\ntimeout = "1s"\n' + command("a", "false")
    )
    project.cli("run", "a")
    assert "was not delivered to the webhook: the supervisor stopped" in project.log()


def test_an_alarm_with_no_address_to_go_to_is_a_failed_delivery(project, far):
    project.configure('[notify]\nwebhook_env = "NOT_SET_HERE"\n' + command("a", "false"))
    project.serve()
    assert project.snapshot()["notes"] == [
        "nothing is sent to the webhook: $NOT_SET_HERE is not set"
    ]
    project.cli("run", "a")
    assert wait_until(lambda: faults(project))[0].endswith("$NOT_SET_HERE is not set")
