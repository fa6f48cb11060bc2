import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.helpers import ROOT, STEPCLOCK, wait_until

DAEMON = "touch $TMPDIR/litter; setsid -f sh -c 'trap \"\" TERM; sleep 600' >/dev/null 2>&1; "


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", DAEMON + "exit 7"], 7),
        (["sh", "-c", DAEMON + "trap '' TERM; sleep 600"], 124),
        (["sh", "-c", "trap 'exit 0' TERM; sleep 600 & wait"], 124),
        (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1),
        (["/etc/passwd"], 126),
        (["no-such-program"], 127),
    ],
)
def test_exit_statuses_are_those_of_timeout(project, command, status):
    result = project.cli("exec", "--timeout", "1s" if status == 124 else "60s", "--", *command)
    assert result.returncode == status
    assert "Traceback" not in result.stderr
    assert project.leftovers() == []


@pytest.mark.parametrize("args", [("--timeout", "soon", "true"), ("true",), ("--timeout", "1s")])
def test_its_own_errors_are_125(project, args):
    assert project.cli("exec", *args).returncode == 125


def test_the_streams_are_the_commands_own(project):
    result = project.cli("exec", "--timeout", "60", "sh", "-c", "cat; echo e >&2", input="a\0b")
    assert (result.stdout, result.stderr) == ("a\0b", "e\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.usefixtures("unforked")
def test_a_signal_to_it_ends_the_tree(project, number):
    process = project.start(
        "exec", "--timeout", "60", "sh", "-c", DAEMON + "echo $$ >ready; sleep 600"
    )
    project.ready()
    process.send_signal(number)
    assert process.wait(30) in (128 + number, -number)
    wait_until(lambda: not project.leftovers())


def test_the_command_can_read_the_terminal():
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", STEPCLOCK, "exec", "--timeout", "30", "head", "-n1"]
    os.write(ours, b"typed\n")
    assert subprocess.run(command, stdin=theirs, stdout=subprocess.PIPE).stdout == b"typed\n"
    os.close(ours)
    os.close(theirs)


def test_inherited_descriptors_closed_streams_and_plain_scripts_work(project):
    project.write("script", "cat <&7 >copy").chmod(0o755)
    line = f"{STEPCLOCK} exec --timeout 60 ./script 7<script >&-"
    assert subprocess.run(["sh", "-c", line], cwd=project.path, timeout=100).returncode == 0
    assert (project.path / "copy").read_text() == "cat <&7 >copy"


def test_a_trap_has_the_whole_grace_to_tidy_up(project):
    script = "trap 'sleep 0.3 && echo tidied; exit' TERM; sleep 600 & wait"
    result = project.cli("exec", "--timeout", "2s", "--grace", "60s", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (124, "tidied\n")


def test_a_step_inside_the_command_has_its_clock(project):
    project.write("work.py", "from tests.faults import sleeps\nsleeps(0.2)")
    project.env["PYTHONPATH"] = str(ROOT)
    result = project.cli("exec", "--timeout", "100", "sh", "-c", f"{sys.executable} work.py; true")
    assert result.returncode == 124
    assert 'step "stall" timed out after 200 ms' in result.stderr
