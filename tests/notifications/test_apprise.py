"""Slack, Discord, Telegram, mail and ntfy, each against a mock, and the commands that try them."""

import html
import json

import pytest

from tests.helpers import free_port, wait_until
from tests.scrapers.sites import Reply, redirect
from tests.service.test_serve import command

SLACK = "https://hooks.slack.com/services/T000AAAA1/B000BBBB2/slackS3cret0000000000000"
DISCORD = "https://discord.com/api/webhooks/123456789012/discordS3cret00000000000"
TELEGRAM = "https://api.telegram.org/bot123456789:telegramS3cret0000/sendMessage"
NTFY = "https://ntfy.example/"
ADDRESSES = [
    SLACK,
    DISCORD,
    "tgram://123456789:telegramS3cret0000/4242",
    "ntfys://ntfy.example/S3cret",
]
ACCEPTED = {SLACK: "ok", DISCORD: Reply(status=204), TELEGRAM: {"ok": True}, NTFY: {"id": "1"}}

HOSTILE = "@everyone <!channel> <a href='x'>b</a> [c](https://evil.example) *d* & e"
DEFANGED = "(at)everyone ‹!channel› ‹a href='x'›b‹∕a› (c)(https[:]//evil[.]example) ∗d∗ & e"
JOB_KIND = f"""
from supervisor import Job, JobSettings, RunStatus, Verdict

class Quoting(Job):
    settings_type = JobSettings
    async def run(self, run):
        return Verdict(RunStatus.FAILED, {HOSTILE!r})
"""
RECORD_IMPORTERS = """
import os, sys

def record(event, args):
    if event == "import" and args[0] == "apprise":
        with open(os.path.join(os.path.dirname(__file__), "importers"), "a") as file:
            print(os.getpid(), file=file)

sys.addaudithook(record)
"""


def configure(project, addresses, rest=""):
    project.env["ALERTS"] = " ".join(addresses)
    project.configure(f'[notify]\napprise_env = "ALERTS"\ntimeout = "60s"\n{rest}')


def test_each_service_gets_the_reason_as_plain_text(project, far, smtp):
    far.routes = ACCEPTED
    project.plug_in(entry="quoting = quoting:Quoting")
    project.write("site/quoting.py", JOB_KIND)
    project.write("site/sitecustomize.py", RECORD_IMPORTERS)
    configure(
        project, [*ADDRESSES, f"{smtp.url}&to=ops@acme.example"], '[jobs.a]\nkind = "quoting"'
    )
    service = project.serve()
    assert project.json("run", "a")["reason"] == HOSTILE
    wait_until(lambda: project.log().count("sent the failure") == 5, 120)

    sent = {seen.url: seen.json for seen in far.seen}
    body = f"Reason: {DEFANGED}\nDetails: stepclock show 1"
    title = sent[NTFY]["title"]
    assert title.endswith(": failure of job a (run 1: failed)")
    assert sent[NTFY] == {"topic": "S3cret", "title": title, "message": body}
    assert sent[DISCORD]["content"] == f"{title}\r\n{body}"
    [attachment] = sent[SLACK]["attachments"]
    assert (attachment["text"], sent[SLACK]["mrkdwn"]) == (body.replace("&", "&amp;"), False)
    assert (sent[TELEGRAM]["chat_id"], sent[TELEGRAM]["parse_mode"]) == (4242, "HTML")
    assert html.unescape(sent[TELEGRAM]["text"]).split() == f"<b>{title}</b> {body}".split()
    [mail] = smtp.mails
    assert (mail["Subject"], mail.get_content_type()) == (title, "text/plain")
    assert mail.get_content().splitlines() == body.splitlines()
    importers = (project.path / "site/importers").read_text().split()
    assert importers and str(service.pid) not in importers


def test_a_failed_delivery_shows_in_status_and_no_token_shows_anywhere(project, far):
    far.routes[TELEGRAM] = Reply({"description": "no bot 123456789:telegramS3cret0000"}, 401)
    configure(project, ADDRESSES[2:3], command("a", 'echo "$ALERTS" telegramS3cret0000; false'))
    project.serve()
    project.cli("run", "a")
    [fault] = wait_until(lambda: project.snapshot()["faults"], 120)
    assert "was not delivered to tgram ($ALERTS)" in fault and "no bot ***:***, error=401" in fault
    shown = project.cli("status").stdout + project.cli("show", 1).stdout
    assert "degraded" in shown and fault in shown
    assert "S3cret" not in shown + project.log()


