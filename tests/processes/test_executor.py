import concurrent.futures
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import psutil
import pytest

from supervisor import ChildCrashed, Executor, HostError, OverLimit, StepTimeout, step
from tests import faults
from tests.helpers import ROOT, kill_together, wait_until
from tests.survivors import Mark


@pytest.fixture
def mark(temp, monkeypatch):
    """Whatever the test did, nothing is left after it."""
    monkeypatch.setenv("TMPDIR", str(temp))
    with Mark().on_our_children() as mark:
        yield mark
    left = mark.alive() + list(temp.iterdir())
    mark.kill_all()
    assert left == []


@pytest.fixture
def executor(mark):
    with Executor(max_workers=2, timeout=60) as executor:
        yield executor


def test_each_call_has_a_fresh_child_and_its_own_temp_folder(executor):
    assert isinstance(executor, concurrent.futures.Executor)
    seen = list(executor.map(lambda _: (os.getpid(), tempfile.gettempdir()), range(6)))
    pids, folders = zip(*seen, strict=True)
    assert len(set(pids)) == len(set(folders)) == 6
    assert not any(map(os.path.exists, folders))


def test_the_tasks_own_exception_comes_back_with_its_traceback(executor):
    with pytest.raises(FileNotFoundError) as caught:
        executor.submit(faults.fails_unless, "/no/such/file").result()
    assert "in fails_unless" in str(caught.value.__cause__)


def test_a_tasks_own_timeout_error_is_not_a_step_timeout(executor):
    def gives_up():
        raise TimeoutError("mine")

    assert type(executor.submit(gives_up).exception()) is TimeoutError


@pytest.mark.parametrize(
    ("call", "code"),
    [((faults.segfaults,), -signal.SIGSEGV), ((os._exit, 3), 3), ((sys.exit, 0), 0)],
)
def test_a_crash_is_its_own_error(executor, call, code):
    error = executor.submit(*call).exception()
    assert (type(error), error.exit_code) == (ChildCrashed, code)


def test_the_innermost_step_names_a_timeout_of_the_whole_call(mark):
    def work():
        with step("outer"), step("inner", timeout=500):
            time.sleep(600)

    with Executor(1, timeout=2) as executor:
        error = executor.submit(work).exception()
    assert (type(error), error.step) == (StepTimeout, "inner")
    assert "in work" in error.stack


def test_a_step_that_has_ended_has_no_clock(executor):
    def work():
        with step("quick", timeout=0.5):
            pass
        time.sleep(0.7)
        return "done"

    assert executor.submit(work).result() == "done"


@pytest.mark.parametrize(
    "fault",
    [
        faults.forks_and_exits_for_ever,
        faults.leaves_a_zombie,
        faults.sends_half_a_message,
        faults.locks_its_temp_folder,
        faults.buries_its_temp_files,
        faults.daemon_then_hangs,
    ],
)
def test_nothing_is_left_by_the_time_the_future_ends(executor, mark, temp, fault):
    keeper = psutil.Process(faults.keeper_of(executor))
    error = executor.submit(fault, 0.2).exception()
    assert (type(error), error.step) == (StepTimeout, "stall")
    # The keeper did it all. Had the supervisor stepped in, it would have ended the keeper too.
    assert set(mark.alive()) == {keeper, keeper.parent()}
    assert list(temp.iterdir()) == []


def test_a_result_far_larger_than_a_pipe_arrives(executor):
    assert executor.submit(bytes, 40 << 20).result() == bytes(40 << 20)


def test_what_cannot_be_pickled_is_the_futures_error(executor):
    assert isinstance(executor.submit(lambda: (n for n in "a")).exception(), TypeError)
    assert isinstance(executor.submit(id, (n for n in "a")).exception(), TypeError)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        ((faults.too_many_processes, 12), "processes"),
        ((faults.too_many_threads, 40), "threads"),
        ((faults.too_much_memory, 300 << 20), "memory"),
    ],
)
def test_a_tree_past_its_allowance_is_killed_and_its_neighbour_goes_on(mark, tmp_path, call, word):
    with Executor(2, 60, processes=8, threads=30, memory=200 << 20) as executor:
        neighbour = executor.submit(faults.waits_for, tmp_path / "go")
        error = executor.submit(*call).exception()
        (tmp_path / "go").touch()
        assert neighbour.result() is None
    assert type(error) is OverLimit
    assert word in str(error)


def test_no_more_than_max_workers_run_at_once_and_waiting_is_off_the_clock(mark):
    def span(_):
        began = time.monotonic()
        time.sleep(0.2)
        return began, time.monotonic()

    with Executor(2, timeout=2) as executor:
        spans = list(executor.map(span, range(24)))
    assert max(sum(a <= began < b for a, b in spans) for began, _ in spans) == 2


def test_100_timeouts_leave_the_counts_where_they_began(mark):
    def counts():
        ours = mark.alive()
        return len(ours), sum(p.num_threads() for p in ours), sum(p.num_fds() for p in ours)

    def held_here():
        """These may fall, as what earlier tests left in this process ends."""
        return threading.active_count(), psutil.Process().num_fds()

    with Executor(4, timeout=60) as executor:
        # These start the keepers. As timeouts, they leave no template to be counted.
        for first in [executor.submit(faults.leaves_a_zombie, 0.1) for _ in range(4)]:
            first.exception()
        before, (threads, fds) = counts(), held_here()
        futures = [executor.submit(faults.leaves_a_zombie, 0.02) for _ in range(100)]
        assert {type(future.exception()) for future in futures} == {StepTimeout}
        assert counts() == before
        assert held_here()[0] <= threads
        assert held_here()[1] <= fds


