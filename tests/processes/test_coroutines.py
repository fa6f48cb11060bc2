"""Coroutines in an Executor, the stacks of code that waits, and calls that are given up on."""

import asyncio
import concurrent.futures
import inspect
import pickle
import threading
import time

import pytest

from supervisor import Executor, StepclockError, StepTimeout, step
from supervisor.processes.protocol.messages import StepBegan, TaskRequest
from supervisor.processes.protocol.steps import OpenSteps
from tests import faults
from tests.helpers import wait_until
from tests.survivors import Mark


@pytest.fixture(scope="module")
def executor():
    """The long grace gives a child on a loaded machine the time to write its stack."""
    with Executor(2, timeout=60, grace=4) as executor:
        yield executor


def first_section(error):
    """The part of a stack that a reader sees first."""
    assert type(error) is StepTimeout
    return error.stack.partition("(most recent call first):")[2].partition("(most recent")[0]


async def waits_for_ever():
    await asyncio.Event().wait()


async def spins():
    while True:
        pass


async def yields_nothing():
    yield await asyncio.Event().wait()


async def iterates():
    async for _ in yields_nothing():
        pass


async def bystander():
    async with step("bystander", 500):
        await asyncio.sleep(600)


async def among_others(stall):
    async def stalls():
        async with step("stall", 0.3):
            await stall()

    await asyncio.gather(*(bystander() for _ in range(50)), stalls(), bystander())


def test_a_coroutine_function_gives_its_value_or_its_error(executor):
    async def divide(a, *, by):
        await asyncio.sleep(0)
        return a / by

    assert executor.submit(divide, 6, by=3).result() == 2
    assert type(executor.submit(divide, 6, by=0).exception()) is ZeroDivisionError


@pytest.mark.parametrize(
    ("stall", "name"),
    [(waits_for_ever, "waits_for_ever"), (spins, "spins"), (iterates, "yields_nothing")],
)
def test_a_stall_among_overlapping_steps_names_its_own_step_and_coroutine(executor, stall, name):
    error = executor.submit(among_others, stall).exception()
    assert str(error) == 'step "stall" timed out after 300 ms'
    assert f" in {name}\n" in first_section(error)
    assert "and 49 more at the same place" in error.stack or "and 50 more" in error.stack


def test_so_does_one_on_another_threads_loop(executor):
    def work():
        threading.Thread(target=asyncio.run, args=[among_others(waits_for_ever)]).start()
        time.sleep(600)

    assert " in waits_for_ever\n" in first_section(executor.submit(work).exception())


def test_each_call_of_a_decorated_coroutine_has_its_own_clock(executor):
    @step("nap", 1)
    async def nap(seconds):
        await asyncio.sleep(seconds)

    async def in_relay():
        """The naps overlap, and take longer than one clock from the first to the last."""
        naps = []
        for _ in range(12):
            naps.append(asyncio.create_task(nap(0.15)))
            await asyncio.sleep(0.1)
        return len(await asyncio.gather(*naps))

    assert inspect.iscoroutinefunction(nap)
    relay, hung = executor.submit(in_relay), executor.submit(nap, 600)
    assert (relay.result(), hung.exception().step) == (12, "nap")


def test_a_decorated_generator_has_a_clock_that_stops_at_each_yield(executor):
    @step("pages", 0.5)
    def pages(pause):
        while True:
            try:
                time.sleep((yield "page") or pause)
            except KeyError:
                return "caught"

    @step("stream", 0.5)
    async def stream():
        while True:
            yield await asyncio.sleep(0.1)

    async def reads_for_ever():
        async for _ in stream():
            pass

    def reads_slowly():
        next(source := pages(600))
        time.sleep(0.6)
        second = source.send(0.001)
        with pytest.raises(StopIteration, match="caught"):
            source.throw(KeyError)
        return second

    endless = [executor.submit(lambda: list(pages(0.1))), executor.submit(reads_for_ever)]
    assert [future.exception().step for future in endless] == ["pages", "stream"]
    assert executor.submit(reads_slowly).result() == "page"


