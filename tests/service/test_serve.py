"""The service, as an operator drives it."""

import json
import os
import signal
import socket
import sqlite3

import pytest

from tests.helpers import wait_until

WAITS = {"site": ["waits_for", "go", "ready"]}


def command(name, script, *more):
    words = json.dumps(["sh", "-c", script])
    return "\n".join([f"[jobs.{name}]", 'kind = "command"', f"command = {words}", *more, ""])


def lines(project, name):
    path = project.path / name
    return path.read_text().split() if path.exists() else []


def result(process):
    return json.loads(process.communicate(timeout=60)[0])


def test_a_job_repeats_without_overlap_beside_one_that_hangs(any_project):
    quick = command("quick", "echo in >>ticks; sleep 0.1; echo out >>ticks", 'every = "1ms"')
    any_project.configure(quick + command("hung", "sleep 600", 'every = "1ms"'))
    any_project.serve()
    wait_until(lambda: len(lines(any_project, "ticks")) >= 8)
    assert lines(any_project, "ticks")[:8] == ["in", "out"] * 4
    assert [run["status"] for run in any_project.json("runs", "--job", "hung")] == ["running"]


def test_the_schedule_and_a_pause_survive_a_restart(project):
    slow = command("slow", "echo x >>slow", 'every = "1h"')
    project.configure(slow + command("fast", "echo x >>fast", 'cron = "* * * * * *"'))
    service = project.serve()
    wait_until(lambda: lines(project, "slow") and lines(project, "fast"))
    assert project.cli("pause", "fast").stdout == "fast is paused\n"
    service.terminate()
    assert service.wait(60) == 0
    before = lines(project, "fast")
    project.serve()
    status = project.json("status")
    assert status["caps"]["children"] == {"used": 0, "reserved": 0, "limit": 4}
    slow, fast = status["jobs"]
    assert slow["next_run"] > slow["last_success"]
    assert (fast["paused"], fast["next_run"], lines(project, "fast")) == (True, None, before)
    project.cli("resume", "fast")
    wait_until(lambda: lines(project, "fast") != before)
    assert lines(project, "slow") == ["x"]


@pytest.mark.usefixtures("unforked")
def test_sigterm_lets_live_work_end_and_starts_no_more(project):
    project.calls({**WAITS, "later": ["nothing"]}, "[limits]\nchildren = 1", every="1h")
    service = project.serve()
    project.ready()
    service.terminate()
    wait_until(lambda: "live work has" in project.log())
    project.write("go", "")
    assert service.wait(60) == 0
    run = project.json("show", 1)
    assert (run["status"], run["counts"]) == ("cancelled", {"ok": 1, "skipped": 1})


@pytest.mark.usefixtures("unforked")
def test_sigterm_kills_what_outlasts_the_drain(project):
    project.calls(
        {"site": ["daemon_then_hangs", 100, "ready"]}, '[clocks]\ndrain = "0.3s"', every="1h"
    )
    service = project.serve()
    project.ready()
    service.terminate()
    assert service.wait(60) == 0
    assert project.leftovers() == []
    assert "SIGTERM" in project.json("show", 1)["reason"]


def test_sighup_reloads_and_a_bad_file_changes_nothing(project):
    project.configure(command("old", "true"))
    service = project.serve()
    project.configure(command("old", "false", "evry = 1"))
    service.send_signal(signal.SIGHUP)
    assert "evry" in wait_until(lambda: project.snapshot()["notes"])[0]
    stale = project.cli("run", "old")
    assert (stale.returncode, "SIGHUP" in stale.stderr) == (0, True)
    project.configure(command("new", "echo x >>new", 'every = "1h"'))
    service.send_signal(signal.SIGHUP)
    wait_until(lambda: lines(project, "new") and not project.snapshot()["notes"])


def test_run_goes_through_the_service_and_a_job_has_one_live_run(project):
    project.calls(WAITS)
    service = project.serve()
    first = project.start("run", "work", "--json")
    project.ready()
    second = project.cli("run", "work")
    assert (second.returncode, "already running, as run 1" in second.stderr) == (1, True)
    assert "has no job" in project.cli("run", "wrok").stderr
    project.write("go", "")
    assert result(first)["pid"] == service.pid


def test_a_run_by_hand_stays_for_a_second_one_that_it_took_in(project):
    project.calls(WAITS, command("other", "echo $$ >other; until [ -e go2 ]; do sleep 0.05; done"))
    first = project.start("run", "work", "--json")
    project.ready()
    second = project.start("run", "other", "--json")
    project.ready("other")
    project.write("go", "")
    assert json.loads(first.stdout.readline())["status"] == "succeeded"
    wait_until(lambda: "staying up" in project.stderr(first))
    project.write("go2", "")
    assert (result(second)["pid"], first.wait(60)) == (first.pid, 0)


def test_a_frozen_supervisor_is_named_keeps_its_run_and_does_not_act_late(project):
    project.calls(WAITS, command("other", "echo x >>other"), every="1h")
    service = project.serve()
    wait_until(lambda: any(run["items"] for run in project.snapshot()["live"]))
    service.send_signal(signal.SIGSTOP)
    rivals = [project.start(*args) for args in (("run", "other"), ("serve",))]
    for rival in rivals:
        assert rival.wait(60) == 1
        assert f"pid {service.pid}" in project.stderr(rival)
    assert project.json("status")["live"][0]["items"][0]["name"] == "site"
    service.send_signal(signal.SIGCONT)
    project.write("go", "")
    wait_until(lambda: not project.snapshot()["live"])
    assert [(run["job"], run["status"]) for run in project.json("runs")] == [("work", "succeeded")]


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.usefixtures("unforked")
def test_ctrl_c_cancels_cleanly(project, served):
    project.calls({"site": ["daemon_then_hangs", 100, "ready"]})
    if served:
        project.serve()
    run = project.start("run", "work", "--json")
    project.ready()
    run.send_signal(signal.SIGINT)
    assert (result(run)["status"], run.returncode) == ("cancelled", 1)
    assert project.mark.running("sleep 600") + list(project.temp.iterdir()) == []


