"""Digests of real runs, to mocks of five services."""

import html
import sqlite3
from contextlib import closing

from tests.helpers import wait_until
from tests.notifications.conftest import far, smtp  # noqa: F401
from tests.notifications.test_apprise import ACCEPTED, ADDRESSES, DISCORD, NTFY, SLACK, TELEGRAM
from tests.scrapers.sites import Reply

BOARD = "https://api.lever.co/v0/postings/acme"
HOSTILE = "Backend @everyone <!channel> [c](https://evil.example) *d* _e_"
DEFANGED = "Backend (at)everyone ‹!channel› (c)(https[:]//evil[.]example) ∗d∗ ＿e＿"
CONFIG = """
[notify]
timeout = "60s"
[jobs.jobs]
kind = "scrape"
catalog = "companies.csv"
notify_env = "NEWS"
keep.titles = ["backend"]
"""


# Retries go by a digest's age, so a busy host could pass them all during the first try.
MORE_RETRIES = """
import sys

if sys.argv[1:2] == ["run"]:
    from supervisor.service.notifications import outbox

    outbox.QUICK_RETRIES = tuple(range(1, 100))
"""


def board(titles):
    return [
        {"id": f"id{n}", "text": title, "hostedUrl": f"https://jobs.lever.co/acme/@id{n}"}
        for n, title in enumerate(titles)
    ]


def test_each_service_gets_the_news_once_and_as_text(project, far, smtp):  # noqa: F811
    def run(titles):
        """The body of each message that the run sent, by service."""
        far.routes[BOARD] = board(titles)
        far.seen.clear()
        assert project.json("run", "jobs")["status"] == "succeeded"
        sent = {
            "slack": [seen.json["attachments"][0]["text"] for seen in far.asked(SLACK)],
            "discord": [seen.json["content"] for seen in far.asked(DISCORD)],
            "telegram": [html.unescape(seen.json["text"]) for seen in far.asked(TELEGRAM)],
            "ntfy": [seen.json["message"] for seen in far.asked(NTFY)],
            "mail": [mail.get_content() for mail in smtp.mails],
        }
        smtp.mails.clear()
        return {name: [" ".join(t.split()) for t in texts] for name, texts in sent.items() if texts}

    far.routes = ACCEPTED | {TELEGRAM: Reply({"description": "no telegramS3cret0000"}, 401)}
    project.env["NEWS"] = " ".join([*ADDRESSES, f"{smtp.url}&to=me@acme.example"])
    project.write("companies.csv", "name,url\nAcme,https://jobs.lever.co/acme\n")
    project.configure(CONFIG)
    service = project.serve()

    titles = ["Backend One", "Backend Two", "Cook"]
    first = run(titles)
    assert 1 <= len(first.pop("telegram")) <= 3 and len(first) == 4  # A slow try uses up retries.
    for [text] in first.values():
        assert "First read of Acme: 2 wanted" in text and "Backend" not in text
    [fault] = wait_until(lambda: project.snapshot()["faults"])
    assert "news of job jobs" in fault and "not delivered to tgram ($NEWS, address 3)" in fault

    service.terminate()
    service.wait(60)
    assert project.json("status")["notes"] == [f"when it last ran, {fault}"]

    project.serve()
    far.routes |= ACCEPTED
    titles += [HOSTILE, "Baker", *(f"Backend Developer {n}" for n in range(90))]
    second = run(titles)
    assert len(second) == 5
    for name, [text] in second.items():
        assert f"New: {DEFANGED}, Acme https://jobs.lever.co/acme/%40id3 New" in text
        assert "@" not in text and "Baker" not in text
        assert ("Developer 89" in text) == (name in ("slack", "mail")) == (" more " not in text)
    assert len(far.asked(DISCORD)[0].json["content"]) <= 2000
    assert "91 new, 2 in the first read of 1 company" in second["telegram"][0]
    assert "first read" not in second["discord"][0]

    assert run([*titles, "Chef"]) == {}

    # As after two runs that timed out: the news goes out before any company is read.
    with closing(sqlite3.connect(project.path / "state/stepclock.db", timeout=30)) as db, db:
        db.execute("UPDATE posting_feeds SET unreported = 2")
        db.execute("UPDATE posting_digests SET cursor = 0 WHERE channel LIKE 'ntfy%'")
    assert list(run([*titles, "Chef"])) == ["ntfy"] and far.seen[0].url == NTFY
    stored = b"".join(path.read_bytes() for path in project.path.glob("state/stepclock.db*"))
    assert "S3cret" not in project.log() and b"S3cret" not in stored


def test_a_digest_that_fails_is_tried_again_within_its_run(project, far):  # noqa: F811
    answers = [Reply(status=500), ACCEPTED[SLACK]]
    far.routes = {BOARD: board(["Backend One"]), SLACK: lambda request: answers.pop(0)}
    project.write("sitecustomize.py", MORE_RETRIES)
    project.env |= {"NEWS": SLACK, "PYTHONPATH": str(project.path)}
    project.write("companies.csv", "name,url\nAcme,https://jobs.lever.co/acme\n")
    project.configure(CONFIG)
    assert project.json("run", "jobs")["status"] == "succeeded"
    refused, accepted = (seen.json["attachments"][0]["text"] for seen in far.asked(SLACK))
    assert refused == accepted and "First read of Acme: 1 wanted" in accepted
    assert "trying again" in project.log() and "waits for the next run" not in project.log()


def test_check_refuses_a_bad_address_without_showing_it(project):
    project.write("companies.csv", "name,url\nAcme,https://jobs.lever.co/acme\n")
    project.configure(CONFIG.replace('notify_env = "NEWS"', 'notify = "slack://S3cret"'))
    result = project.cli("check")
    assert "slack (jobs.jobs.notify): Apprise does not accept" in result.stderr
    assert "S3cret" not in result.stdout + result.stderr
