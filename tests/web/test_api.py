"""The API, on a real service. `Panel.api` holds every answer to the OpenAPI description."""

import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openapi_spec_validator
import psutil
import pytest

from tests.helpers import wait_until
from tests.postgres import Relay
from tests.store.history import past_the_guards, rows
from tests.web.panel import READ_TOKEN, TOKEN, Panel
from tests.web.world import CALLS, HUNG, lay_out


def test_each_route_answers_as_the_commands_do(any_project):
    project = any_project
    lay_out(project)
    project.serve()
    panel = Panel(project)
    openapi_spec_validator.validate(panel.description)

    first = panel.run_to_end("work")
    assert first == project.json("show", 1) | {"next": None}
    assert first["counts"] == {"ok": 3, "failed": 2, "timed_out": 1}
    assert panel.all_of("/runs/1") == first["items"]
    redo = panel.run_to_end("work", failed=True)
    assert {item["name"] for item in redo["items"]} == {HUNG, "twin one", "twin two"}
    assert panel.run_to_end("work", only=["fine"])["counts"] == {"ok": 1}
    panel.run_to_end("echo", params={"word": "hello"})
    assert "said hello" in project.log()
    assert panel.all_of("/jobs/work/names") == [{"name": name} for name in sorted(CALLS)]

    assert panel.api("POST", "/jobs/long/runs", 202) == {"id": 5}
    project.ready()
    wait_until(lambda: [run for run in panel.api("GET", "/status")["live"] if run["items"]])
    assert "as run 5" in panel.api("POST", "/jobs/long/runs", 409)["error"]
    cancelled = panel.api("POST", "/runs/5/cancel")
    assert (cancelled["status"], cancelled["reason"]) == ("cancelled", "cancelled by the web panel")
    assert panel.api("POST", "/runs/5/cancel", 409)["cause"] == "conflict"
    assert panel.all_of("/runs") == project.json("runs")
    assert [run["id"] for run in panel.all_of("/runs?job=work")] == [3, 2, 1]

    assert panel.api("POST", "/jobs/echo/pause") == {"job": "echo", "paused": True}
    status, printed = panel.api("GET", "/status"), project.json("status")
    assert (status.keys(), status["jobs"]) == (printed.keys(), printed["jobs"])
    assert [job["name"] for job in status["jobs"] if job["paused"]] == ["echo"]
    panel.api("POST", "/jobs/echo/resume")
    assert not any(job["paused"] for job in panel.api("GET", "/status")["jobs"])

    huge = 2**63
    for method, path, body, status, said in [
        ("GET", "/runs/99", None, 404, "there is no run 99"),
        ("POST", "/runs/99/cancel", None, 404, "there is no run 99"),
        ("GET", "/runs/x", None, 400, "run: "),
        ("GET", f"/runs/{huge}", None, 400, "run: "),
        ("GET", f"/runs?after={huge}", None, 400, "no cursor"),
        ("GET", "/runs?after=é", None, 400, "no cursor"),
        ("GET", "/jobs/work/names?after=Ilx1MDAwMCI", None, 400, "no cursor"),
        ("GET", "/runs?limit=1001", None, 400, "1000"),
        ("GET", "/runs?job=a%00", None, 400, "NUL"),
        ("GET", "/runs?job=wrok", None, 404, 'did you mean "work"'),
        ("GET", "/jobs/echo/names", None, 404, "only a calls job"),
        ("POST", "/jobs/wrok/runs", None, 404, 'did you mean "work"'),
        ("POST", "/jobs/work/runs", {"onyl": ["a"]}, 400, "onyl"),
        ("POST", "/jobs/work/runs", {"only": []}, 400, "at least one"),
        ("POST", "/jobs/work/runs", {"failed": "no"}, 400, "failed"),
        ("POST", "/jobs/work/runs", {"params": {"a b": "c"}}, 400, '"a b"'),
        ("POST", "/jobs/echo/runs", {"failed": True}, 400, "has no --failed"),
        ("POST", "/jobs/work/runs", {"only": ["x" * 70_000]}, 413, "64 KiB"),
    ]:
        assert said in panel.api(method, path, status, json=body)["error"], path
    assert panel.api("GET", f"/runs/1?after={huge - 1}")["items"] == []
    assert "JSON" in panel.api("POST", "/jobs/work/runs", 400, data="failed=1")["error"]
    panel.api("POST", "/jobs/work/runs", 413, data=(b"x" * 1024 for _ in range(65)))
    assert panel.request("GET", "/api/v1/nothing").json()["cause"] == "not_found"
    assert panel.request("GET", "/api/v1/jobs/work/pause").json()["cause"] == "wrong_method"

    for template, operations in panel.description["paths"].items():
        path = template.removeprefix("/api/v1").replace("{job}", "work").replace("{run}", "1")
        for method in map(str.upper, operations):
            for token in (None, TOKEN[:-1], TOKEN + "x"):
                assert panel.api(method, path, 401, token=token)["cause"] == "unauthorized"
            if method != "GET":
                assert panel.api(method, path, 403, token=READ_TOKEN)["cause"] == "read_only"
    assert len(panel.api("GET", "/runs", token=READ_TOKEN)["items"]) == 5

    panel.process.terminate()
    assert panel.process.wait(30) == 0
    assert project.stderr(panel.process) == ""
    assert TOKEN not in panel.process.stdout.read() + project.log()