def test_cancel_status_and_ps(project):
    project.calls({"site": ["daemon_then_hangs", 100, "ready"]}, every="1h")
    project.serve()
    child = project.ready()
    wait_until(
        lambda: [i for r in project.snapshot()["live"] for i in r["items"] if i["step"] == "stall"]
    )
    status = project.cli("status")
    assert status.returncode == 0
    assert all(
        word in status.stdout for word in ("healthy", "site", "stall", "left", "children 1/4")
    )
    [tree] = project.json("ps")
    assert {child} < {process["pid"] for process in tree["processes"]}
    assert "sleep" in project.cli("ps").stdout
    assert "cancelled" in project.cli("cancel", 1).stdout
    assert [project.cli("cancel", run).returncode for run in (1, 99)] == [1, 2]


def test_status_follows_the_service_from_degraded_to_stalled_to_down(project):
    project.configure('[clocks]\ndb = "2s"\n' + command("bad", "exit 3", 'every = "1h"'))
    assert project.cli("status").returncode == 2
    assert not (project.path / "state").exists()
    service = project.serve()
    wait_until(lambda: project.cli("status").returncode == 1)
    assert "exited with status 3" in project.json("status")["reasons"][0]
    lock = sqlite3.connect(project.path / "state/stepclock.db", timeout=30, isolation_level=None)
    lock.execute("BEGIN IMMEDIATE")
    wait_until(lambda: "locked" in project.json("status")["reasons"][0])
    assert project.json("status")["verdict"] == "stalled"
    lock.close()
    wait_until(lambda: project.cli("status").returncode == 1)
    service.kill()
    service.wait(10)
    status = project.json("status")
    assert (status["verdict"], status["jobs"][0]["last"]["status"]) == ("down", "failed")
    project.configure("nonsense")
    assert (project.cli("status").returncode, project.json("status")["verdict"]) == (3, "unknown")


def test_the_socket_is_private_and_shrugs_off_bad_requests(project):
    project.configure(command("a", "true"))
    project.serve()
    folder = os.open(project.path / "state", os.O_PATH)
    path = f"/proc/self/fd/{folder}/control.sock"
    assert os.stat(path).st_mode & 0o777 == 0o600
    for junk in (b"\xff\n", b"[]\n", b'{"command": "rm"}\n', b"x" * 70_000):
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(30)
            line.connect(path)
            line.sendall(junk)
            assert b"not a request" in line.recv(4096)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(path)
        assert project.cli("run", "a").returncode == 0
    os.close(folder)
    assert "Traceback" not in project.stderr(project.started[0])


def test_old_runs_are_pruned_but_the_last_stays(any_project):
    any_project.configure('retention = "1s"\n' + command("a", "true", 'every = "0.2s"'))
    any_project.serve()
    wait_until(lambda: "old runs" in any_project.log())
    ids = [run["id"] for run in any_project.json("runs")]
    assert ids
    assert 1 not in ids


def test_live_work_can_be_seen_and_cancelled_while_the_file_is_broken(project):
    project.configure(
        'state_dir = "state"\n' + command("a", "echo $$ >ready; sleep 600", 'every = "1h"')
    )
    project.serve()
    project.ready()
    project.configure('state_dir = "state"\n[[[')
    status = project.cli("status")
    assert (status.returncode, "run 1 of a" in status.stdout, "line 2" in status.stderr) == (
        0,
        True,
        True,
    )
    assert "cancelled" in project.cli("cancel", 1).stdout


def test_a_cancelled_run_does_not_hide_the_failure_before_it(project):
    project.configure(command("a", "test -e hang && echo $$ >ready && sleep 600"))
    project.serve()
    project.cli("run", "a")
    project.write("hang", "")
    project.start("run", "a")
    project.ready()
    project.cli("cancel", 2)
    assert "failed in run 1" in project.json("status")["reasons"][0]


@pytest.mark.usefixtures("unforked")
def test_a_service_whose_state_is_removed_stops_its_work_and_exits(project):
    project.calls(WAITS, every="1h")
    service = project.serve()
    project.ready()
    (project.path / "state").rename(project.path / "gone")
    assert service.wait(60) == 1
    assert project.leftovers() == []


def test_a_deleted_schedule_row_comes_back(project):
    project.configure('[clocks]\ndb = "2s"\n' + command("a", "echo x >>ran", 'every = "0.1s"'))
    project.serve()
    database = sqlite3.connect(
        project.path / "state/stepclock.db", timeout=30, isolation_level=None
    )
    database.execute("DELETE FROM job_schedules")
    database.close()
    before = len(lines(project, "ran"))
    wait_until(lambda: len(lines(project, "ran")) > before + 5)


MAKES_CYCLES = """
import weakref
from supervisor import Job, JobSettings

class Cycle:
    def __init__(self):
        self.me = self

class Litters(Job):
    settings_type = JobSettings

    async def run(self, run):
        cycles = weakref.WeakSet()
        for _ in range(10_000):
            cycles.add(Cycle())
        assert len(cycles) < 2000
"""


@pytest.mark.usefixtures("unforked")
def test_dead_cycles_do_not_pile_up_in_a_supervisor(project):
    project.plug_in(entry="litters = cycles:Litters")
    project.write("site/cycles.py", MAKES_CYCLES)
    project.configure('[jobs.a]\nkind = "litters"')
    assert project.json("run", "a")["status"] == "succeeded"
