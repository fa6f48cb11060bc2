"""Caps, and a host that is short of room, through a real run."""

import json
import os
from pathlib import Path

import psutil
import pytest

from tests.helpers import wait_until


@pytest.fixture
def cgroup(project):
    """Makes a cgroup that has the given file, on version 1 or 2."""
    made = []

    def make(controller, file):
        for parent in (Path("/sys/fs/cgroup", controller), Path("/sys/fs/cgroup")):
            if os.access(parent / "cgroup.procs", os.W_OK):
                made.append(parent / f"stepclock-test-{project.mark.value}")
                made[-1].mkdir()
                if (made[-1] / file).exists():
                    return made[-1]
        pytest.skip(f"this takes root and a cgroup with {file}")

    yield make
    project.mark.kill_all()
    for folder in made:
        wait_until(lambda folder=folder: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


def enter(project, folder):
    project.mark.prefix += ["sh", "-c", f'echo $$ > {folder}/cgroup.procs; exec "$@"', "-"]


@pytest.mark.parametrize(
    ("limits", "browser", "at_once"),
    [
        ("children = 3", False, 3),
        ("browsers = 1", True, 1),
        ("processes = 40", False, 2),
        ("threads = 40", False, 1),
    ],
)
def test_work_waits_for_each_cap(project, limits, browser, at_once):
    calls = {f"c{n}": ["waits_for", "go", f"ready{n}"] for n in range(6)}
    project.calls(calls, f"[limits]\n{limits}", browser=browser)
    run = project.start("run", "work", "--json")
    wait_until(lambda: any(r["waiting"] == 6 - at_once for r in project.snapshot().get("live", [])))
    wait_until(lambda: len(list(project.path.glob("ready*"))) == at_once)
    project.write("go", "")
    assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"ok": 6}


def test_a_long_queue_does_not_starve_another_job(project):
    other = '[limits]\nchildren = 1\n[jobs.other]\nkind = "command"\ncommand = ["true"]'
    project.calls({f"c{n}": ["sleeps", 0.2] for n in range(500)}, other)
    project.serve()
    project.start("run", "work")
    wait_until(lambda: project.snapshot()["live"])
    assert project.json("run", "other")["status"] == "succeeded"
    assert project.snapshot()["live"][0]["waiting"] > 0


def test_the_supervisors_threads_do_not_grow_with_the_work(project):
    project.calls(
        {f"c{n}": ["waits_for", "go", f"ready{n}"] for n in range(8)},
        "[limits]\nchildren = 8\nprocesses = 200",
    )
    supervisor = psutil.Process(project.serve().pid)
    idle = supervisor.num_threads()
    project.start("run", "work")
    wait_until(lambda: len(list(project.path.glob("ready*"))) == 8, 60)
    # The integrity check has a thread for a moment, which either count may include.
    wait_until(lambda: supervisor.num_threads() <= idle)


def test_endless_output_is_capped_and_the_clock_still_holds(project):
    project.calls({"noisy": ["prints_for_ever", 0.5]})
    assert project.json("run", "work")["counts"] == {"timed_out": 1}
    assert project.log().count('item="noisy" chatter') <= 1020
    assert "output capped" in project.log()


def test_over_limit_is_recorded_and_the_rest_go_on(project):
    project.calls({"greedy": ["too_many_threads", 50], "modest": ["nothing"]})
    assert project.json("run", "work")["counts"] == {"over_limit": 1, "ok": 1}


def test_the_caps_shrink_to_the_cgroups_room_and_status_says_so(project, cgroup):
    folder = cgroup("pids", "pids.max")
    (folder / "pids.max").write_text("50")
    project.calls({f"c{n}": ["waits_for", "go"] for n in range(4)})
    enter(project, folder)
    run = project.start("run", "work", "--json")
    wait_until(lambda: project.snapshot().get("held_back"))
    status = project.json("status")
    assert status["verdict"] == "degraded"
    assert status["caps"]["threads"]["limit"] < 50
    project.write("go", "")
    assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"ok": 4}


def test_a_failure_to_fork_is_waited_out_and_blames_no_item(project, cgroup):
    folder = cgroup("pids", "pids.max")
    project.calls({"site": ["nothing"]})
    supervisor = project.serve()
    (folder / "cgroup.procs").write_text(str(supervisor.pid))
    (folder / "pids.max").write_text("1")
    run = project.start("run", "work", "--json")
    wait_until(lambda: "host_error" in project.log())
    (folder / "pids.max").write_text("max")
    assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"ok": 1}


def test_a_child_that_outlives_sigkill_keeps_its_slot_loudly(project, cgroup):
    """In version 1's freezer, a process holds even SIGKILL, as in an uninterruptible sleep."""
    folder = cgroup("freezer", "freezer.state")
    project.calls({"stuck": ["sleeps", 2, "ready"], "next": ["nothing"]})
    project.serve()
    run = project.start("run", "work", "--json")
    child = project.ready()
    (folder / "cgroup.procs").write_text(str(child))
    (folder / "freezer.state").write_text("FROZEN")
    try:
        assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"timed_out": 1, "ok": 1}
        status = project.json("status")
        assert status["verdict"] == "stalled"
        assert f"process {child} (state D) outlives SIGKILL" in status["reasons"][0]
        # The other item's template may still be on its way out.
        wait_until(lambda: project.snapshot()["caps"]["children"]["used"] == 1)
        assert project.snapshot()["stuck"]
    finally:
        (folder / "freezer.state").write_text("THAWED")
    wait_until(lambda: not project.snapshot()["stuck"])
    assert list(project.temp.iterdir()) == []


@pytest.mark.slow
def test_a_large_order_behind_a_hang_lets_small_ones_by(project):
    jobs = '[jobs.big]\nkind = "command"\ncommand = ["true"]\nprocesses = 128\n'
    jobs += '[jobs.small]\nkind = "command"\ncommand = ["true"]\ntimeout = "20s"'
    project.calls({"hung": ["sleeps", 100, "ready"]}, jobs, every="1h")
    project.serve()
    project.ready()
    project.start("run", "big")
    wait_until(lambda: any(run["waiting"] for run in project.snapshot()["live"]))
    assert project.json("run", "small")["status"] == "succeeded"