def test_a_timeout_names_the_step_inside_it_and_not_one_that_only_overlaps():
    steps = OpenSteps(TaskRequest(b"", "call", 60, 1, 1, 1), 0)
    for began in [(1, "outer", 0, 5), (2, "inner", 1, None, 1), (3, "beside", 2, None)]:
        steps.open[began[0]] = StepBegan(*began)
    assert (steps.timed_out().step, steps.timed_out().detail) == ("outer", 'it was in "inner"')


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_hang_in_sync_playwright_names_the_users_own_line(executor, in_thread):
    def work():
        if in_thread:
            return concurrent.futures.ThreadPoolExecutor().submit(faults.page_spins, 0.3).result()
        return faults.page_spins(0.3)

    lines, start = inspect.getsourcelines(faults.page_spins)
    where = f'faults.py", line {start + len(lines) - 1} in page_spins'
    assert where in first_section(executor.submit(work).exception())


class RateLimitError(Exception):
    """As openai's, it cannot be called with its own `args`."""

    def __init__(self, message, *, response):
        super().__init__(message)
        self.status_code, self.response = 429, response


def test_an_exception_that_pickle_cannot_rebuild_keeps_its_type(executor):
    def work():
        raise RateLimitError("slow down", response=(n for n in "a generator does not pickle"))

    error = executor.submit(work).exception()
    assert (type(error), str(error), error.status_code) == (RateLimitError, "slow down", 429)


def test_one_whose_class_the_caller_cannot_have_is_named(executor, tmp_path):
    (tmp_path / "hidden.py").write_text("class Gone(KeyError): ...")

    def work():
        __import__("sys").path.append(str(tmp_path))
        raise __import__("hidden").Gone("x")

    error = executor.submit(work).exception()
    assert isinstance(error, KeyError)
    for one in (error, pickle.loads(pickle.dumps(error))):
        assert isinstance(one, StepclockError)
        assert (one.type_name, str(one)) == ("hidden.Gone", "hidden.Gone: 'x'")


def test_a_module_is_imported_once_for_many_calls_and_not_in_a_keeper(tmp_path, monkeypatch):
    (tmp_path / "counted.py").write_text(
        "import os\nPID = os.getpid()\ndef f(): return PID, os.getpid()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Executor(1, 60) as executor:
        keeper = faults.keeper_of(executor)
        seen = [executor.submit(__import__("counted").f).result() for _ in range(5)]
    importers, callers = map(set, zip(*seen, strict=True))
    assert (len(importers), len(callers), keeper in importers) == (1, 5, False)


def test_a_call_that_is_given_up_on_is_killed_and_frees_its_worker(tmp_path):
    with Mark().on_our_children() as mark, Executor(1, timeout=170, grace=0.5) as executor:
        running = executor.submit(faults.daemon_then_hangs, 170, tmp_path / "ready")
        waiting, done = executor.submit(time.sleep, 600), executor.submit(int, "1")
        wait_until((tmp_path / "ready").exists)
        assert not running.cancel()
        assert [executor.kill(one) for one in (waiting, running, waiting)] == [True, True, False]
        error = running.exception(30)
        assert (type(error), waiting.cancelled()) == (concurrent.futures.CancelledError, True)
        assert "in daemon_then_hangs" in str(error.__cause__)
        assert mark.running("sleep 600") == []
        assert (done.result(30), executor.kill(done), done.result()) == (1, False, 1)
        for _ in range(20):  # at any point of a call's start
            executor.kill(future := executor.submit(time.sleep, 600))
            with pytest.raises(concurrent.futures.CancelledError):
                future.result(30)


@pytest.mark.parametrize("kill_on_cancel", [True, False])
@pytest.mark.slow
def test_asyncio_kills_what_it_cancels_only_when_asked_to(tmp_path, kill_on_cancel):
    async def give_up(executor):
        future = executor.submit(faults.waits_for, tmp_path / "go", tmp_path / "ready")
        await asyncio.to_thread(wait_until, (tmp_path / "ready").exists)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(future), 0.01)
        return future

    with Executor(1, timeout=60, kill_on_cancel=kill_on_cancel) as executor:
        future = asyncio.run(give_up(executor))
        if not kill_on_cancel:
            (tmp_path / "go").touch()
        assert isinstance(future.exception(30), concurrent.futures.CancelledError) == kill_on_cancel
