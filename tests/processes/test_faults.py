"""The fault table: each ends with no survivor and no temp file, and a bystander lives on."""

import json
import signal
import sqlite3
import subprocess
import sys

import psutil
import pytest

from tests.helpers import ROOT, kill_together, wait_until
from tests.survivors import Mark

BYSTANDER = """
import sys
from tests.faults import _page
page = _page()
for line in sys.stdin:
    print(page.evaluate("6 * 7"), flush=True)
"""
DIES_AFTER_ITS_FORK = """
import os, time

def die():
    while not os.path.exists("done"):
        time.sleep(0.01)
    os.kill(os.getpid(), 9)

if not os.path.exists("done"):
    os.register_at_fork(after_in_parent=die)
"""


@pytest.fixture(scope="module")
def unrelated_chromium():
    mark = Mark()
    command = [*mark.prefix, sys.executable, "-c", BYSTANDER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, bufsize=1, **pipes) as process:

        def ask():
            process.stdin.write("\n")
            return process.stdout.readline()

        yield ask
    mark.kill_all()


@pytest.fixture(autouse=True)
def bystander_lives(unrelated_chromium):
    assert unrelated_chromium() == "42\n"
    yield
    assert unrelated_chromium() == "42\n"


def start_with_frozen_browser(project, clock=100):
    project.calls({"site": ["browser_frozen", clock, "ready"]}, browser=True)
    supervisor = project.start("run", "work", "--json")
    keeper = project.keeper_of(project.ready())
    return supervisor, keeper


def only_item(supervisor):
    [item] = json.loads(supervisor.communicate(timeout=60)[0])["items"]
    return item


@pytest.mark.parametrize(
    "fault", ["page_spins", "browser_frozen", "daemon_then_hangs", "holds_the_gil"]
)
def test_a_stall_is_killed_whole_and_named(project, fault):
    project.calls({"site": [fault, 0.5]}, browser=True)
    [item] = project.json("run", "work")["items"]
    assert (item["outcome"], item["step"]) == ("timed_out", "stall")
    assert item["detail"] == 'step "stall" timed out after 500 ms'
    assert f"in {fault}" in item["stack"]
    assert project.leftovers() == []


def test_a_daemon_does_not_outlive_a_success(project):
    project.calls({"site": ["daemon_then_succeeds"]})
    assert project.json("run", "work")["status"] == "succeeded"
    assert project.leftovers() == []
    assert project.snapshot()["orphans"] == 2


def test_supervisor_killed_with_the_browser_frozen(project):
    supervisor, _ = start_with_frozen_browser(project)
    assert len(project.mark.running("chromium")) > 2
    supervisor.kill()
    wait_until(lambda: not project.leftovers())


def test_supervisor_killed_with_its_keeper_frozen(project):
    project.calls({"site": ["daemon_then_hangs", 100, "ready"]})
    supervisor = project.start("run", "work", start_new_session=True)
    keeper = project.keeper_of(project.ready())
    keeper.suspend()
    wait_until(lambda: keeper.status() == psutil.STATUS_STOPPED)
    supervisor.kill()
    wait_until(lambda: not project.leftovers())


def test_keeper_killed(project):
    project.calls({"site": ["browser_frozen", 100, "ready"]}, browser=True)
    supervisor = project.serve()
    project.start("run", "work")
    keeper = project.keeper_of(project.ready())
    tree = keeper.children(recursive=True)
    folder = next(project.temp.iterdir())
    # The item is tried again after a host error, and this time it finds nothing to do.
    keeper.kill()
    wait_until(lambda: not any(process.is_running() for process in tree) and not folder.exists())
    assert "host_error: its keeper was killed" in wait_until(
        lambda: "host_error" in project.log() and project.log()
    )
    project.cli("cancel", 1)
    supervisor.terminate()
    assert supervisor.wait(60) == 0
    assert project.leftovers() == []


def test_a_command_is_not_run_again_when_its_keeper_dies_straight_after_the_fork(project):
    project.plug_in()
    project.write("site/sitecustomize.py", DIES_AFTER_ITS_FORK)
    project.configure('[jobs.a]\nkind = "command"\ncommand = ["sh", "-c", "echo x >>ran; >done"]')
    run = project.json("run", "a")
    assert ((project.path / "ran").read_text(), run["counts"]) == ("x\n", {"host_error": 1})


def test_keeper_frozen_across_a_deadline(project):
    supervisor, keeper = start_with_frozen_browser(project, clock=2)
    keeper.suspend()
    assert only_item(supervisor)["outcome"] == "timed_out"
    assert project.leftovers() == []


def test_keeper_frozen_while_idle(project):
    project.calls({"site": ["nothing"]}, timeout="20s")
    project.serve()
    project.cli("run", "work")
    project.mark.keepers()[0].suspend()
    assert project.json("run", "work")["status"] == "succeeded"


def test_supervisor_frozen_across_a_deadline(project):
    supervisor, keeper = start_with_frozen_browser(project, clock=2)
    supervisor.send_signal(signal.SIGSTOP)
    wait_until(lambda: {p.pid for p in project.mark.alive()} == {supervisor.pid, keeper.pid})
    wait_until(lambda: not list(project.temp.iterdir()))
    supervisor.send_signal(signal.SIGCONT)
    assert only_item(supervisor)["outcome"] == "timed_out"
    assert project.leftovers() == []


def test_supervisor_and_keeper_both_killed_then_a_restart(project):
    supervisor, keeper = start_with_frozen_browser(project)
    kill_together(keeper, supervisor)
    supervisor.wait(10)
    assert project.mark.running("chromium")
    project.calls({"site": ["nothing"]})
    assert project.json("run", "work")["status"] == "succeeded"
    assert project.leftovers() == []
    dead = project.json("show", 1)
    assert dead["status"] == "interrupted"
    assert f"pid {supervisor.pid}" in dead["reason"]


def test_database_locked_across_a_deadline(project):
    supervisor, keeper = start_with_frozen_browser(project, clock=2)
    lock = sqlite3.connect(project.path / "state/stepclock.db", timeout=30, isolation_level=None)
    lock.execute("BEGIN IMMEDIATE")
    wait_until(lambda: {p.pid for p in project.mark.alive()} <= {supervisor.pid, keeper.pid})
    assert lock.execute("SELECT status FROM runs").fetchall() == [("running",)]
    lock.close()
    assert only_item(supervisor)["outcome"] == "timed_out"
    assert project.leftovers() == []
