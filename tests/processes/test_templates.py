"""G1 and G2 hold with a template between keeper and call, whichever is killed or frozen."""

import os
import signal
import time

import psutil
import pytest

from supervisor import ChildCrashed, Executor, HostError, StepTimeout, step
from tests import faults
from tests.helpers import wait_until
from tests.survivors import Mark


@pytest.fixture(scope="module")
def marked():
    with Mark().on_our_children() as mark, Executor(1, timeout=150, grace=0.3) as executor:
        yield executor, mark


def template_and_keeper(executor):
    template = psutil.Process(executor.submit(lambda: os.getppid()).result(60))
    assert template.ppid() == executor.submit(lambda: psutil.Process().parent().ppid()).result(60)
    return template, template.parent()


def test_a_template_that_is_frozen_costs_no_call_its_result(marked):
    executor, _ = marked
    template, _ = template_and_keeper(executor)
    template.suspend()
    assert executor.submit(lambda: os.getppid()).result(30) == template.pid
    assert executor.submit(lambda: os.kill(os.getppid(), signal.SIGSTOP) or 7).result(30) == 7
    assert not template.is_running()


@pytest.mark.parametrize(
    ("victim", "number", "error"),
    [
        ("template", signal.SIGKILL, ChildCrashed),
        ("template", signal.SIGSTOP, StepTimeout),
        ("keeper", signal.SIGKILL, HostError),
        ("keeper", signal.SIGSTOP, StepTimeout),
    ],
)
def test_the_call_ends_and_nothing_is_left(marked, tmp_path, victim, number, error):
    def work():
        os.system("setsid -f sleep 600")
        (tmp_path / "folder").write_text(os.environ["TMPDIR"])
        faults.waits_for(tmp_path / "go", tmp_path / "ready")
        time.sleep(600)

    executor, mark = marked
    template, keeper = template_and_keeper(executor)
    future = executor.submit(step("work", 3 if number == signal.SIGSTOP else None)(work))
    wait_until(lambda: (tmp_path / "ready").exists() and mark.running("sleep 600"))
    tree = [template, *template.children(recursive=True)]
    {"template": template, "keeper": keeper}[victim].send_signal(number)
    assert type(future.exception(60)) is error
    assert [process for process in tree if process.is_running()] == []
    assert not os.path.exists((tmp_path / "folder").read_text())
