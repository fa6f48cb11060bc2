"""Metrics, webhooks and logs."""

import gzip
import json
import os
import sqlite3
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers import free_port, wait_until
from tests.service.test_serve import command


def test_failure_recovery_and_success_are_each_told_once(project, monitor):
    project.configure(monitor.config + command("a", "test -e mended"))
    project.serve()
    for _ in range(2):
        project.cli("run", "a")
    project.write("mended", "")
    project.cli("run", "a")
    wait_until(lambda: project.log().count("sent the") == 3)
    events = sorted((path, body and (body["event"], body["run"])) for path, body in monitor.heard)
    assert events == [("/hook", ("failure", 1)), ("/hook", ("recovery", 3)), ("/ping", b"")]


def test_a_redo_that_does_nothing_neither_vouches_for_a_job_nor_condemns_it(project, monitor):
    calls = {"good": ["nothing"], "bad": ["fails_unless", "missing"]}
    project.calls(calls, monitor.config, every="1h")
    for flags in (["--failed"], ["--only", "misspelt"], ["--only", "bad"]):
        project.cli("run", "work", *flags)
    [job] = project.snapshot()["jobs"]
    assert (job["last"]["id"], job["judged"], job["last_success"]) == (3, None, None)
    assert monitor.heard == []
    project.serve()
    assert wait_until(lambda: monitor.heard) == [("/ping", b"")]
    assert project.json("runs")[0]["scheduled"]


def test_a_redo_that_works_clears_a_failure(project):
    project.calls({"site": ["fails_unless", "mended"]})
    project.serve()
    project.cli("run", "work")
    assert project.json("status")["verdict"] == "degraded"
    project.write("mended", "")
    project.cli("run", "work", "--failed")
    assert project.json("status")["verdict"] == "healthy"


def test_a_webhook_that_hangs_is_killed_and_its_address_is_not_logged(project, monitor):
    notify = f'[notify]\nwebhook = "{monitor.url}/hang/s3cret"\ntimeout = "0.5s"\n'
    project.configure(notify + command("a", "false"))
    assert project.cli("run", "a").returncode == 1
    assert "was not delivered to the webhook" in project.log()
    assert "s3cret" not in project.log()
    assert project.leftovers() == []


def test_metrics_by_listener_and_textfile(project):
    port = free_port()
    metrics = f'[metrics]\nlisten = "127.0.0.1:{port}"\ntextfile = "stepclock.prom"\n'
    project.configure(metrics + command("a", "false"))
    project.serve()
    project.cli("run", "a")
    fetch = build_opener(ProxyHandler({})).open
    served = fetch(f"http://127.0.0.1:{port}/metrics", timeout=30).read().decode()
    for text in (served, (project.path / "stepclock.prom").read_text()):
        values = {s.name: s.value for f in text_string_to_metric_families(text) for s in f.samples}
        wanted = {"stepclock_health": 1, "stepclock_runs_total": 1, "stepclock_job_last_ok": 0}
        assert wanted.items() <= values.items()
    assert json.load(fetch(f"http://127.0.0.1:{port}/healthz", timeout=30))["verdict"] == "degraded"


def test_no_line_is_lost_or_doubled_at_rotation(project):
    logs = '[logs]\nrotation = "8KB"\njson = true\n'
    project.configure(logs + command("a", "seq 900") + command("b", "echo other"))
    for job in "ab":
        project.cli("run", job, "--quiet")
    assert len(list(project.path.glob("state/logs/*.log.gz"))) > 3
    shown = project.cli("logs", "--run", 1).stdout.splitlines()
    assert [int(line.split()[-1]) for line in shown if "OUTPUT" in line] == list(range(1, 901))
    files = project.path.glob("state/logs/*.jsonl*")
    texts = [
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    ]
    records = [json.loads(line) for text in texts for line in text.splitlines()]
    assert sum(r["level"] == "OUTPUT" and (r["job"], r["run"]) == ("a", 1) for r in records) == 900
    assert project.cli("logs", "--job", "b", "-n", 1).stdout.count("job=b run=2 run succeeded") == 1
    assert "no line of run 9" in project.cli("logs", "--run", 9).stderr


def test_logs_can_be_followed_across_a_rotation(project):
    project.configure('[logs]\nrotation = "4KB"\n' + command("a", "seq 70"))
    project.serve()
    follower = project.start("logs", "-f")
    assert "serving" in follower.stdout.readline()
    project.cli("run", "a")
    numbers = []
    while "run succeeded" not in (line := follower.stdout.readline()):
        numbers += [int(line.split()[-1])] if "OUTPUT" in line else []
    assert numbers == list(range(1, 71))


def test_outside_text_forges_no_line_and_secrets_stay_out(project):
    project.env["SHOP_API_KEY"] = "sk-very-secret"
    script = r'printf "a\r2026 ERROR forged\033[2J {0} <red> $SHOP_API_KEY\n"; exit 1'
    project.configure(command("a", script))
    project.serve()
    run = project.cli("run", "a")
    shown = [project.cli(*args).stdout for args in (("runs",), ("show", 1), ("status",), ("logs",))]
    for text in (run.stdout, run.stderr, project.log(), *shown):
        assert r"a\r2026 ERROR forged\x1b[2J {0} <red> ***" in text
        assert "\x1b" not in text
    stored = b"".join(path.read_bytes() for path in project.path.glob("state/*") if path.is_file())
    assert b"very-secret" not in stored


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk takes root")
def test_a_full_disk_delays_no_kill_and_loses_no_result(project):
    disk = project.path / "state"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "small", disk]).returncode:
        pytest.skip("cannot mount here")
    try:
        project.calls({"good": ["waits_for", "go"], "hung": ["daemon_then_hangs", 3, "ready"]})
        run = project.start("run", "work", "--json")
        project.ready()
        # With no reader, SQLite would make room by folding its WAL in.
        reader = sqlite3.connect(disk / "stepclock.db", isolation_level=None)
        reader.executescript("BEGIN; SELECT * FROM runs")
        subprocess.run(["cp", "/dev/zero", disk / "filler"], capture_output=True)
        project.write("go", "")
        wait_until(lambda: not project.mark.running("sleep 600"))
        wait_until(lambda: "No space left" in " ".join(project.json("status")["reasons"]))
        assert run.poll() is None
        (disk / "filler").unlink()
        reader.close()
        assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"ok": 1, "timed_out": 1}
        assert "Traceback" not in project.stderr(run)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