def test_the_test_command_tells_each_channels_fate_and_sends_no_ping(project, far, smtp):
    far.routes = {**ACCEPTED, "/hook": "fine", NTFY: redirect("/home", 301), f"{NTFY}home": "hi"}
    addresses = [SLACK, ADDRESSES[3], f"{smtp.url}&to=nobody@acme.example"]
    addresses.append(f"ntfy://127.0.0.1:{free_port()}/S3cret")
    configure(project, addresses, f'webhook = "{far.url}/hook"\nping = "{far.url}/ping"')
    result = project.cli("notify", "test")
    assert result.returncode == 1
    hook, slack, moved, mail, dead, ping = result.stdout.splitlines()
    assert (hook, slack) == ("the webhook: delivered", "https ($ALERTS, address 1): delivered")
    assert "NOT delivered" in moved and "301" in moved
    assert "NOT delivered" in mail and "no such user" in mail
    assert "NOT delivered" in dead and "Connection refused" in dead
    assert ping.startswith("the ping: not tested")
    assert "S3cret" not in result.stdout + result.stderr
    assert far.asked("/ping") == []
    assert far.asked("/hook")[0].json["event"] == "test"


def test_the_test_command_exits_0_only_if_something_was_delivered(project, far):
    far.routes["/hook"] = "fine"
    project.configure(f'[notify]\nwebhook = "{far.url}/hook"')
    result = project.cli("notify", "test", "--json")
    delivered = [{"channel": "the webhook", "delivered": True, "reason": None}]
    assert (result.returncode, json.loads(result.stdout)) == (0, delivered)
    project.configure(f'[notify]\nping = "{far.url}/ping"')
    result = project.cli("notify", "test")
    assert (result.returncode, "no channel to test" in result.stderr) == (1, True)


def test_a_service_that_hangs_is_killed_at_the_clock(project, far):
    far.routes[NTFY] = far.drip
    project.configure(f'[notify]\napprise = "{ADDRESSES[3]}"\ntimeout = "1s"')
    assert 'step "apprise" timed out after 1000 ms' in project.cli("notify", "test").stdout
    assert project.leftovers() == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('apprise = ["slack://S3cret"]', "slack (notify.apprise): Apprise does not accept"),
        ('apprise = "S3cret"', "Apprise (notify.apprise): Apprise does not accept"),
        ('apprise = "mailto://acme.example?from=a@acme.example&to=S3cret"', "invalid To email"),
        ('apprise_env = "slack://S3cret/b/c"', "takes a variable's name"),
    ],
)
@pytest.mark.slow
def test_check_names_a_bad_address_without_showing_it(project, far, keys, message):
    project.configure(f"[notify]\n{keys}")
    result = project.cli("check")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert "S3cret" not in result.stdout + result.stderr
    assert far.connections == 0


def test_a_bad_variable_is_a_warning_in_check_and_a_failure_in_doctor(project, far):
    project.env["HOOK"] = "S3cret"
    configure(project, [SLACK, "slack://S3cret"], 'webhook_env = "HOOK"\nping_env = "NOT_SET"')
    assert project.json("check")["notify"]["warnings"] == [
        "nothing can be sent to the webhook: its address is not a valid http:// or https:// URL",
        "nothing can be sent to slack ($ALERTS, address 2): Apprise does not accept its address",
        "nothing can be sent to the ping: $NOT_SET is not set",
    ]
    result = project.cli("doctor")
    assert result.returncode == 1
    assert "Apprise does not accept its address" in result.stdout
    assert "S3cret" not in result.stdout + result.stderr
    assert far.connections == 0


def test_the_missing_extra_is_named(project, far):
    project.write("sitecustomize.py", "import sys; sys.modules['apprise'] = None")
    project.env["PYTHONPATH"] = str(project.path)
    project.configure(f'[notify]\napprise = "{SLACK}"')
    assert "pip install 'stepclock[notify]'" in project.cli("check").stderr
    assert "pip install 'stepclock[notify]'" in project.cli("doctor").stdout