def test_the_host_programs_own_children_are_neither_reaped_nor_signalled(executor):
    with (
        subprocess.Popen(["sh", "-c", "exit 7"]) as exited,
        subprocess.Popen(["sleep", "60"]) as living,
    ):
        assert type(executor.submit(faults.daemon_then_hangs, 0.1).exception()) is StepTimeout
        assert (exited.wait(), living.poll()) == (7, None)
        living.kill()


def test_it_works_in_a_daemonic_fork_of_a_program_that_uses_it(executor):
    assert executor.submit(int, "1").result() == 1

    def worker():
        with executor:
            code = executor.submit(int, "5").result()
        os._exit(code)

    process = multiprocessing.get_context("fork").Process(target=worker, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 5


def test_a_killed_private_supervisor_fails_its_calls_and_is_replaced(executor, mark, tmp_path):
    future = executor.submit(faults.daemon_then_hangs, 100, tmp_path / "ready")
    wait_until((tmp_path / "ready").exists)
    mark.running("processes.executor.server")[0].kill()
    assert type(future.exception()) is HostError
    assert executor.submit(int, "1").result() == 1


def test_nothing_outlives_a_private_supervisor_killed_with_its_keeper(executor, mark, tmp_path):
    future = executor.submit(faults.daemon_then_hangs, 100, tmp_path / "ready")
    wait_until((tmp_path / "ready").exists)
    [keeper] = mark.keepers()
    kill_together(keeper, keeper.parent())
    assert type(future.exception()) is HostError
    assert mark.alive() == []


def test_nothing_outlives_a_killed_host_program(mark, temp, tmp_path):
    code = (
        "import supervisor, tests.faults as f\n"
        f"supervisor.Executor(1, 100).submit(f.daemon_then_hangs, 100, '{tmp_path}/ready').result()"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as host:
        wait_until((tmp_path / "ready").exists)
        host.kill()
    wait_until(lambda: not mark.alive() and not list(temp.iterdir()))


def test_shutdown_cancels_what_waits_and_refuses_more(executor, tmp_path):
    running = [executor.submit(faults.waits_for, tmp_path / "go") for _ in range(2)]
    waiting = executor.submit(int)
    wait_until(lambda: all(future.running() for future in running))
    executor.shutdown(wait=False, cancel_futures=True)
    (tmp_path / "go").touch()
    assert waiting.cancelled()
    assert [future.result() for future in running] == [None, None]
    with pytest.raises(RuntimeError):
        executor.submit(int)


@pytest.mark.parametrize(
    "bad", [{"max_workers": 0}, {"timeout": -1}, {"timeout": None}, {"memory": 500}]
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Executor(**bad)


def test_a_frozen_private_supervisor_keeps_no_future_waiting(executor, mark, tmp_path):
    future = executor.submit(faults.sleeps, 1, tmp_path / "ready")
    wait_until((tmp_path / "ready").exists)
    mark.running("processes.executor.server")[0].suspend()
    assert type(future.exception(30)) is StepTimeout


def test_a_calls_own_error_is_not_taken_for_the_hosts(executor):
    error = executor.submit(lambda: os.write(os.open("/dev/full", os.O_WRONLY), b"x")).exception()
    assert type(error) is OSError


def test_it_works_in_a_daemon_with_closed_streams_and_blocked_signals(mark):
    code = """
import os, signal, supervisor
os.closerange(0, 3)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
with supervisor.Executor(1, 20) as executor:
    printed = executor.submit(print, "x", flush=True).exception()
    crashed = executor.submit(os._exit, 7).exception()
os._exit(1 if printed else crashed.exit_code)
"""
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 7


def test_a_child_starts_with_no_signal_blocked(executor):
    assert executor.submit(signal.pthread_sigmask, signal.SIG_BLOCK, []).result() == set()


def test_a_steps_timeout_may_be_written_as_in_the_file(executor):
    error = executor.submit(faults.sleeps, "250ms").exception()
    assert (type(error), error.seconds) == (StepTimeout, 0.25)
    with pytest.raises(ValueError, match="'soon' is not a duration"):
        executor.submit(faults.sleeps, "soon").result()


def test_it_works_on_a_python_without_the_pidfd_functions(mark, tmp_path, monkeypatch):
    """conda-forge's is one."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal\nvars(os).pop('pidfd_open', 0), vars(signal).pop('pidfd_send_signal', 0)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Executor(1, timeout=60) as executor:
        assert executor.submit(lambda: hasattr(os, "pidfd_open")).result() is False
        assert type(executor.submit(faults.daemon_then_hangs, 0.1).exception()) is StepTimeout


def test_a_keeper_loads_nothing_that_would_slow_every_fork(executor):
    """import-linter sees only our own imports, and not what the standard library's bring in."""
    loaded = executor.submit(eval, "set(__import__('sys').modules)").result()
    assert "supervisor.processes.keeper.kill" in loaded
    assert loaded.isdisjoint({"asyncio", "inspect", "logging", "psutil", "socket", "subprocess"})
