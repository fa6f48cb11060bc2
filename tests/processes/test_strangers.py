"""Processes that are not ours, and fall to us all the same: as pid 1, or from a shell's `exec`."""

import os
import pty
import signal
import subprocess

import psutil
import pytest

from tests.helpers import STEPCLOCK, wait_until

NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
# Its daemon has left its session and environment, and as far as it can, its resource limits.
LEAKS = """
[jobs.leaks]
kind = "command"
command = ["sh", "-c", '''
setsid -f env -i /usr/bin/prlimit --rttime=unlimited sh -c 'echo $$ >daemon; exec sleep 601'
setsid -f sleep 602
until [ -s daemon ]; do sleep 0.01; done
echo $$ >ready
exec sleep 603''']
"""


class Container:
    """`stepclock serve` as pid 1 of a real pid namespace."""

    def __init__(self, project):
        self.project = project
        outside = list(project.mark.prefix)
        project.mark.prefix += NAMESPACE
        self.process = project.start("serve")
        wait_until(lambda: self.process.poll() is not None or project.snapshot())
        assert self.process.poll() is None, project.stderr(self.process)
        [self.init] = psutil.Process(self.process.pid).children()
        self.enter = ["nsenter", f"--target={self.init.pid}", "--pid", "--mount", "--wd"]
        project.mark.prefix = [*outside, *self.enter]

    def exec(self, script):
        """As `docker exec` does. What the script leaves behind becomes a child of pid 1."""
        subprocess.run([*self.enter, "sh", "-c", script], check=True, timeout=60)

    def named(self, *command):
        return [p for p in self.init.children(recursive=True) if _command(p) == list(command)]


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return None


@pytest.fixture
def namespaces():
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode:
        pytest.skip("this takes the right to make a pid namespace")


@pytest.fixture
def container(project, namespaces):
    project.configure(LEAKS + '[clocks]\ndrain = "1s"')
    return Container(project)


def test_as_pid_1_it_reaps_a_strangers_zombie(container):
    container.exec("nohup sleep 700 >/dev/null 2>&1 &")
    [stranger] = wait_until(lambda: container.named("sleep", "700"))
    assert stranger.ppid() == container.init.pid
    stranger.kill()
    wait_until(lambda: not stranger.is_running())  # A zombie counts as running.


def test_as_pid_1_it_ends_a_killed_keepers_whole_tree_and_no_stranger(project, container):
    run = project.start("run", "leaks")
    project.ready()
    container.exec("nohup sleep 700 >/dev/null 2>&1 &")
    [stranger] = wait_until(lambda: container.named("sleep", "700"))
    ours = [wait_until(lambda n=n: container.named("sleep", n))[0] for n in ("601", "602", "603")]
    ours[-1].parent().kill()
    assert run.wait(60) == 1
    assert [process for process in ours if process.is_running()] == []
    assert stranger.status() == psutil.STATUS_SLEEPING


def test_as_pid_1_it_drains_on_sigterm_and_exits_0(project, container):
    project.start("run", "leaks")
    project.ready()
    container.init.terminate()
    assert container.process.wait(60) == 0
    assert "stopped by SIGTERM; live work has 1 s to end" in project.log()
    assert list(project.temp.iterdir()) == []


def test_the_container_ends_when_its_supervisor_is_killed(container):
    [supervisor] = container.init.children()
    supervisor.kill()
    assert container.process.wait(60) == 128 + signal.SIGKILL


def test_as_pid_1_it_does_not_double_a_terminals_ctrl_c(project, namespaces):
    """A second SIGINT would skip the drain, and the command would never see its file."""
    project.configure(
        '[jobs.a]\nkind = "command"\nevery = "1h"\n'
        'command = ["sh", "-c", "echo $$ >ready; until [ -e go ]; do sleep 0.02; done"]'
    )
    terminal, its_end = pty.openpty()
    command = [*project.mark.prefix, *NAMESPACE, "setsid", "--ctty", STEPCLOCK, "serve"]
    with subprocess.Popen(command, cwd=project.path, env=project.env, stdin=its_end) as unshare:
        try:
            project.ready()
            [init] = psutil.Process(unshare.pid).children()
            init.suspend()  # So that the two signals, if there were two, could not merge.
            os.write(terminal, b"\x03")
            wait_until(lambda: "stopped by SIGINT" in project.log())
            init.resume()
            seen = project.snapshot()["at"]
            wait_until(lambda: unshare.poll() is not None or project.snapshot()["at"] > seen + 1)
            project.write("go", "")
            assert unshare.wait(60) == 0
        finally:
            unshare.kill()
            os.close(terminal)
            os.close(its_end)
    assert project.json("show", 1)["status"] == "succeeded"


def test_the_orphan_of_a_job_that_a_shell_handed_over_is_not_killed_with_a_keepers_tree(project):
    project.configure(LEAKS.replace("/usr/bin/prlimit --rttime=unlimited", ""))
    later = "(until [ -s ready ]; do sleep 0.02; done; setsid -f sleep 700; sleep 600) >&- &"
    project.mark.prefix += ["sh", "-c", f'{later} exec "$@"', "-"]
    run = project.start("run", "leaks")
    keeper = psutil.Process(project.ready()).parent()

    def adopted():
        return [p for p in psutil.Process(run.pid).children() if _command(p) == ["sleep", "700"]]

    [stranger], ours = wait_until(adopted), keeper.children(recursive=True)
    keeper.kill()
    assert run.wait(60) == 1
    assert [process for process in ours if process.is_running()] == []
    assert stranger.status() == psutil.STATUS_SLEEPING


def test_the_run_of_a_killed_container_is_interrupted_by_the_next_one(project, container):
    project.start("run", "leaks")
    project.ready()
    container.init.kill()
    container.process.wait(60)
    project.mark.prefix = project.mark.prefix[: -len(container.enter)]
    (project.path / "state/status.json").unlink()
    Container(project)
    wait_until(lambda: project.json("show", 1)["status"] == "interrupted")
    assert list(project.temp.iterdir()) == []
