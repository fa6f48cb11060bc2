"""What a supervisor and its keeper leave when both die at once, and what is not theirs."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.linux.identity import Identity, identify, is_alive, send_signals
from supervisor.processes.recovery import pid_records, sweep
from tests.helpers import STEPCLOCK, Project, kill_together
from tests.service.test_serve import command

# Its keeper is stopped first, so no census can have seen the daemon.
UNSEEN_DAEMON = """
kill -STOP $PPID
setsid -f env -i sh -c 'echo $$ >daemon; exec sleep 600'
until [ -s daemon ]; do sleep 0.01; done
echo $$ >ready
exec sleep 600
"""
HOPS = """
import os, time
end = time.monotonic() + 120
while os.path.exists("hop.py") and time.monotonic() < end and os.fork() == 0:
    time.sleep(0.002)
os._exit(0)
"""


@pytest.mark.parametrize(
    "before", [[], ["prlimit", "--rss=1000000"], ["prlimit", "--rttime=200000"]]
)
def test_a_daemon_that_no_census_saw_and_that_cleared_its_environment_is_swept(project, before):
    project.mark.prefix += before
    project.configure(command("leaks", UNSEEN_DAEMON) + command("next", "true"))
    supervisor = project.start("run", "leaks")
    kill_together(project.keeper_of(project.ready()), supervisor)
    supervisor.wait(10)
    assert project.json("run", "next")["status"] == "succeeded"
    assert project.leftovers() == []


def test_so_is_one_under_a_stepclock_that_a_job_started(project):
    project.write("leak", UNSEEN_DAEMON)
    inner = f"kill -STOP $PPID; exec {STEPCLOCK} exec --timeout 100s -- sh leak"
    project.configure(command("leaks", inner) + command("next", "true"))
    supervisor = project.start("run", "leaks")
    parents = psutil.Process(project.ready()).parents()
    ours = [parent for parent in parents if parent in project.mark.alive()]
    assert len(ours) == 4
    kill_together(*ours)
    supervisor.wait(10)
    assert project.json("run", "next")["status"] == "succeeded"
    assert project.mark.alive() == []


def test_a_process_that_keeps_changing_its_pid_is_swept(project):
    project.write("hop.py", HOPS)
    hop = f"flock lock {sys.executable} hop.py; echo $$ >ready; exec sleep 600"
    # It is too quick to be seen in a list of processes, but it holds the lock.
    project.configure(command("hops", hop) + command("next", "flock -n lock true"))
    try:
        supervisor = project.start("run", "hops")
        kill_together(project.keeper_of(project.ready()), supervisor)
        supervisor.wait(10)
        assert subprocess.run(["flock", "-n", project.path / "lock", "true"]).returncode == 1
        assert project.json("run", "next")["status"] == "succeeded"
    finally:
        (project.path / "hop.py").unlink()


@pytest.mark.parametrize("disk_was_full", [False, True])
def test_a_copy_of_a_live_state_dir_gives_no_right_to_its_processes(
    project, tmp_path_factory, disk_was_full
):
    project.calls({"site": ["waits_for", "go", "ready"]}, command("next", "true"))
    supervisor = project.start("run", "work")
    child = psutil.Process(project.ready())
    keeper, [folder] = project.keeper_of(child.pid), project.temp.iterdir()
    copy = Project(tmp_path_factory.mktemp("copy"), project.temp)
    shutil.copytree(project.path / "state/trees", copy.path / "state/trees")
    for entry in (copy.path / "state/trees").iterdir() if disk_was_full else []:
        entry.write_bytes(b"")
    copy.configure(command("next", "true"))
    assert copy.json("run", "next")["status"] == "succeeded"
    assert (child.is_running(), keeper.is_running(), folder.exists()) == (True, True, True)
    project.write("go", "")
    assert supervisor.wait(60) == 0


def test_a_state_dir_that_was_moved_is_still_swept(project):
    jobs = command("leaks", UNSEEN_DAEMON) + command("next", "true")
    project.configure(jobs)
    supervisor = project.start("run", "leaks")
    kill_together(project.keeper_of(project.ready()), supervisor)
    supervisor.wait(10)
    (project.path / "state").rename(project.path / "moved")
    project.configure('state_dir = "moved"\n' + jobs)
    assert project.json("run", "next")["status"] == "succeeded"
    assert project.leftovers() == []


@pytest.mark.parametrize("proof", ["ledger", "variable"])
def test_without_the_limit_a_process_is_still_swept_with_its_unmarked_child(tmp_path, proof):
    token = process_tags.new_token()
    env = {process_tags.VARIABLE: token} if proof == "variable" else {}
    script = "env -i /bin/sh -c 'echo $$; exec /bin/sleep 60' & wait"
    with subprocess.Popen(["/bin/sh", "-c", script], env=env, stdout=subprocess.PIPE) as parent:
        child = identify(int(parent.stdout.readline()))
        pid_records.record(
            pid_records.path_for(str(tmp_path), token),
            [identify(parent.pid)] if proof == "ledger" else [],
        )
        assert sweep.sweep_folder(str(tmp_path), pytest.fail) == 2
    assert (parent.returncode, is_alive(child)) == (-signal.SIGKILL, False)


def test_a_process_that_forks_and_exits_during_the_search_is_followed(tmp_path, monkeypatch):
    token, list_pids = process_tags.new_token(), psutil.pids
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    script = "read line; /bin/sleep 60 >&- & echo $!"
    parent = subprocess.Popen(
        ["/bin/sh", "-c", script], env={process_tags.VARIABLE: token}, **pipes
    )
    children = []

    def list_and_let_it_go():
        pids = list_pids()
        if not children:
            children.append(identify(int(parent.communicate(b"\n", timeout=30)[0])))
        return pids

    monkeypatch.setattr(psutil, "pids", list_and_let_it_go)
    assert sweep.sweep(token, [], []) == (1, True)
    assert not is_alive(children[0])


def test_a_search_that_runs_out_of_time_warns_and_keeps_its_ledger(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep, "SWEEP_LIMIT", 0)
    path, warnings = pid_records.path_for(str(tmp_path), process_tags.new_token()), []
    with subprocess.Popen(["sleep", "60"]) as ours:
        pid_records.record(path, [identify(ours.pid)])
        assert sweep.sweep_folder(str(tmp_path), warnings.append) == 1
    assert (len(warnings), Path(path).exists()) == (1, True)


def test_temp_files_go_even_if_the_disk_has_a_new_number(tmp_path, temp, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temp))
    token = process_tags.new_token()
    tmpdir.create(token, browser=False)
    pid_records.record(str(tmp_path / f"{token}0-@0-0"), [])
    sweep.sweep_folder(str(tmp_path), pytest.fail)
    assert [*temp.iterdir(), *tmp_path.iterdir()] == []


def test_a_reused_pid_is_not_signalled_or_swept(tmp_path):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        real = identify(stranger.pid)
        earlier = Identity(real.pid, real.ticks - 1)
        send_signals(earlier, signal.SIGKILL)
        pid_records.record(pid_records.path_for(str(tmp_path), process_tags.new_token()), [earlier])
        assert sweep.sweep_folder(str(tmp_path), pytest.fail) == 0
        assert not is_alive(earlier)
        stranger.terminate()
    assert stranger.returncode == -signal.SIGTERM


def test_a_ledger_from_another_boot_proves_nothing(tmp_path, monkeypatch):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        with monkeypatch.context() as patch:
            patch.setattr(pid_records, "boot_id", lambda: "an earlier boot")
            pid_records.record(
                pid_records.path_for(str(tmp_path), process_tags.new_token()),
                [identify(stranger.pid)],
            )
        assert sweep.sweep_folder(str(tmp_path), pytest.fail) == 0
        stranger.terminate()
    assert stranger.returncode == -signal.SIGTERM


def test_a_stray_file_among_the_ledgers_matches_no_tree(tmp_path):
    token = process_tags.new_token()
    with subprocess.Popen(["/bin/sleep", "60"], env={process_tags.VARIABLE: token}) as another:
        for name in (token[0], "notes-of-the-night-shift"):
            Path(pid_records.path_for(str(tmp_path), name)).write_text("notes")
        assert sweep.sweep_folder(str(tmp_path), pytest.fail) == 0
        another.terminate()
    assert another.returncode == -signal.SIGTERM