def test_with_its_database_away_a_supervisor_says_soon_what_it_did(project):
    lay_out(project, 'clocks.db = "10m"\nclocks.hold = "1h"\n')
    project.serve()
    panel = Panel(project)
    panel.api("POST", "/jobs/long/runs", 202)
    project.ready()
    child = int((project.path / "ready").read_text())
    wait_until(lambda: panel.api("GET", "/status")["live"])

    requests = {"/jobs/echo/runs": 503, "/jobs/echo/pause": 503, "/runs/1/cancel": 504}
    with past_the_guards(project) as database, ThreadPoolExecutor() as threads:
        database.execute("BEGIN IMMEDIATE")
        *refused, cancelled = threads.map(partial(panel.api, "POST"), requests, requests.values())
        assert not psutil.pid_exists(child)
    assert [refusal["cause"] for refusal in refused] == ["database", "database"]
    assert (cancelled["cause"], cancelled["error"][:17]) == ("unconfirmed", "run 1 has stopped")

    assert panel.ended(1)["status"] == "cancelled"
    panel.api("POST", "/jobs/long/resume")  # It waits for every write before it.
    assert rows(project, "SELECT id FROM runs") == [(1,)]
    assert not any(job["paused"] for job in panel.api("GET", "/status")["jobs"])


def test_with_no_supervisor_it_becomes_none_and_migrates_nothing(project):
    lay_out(project)
    panel = Panel(project)
    assert panel.api("GET", "/status")["verdict"] == "down"
    assert panel.api("GET", "/runs") == {"items": [], "next": None}
    for path in ("/jobs/echo/runs", "/jobs/echo/pause"):
        refusal = panel.api("POST", path, 503)
        assert (refusal["cause"], refusal["error"][:24]) == (
            "supervisor",
            "no supervisor is running",
        )
    assert not (project.path / "state").exists()

    project.cli("run", "echo")
    with past_the_guards(project) as database:
        database.execute("UPDATE stepclock_version_supervisor SET version_num = '0003'")
    assert "restart `stepclock serve`" in panel.api("GET", "/runs", 503)["error"]
    assert "restart `stepclock serve`" in panel.request("GET", "/").text
    assert rows(project, "SELECT * FROM stepclock_version_supervisor") == [("0003",)]

    project.configure('[jobs.new]\nkind = "command"\ncommand = ["true"]')
    assert [job["name"] for job in panel.api("GET", "/status")["jobs"]] == ["new"]
    project.configure("[jobs")
    assert [job["name"] for job in panel.api("GET", "/status")["jobs"]] == ["new"]
    assert "The configuration has an error" in panel.request("GET", "/").text


@pytest.mark.slow
def test_a_panel_on_another_host_asks_through_postgresql(project, postgres, request):
    project.database = postgres.new_database()
    lay_out(project, 'clocks.db = "4s"\n')
    text = (project.path / "stepclock.toml").read_text()
    relay = Relay(project.database)
    request.addfinalizer(relay.close)
    project.write("other.toml", f'state_dir = "other"\n{text.replace(project.database, relay.url)}')
    service = project.serve()
    panel = Panel(project, "-c", "other.toml")
    wait_until(lambda: panel.api("GET", "/status")["verdict"] == "healthy")

    assert panel.api("POST", "/jobs/long/runs", 202) == {"id": 1}
    panel.api("POST", "/jobs/long/runs", 409)
    assert panel.api("POST", "/runs/1/cancel")["status"] == "cancelled"
    panel.api("POST", "/jobs/echo/pause")
    assert [job["name"] for job in panel.api("GET", "/status")["jobs"] if job["paused"]] == ["echo"]

    service.send_signal(signal.SIGSTOP)
    assert "nothing was done" in panel.api("POST", "/jobs/long/runs", 503)["error"]
    with past_the_guards(project) as database:  # As if a panel had died while it waited.
        database.execute(
            "INSERT INTO remote_requests (request, expires_at, taken) VALUES "
            """('{"command": "start", "job": "long"}', now() - interval '1 second', false), """
            "('long over', now() - interval '1 hour', true)"
        )
    service.send_signal(signal.SIGCONT)
    panel.api("POST", "/jobs/echo/resume")
    assert rows(project, "SELECT id FROM runs") == [(1,)]
    assert rows(project, "SELECT 1 FROM remote_requests WHERE request = 'long over'") == []

    relay.silent = True
    assert panel.api("GET", "/status")["verdict"] == "unknown"
    assert "no answer" in panel.request("GET", "/").text
    relay.silent = False
    relay.cut()
    wait_until(lambda: panel.api("GET", "/status")["verdict"] == "healthy")
    assert len(panel.api("GET", "/runs")["items"]) == 1

    service.terminate()
    service.wait(30)
    assert "no supervisor is running" in panel.api("POST", "/jobs/long/runs", 503)["error"]
    assert not (project.path / "other").exists()


@pytest.mark.slow
def test_a_write_that_stalls_once_begun_is_never_reported_as_not_done(project, postgres):
    project.database = postgres.new_database()
    lay_out(project, 'clocks.db = "10m"\nclocks.hold = "1h"\n')
    project.serve()
    panel = Panel(project)
    with past_the_guards(project) as database:
        database.execute(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN PERFORM pg_advisory_xact_lock(17); RETURN NULL; END'"
        )
        for table in ("runs", "job_schedules"):
            database.execute(
                f"CREATE TRIGGER stall BEFORE INSERT ON {table} EXECUTE FUNCTION stall()"
            )
    for path, stored in (
        ("/jobs/echo/pause", "SELECT job FROM job_schedules WHERE paused AND job = 'echo'"),
        ("/jobs/long/runs", "SELECT id FROM runs"),
    ):
        with past_the_guards(project) as database:
            database.execute("SELECT pg_advisory_xact_lock(17)")
            assert "may yet" in panel.api("POST", path, 504)["error"]
        wait_until(lambda stored=stored: rows(project, stored))
    assert panel.ended(1)["status"] == "cancelled"
    assert not (project.path / "ready").exists()
