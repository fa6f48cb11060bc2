"""Deadlines and durations when the machine is suspended, or its wall clock is set."""

import json
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT, wait_until

HOUR = 3600
HANGS = ["sh", "-c", "echo $$ >ready; exec sleep 600"]
# No keeper holds a clock for this job, and nothing but the event loop's own timer can end its run.
WAITS_IN_THE_SUPERVISOR = """
import asyncio, pathlib
from supervisor import Job, JobSettings

class Waits(Job[JobSettings]):
    settings_type = JobSettings

    async def run(self, run):
        pathlib.Path("ready").write_text("1")
        await asyncio.Event().wait()
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shifted_clocks.so"
    source = Path(__file__).with_name("shifted_clocks.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True, timeout=120)
    return library


class Machine:
    """The clocks of every process that the project starts."""

    def __init__(self, project, shim):
        self._project, self._file = project, project.path / "shifts"
        self._file.write_bytes(bytes(16))
        project.env |= {"LD_PRELOAD": str(shim), "SHIFTED_CLOCKS": str(self._file)}

    def shift(self, *, boottime=0, wall=0):
        with self._file.open("r+b") as file:
            file.write(struct.pack("2q", boottime, wall))

    def suspend(self, seconds):
        processes = self._project.mark.alive()
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        self.shift(boottime=seconds, wall=seconds)
        for process in processes:
            process.send_signal(signal.SIGCONT)

    def python(self, code):
        project = self._project
        command = [*project.mark.prefix, sys.executable, "-c", code]
        env = project.env | {"PYTHONPATH": str(ROOT)}
        return subprocess.Popen(
            command, cwd=project.path, env=env, stdout=subprocess.PIPE, text=True
        )


@pytest.fixture
def machine(project, shim):
    return Machine(project, shim)


def ended_run(project):
    return wait_until(lambda: (run := project.json("show", 1))["status"] != "running" and run)


def test_a_command_is_timed_out_on_waking_and_the_service_goes_on(project, machine):
    project.configure(
        f'[jobs.hangs]\nkind = "command"\ncommand = {json.dumps(HANGS)}\ntimeout = "10m"\n'
        '[jobs.next]\nkind = "command"\ncommand = ["true"]'
    )
    project.serve()
    project.start("run", "hangs")
    project.ready()
    machine.suspend(8 * HOUR)
    run = ended_run(project)
    assert (run["status"], run["counts"]) == ("timed_out", {"timed_out": 1})
    assert 8 * HOUR < run["seconds"] < 8 * HOUR + 120
    assert project.mark.running("sleep") == []
    assert project.json("run", "next")["status"] == "succeeded"


def test_a_run_with_no_child_is_timed_out_on_waking(project, machine):
    project.plug_in(entry="waits = waits:Waits")
    project.write("site/waits.py", WAITS_IN_THE_SUPERVISOR)
    project.configure('[jobs.a]\nkind = "waits"\ntimeout = "10m"')
    run = project.start("run", "a", "--json")
    project.ready()
    machine.suspend(8 * HOUR)
    assert json.loads(run.communicate(timeout=60)[0])["status"] == "timed_out"


def test_a_suspend_within_the_clock_ends_nothing(project, machine):
    project.calls({"site": ["waits_for", "go", "ready"]})
    run = project.start("run", "work", "--json")
    project.ready()
    machine.suspend(100)
    wait_until(lambda: any(live["seconds"] > 103 for live in project.snapshot()["live"]))
    project.write("go", "")
    run = json.loads(run.communicate(timeout=60)[0])
    assert run["status"] == "succeeded"
    assert 100 < run["items"][0]["seconds"] <= run["seconds"]


def test_a_keeper_enforces_the_deadline_on_waking_with_its_supervisor_frozen(project, machine):
    # In a group of its own: the kernel sends SIGHUP to an orphaned one with a stopped member.
    supervisor = project.start("exec", "--timeout", "10m", "--", *HANGS, process_group=0)
    project.ready()
    supervisor.send_signal(signal.SIGSTOP)
    machine.shift(boottime=8 * HOUR)
    wait_until(lambda: len(project.mark.alive()) == 2)
    supervisor.send_signal(signal.SIGCONT)
    assert supervisor.wait(60) == 124


def test_a_steps_clock_in_an_executor_counts_a_suspend(project, machine):
    code = """
from supervisor import Executor
from tests import faults
print(Executor(1, 86400).submit(faults.sleeps, "10m", "ready").exception())
"""
    with machine.python(code) as host:
        project.ready()
        machine.suspend(8 * HOUR)
        assert host.communicate(timeout=60)[0] == 'step "stall" timed out after 600000 ms\n'


def test_a_lone_timer_of_the_event_loop_fires_on_waking(project, machine):
    code = """
import asyncio, pathlib
from supervisor.clocks import event_loop

async def main():
    asyncio.get_running_loop().call_soon(pathlib.Path("ready").write_text, "1")
    await asyncio.sleep(600)

event_loop.run(main())
"""
    with machine.python(code) as process:
        try:
            project.ready()
            wait_until(lambda: "ep" in Path(f"/proc/{process.pid}/wchan").read_text())
            machine.shift(boottime=8 * HOUR)
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.parametrize("change", [HOUR, -HOUR])
@pytest.mark.slow
def test_setting_the_wall_clock_changes_no_duration_and_no_deadline(project, machine, change):
    project.calls({"site": ["waits_for", "go", "ready"]}, timeout="10m")
    began = time.monotonic()
    run = project.start("run", "work", "--json")
    project.ready()
    ready = time.monotonic()
    machine.shift(wall=change)
    wait_until(lambda: abs(project.snapshot()["time"] - time.time() - change) < 60)
    wait_until(lambda: time.monotonic() - ready > 1)
    project.write("go", "")
    run = json.loads(run.communicate(timeout=60)[0])
    assert run["status"] == "succeeded"
    assert 1 <= run["items"][0]["seconds"] <= run["seconds"] < time.monotonic() - began
    assert project.json("show", 1)["seconds"] == run["seconds"]
