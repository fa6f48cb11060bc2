import asyncio
from types import SimpleNamespace

import pytest

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.failing_workers import REMEMBER, FailingWorkers
from supervisor.cluster.client.membership import cluster_fault
from supervisor.cluster.client.pool import ClusterPool
from supervisor.cluster.client.remote_task import RemoteTask
from supervisor.cluster.client.unfit_workers import PASS_OVER, UnfitWorkers
from supervisor.cluster.versions import Versions, difference
from supervisor.cluster.wire import WINDOW, Wire
from supervisor.config.cluster import ClusterSettings, checked_address
from supervisor.config.sections import Limits
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.records import WorkerReport
from supervisor.runs.command import even_share

OURS = Versions({"stepclock": "0.1.0", "Python": "3.11", "Dask": "2026.11.0"}, {"a": 1, "b": 2})


@pytest.mark.parametrize(
    ("theirs", "said"),
    [
        (OURS, None),
        (Versions({"Python": "3.11", "Dask": "2026.11.0"}), None),  # a scheduler
        (Versions({"Python": "3.13"}), "Python 3.13, and this host has 3.11"),
        (Versions({"Dask": "2027.1.0"}), "Dask 2027.1.0, and this host has 2026.11.0"),
        (Versions({"stepclock": "0.2.0"}, {"a": 9}), "stepclock 0.2.0, and this host has 0.1.0"),
        (Versions(OURS.named, {"a": 1}), "another build of stepclock 0.1.0: module b differs"),
    ],
)
def test_a_difference_of_versions_is_named(theirs, said):
    assert difference(theirs, OURS) == said


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("127.0.0.1:9000", "tcp://127.0.0.1:9000"),
        (" TCP://LocalHost/ ", "tcp://localhost:8786"),
        ("tcp://[::1]:1", "tcp://[::1]:1"),
        ("tls://dask.example", "tls://dask.example:8786"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, address):
    assert checked_address(typed) == address


@pytest.mark.parametrize(
    "typed",
    ["dask.example:8786", "tcp://0.0.0.0:1", "ws://127.0.0.1", "tls://", "tls://a:b", "tls://u@a"],
)
def test_any_other_address_is_refused(typed):
    with pytest.raises(ValueError, match="tls://"):
        checked_address(typed)


def test_a_cluster_has_a_fault_unless_a_worker_is_ready():
    def worker(state):
        return WorkerReport(name="w", address="", host="", version="", state=state, reason="why")

    assert cluster_fault("S", None, [worker("silent"), worker("ready")]) is None
    assert cluster_fault("S", None, [worker("failing")]) is None
    assert cluster_fault("S", "is away", [worker("ready")]) == "the scheduler at S is away"
    assert cluster_fault("S", None, []) == "the scheduler at S has no worker"
    assert cluster_fault("S", None, [worker("refused")]).endswith('"w" is refused, as why')


def test_a_lost_task_that_is_not_repeatable_has_no_result_while_its_lease_lasts():
    async def lose_both():
        tasks = []
        for repeatable in (False, True):
            request = TaskRequest(b"", "task", 60, 0.25, 1, 1, repeatable=repeatable)
            tasks.append(RemoteTask(request, None, TaskObserver(), run=None, worker="w"))
            tasks[-1].lose("why", last_heard=uptime(), lease_ends=uptime() + 3600)
        await asyncio.wait_for(tasks[1].done.wait(), 30)
        return [task.result and task.result.kind for task in tasks]

    assert asyncio.run(lose_both()) == [None, "host_error"]


def test_a_retry_avoids_the_worker_that_failed_it_and_a_run_avoids_one_that_keeps_failing():
    unfit, both, request = UnfitWorkers(), {"sick", "well"}, TaskRequest(b"", "task", 60, 1, 1, 1)

    def task():
        return RemoteTask(request, None, TaskObserver(), run="run", address="sick")

    def end(kind):
        unfit.judge(ended := task(), TaskResult(kind, retry=True), both, now=0)
        return ended

    assert unfit.candidates(end("host_error"), both, 0) == {"well"}
    for kind in ("host_error", "returned", "host_error", "host_error"):
        end(kind)
        assert unfit.candidates(task(), both, 0) == both
    failed = end("host_error")
    assert unfit.candidates(task(), both, PASS_OVER - 1) == {"well"}
    assert unfit.candidates(task(), both, PASS_OVER) == both
    assert unfit.candidates(failed, {"sick"}, 0) == {"sick"}


def test_an_items_next_task_avoids_the_worker_that_failed_its_last_until_one_works():
    unfit, both, item = UnfitWorkers(), {"sick", "well"}, TaskObserver()

    def task(item, address=None):
        request, failed_on = TaskRequest(b"", "task", 60, 1, 1, 1), unfit.failed_on(item)
        return RemoteTask(request, None, item, run="run", address=address, failed_on=failed_on)

    unfit.judge(task(item, "sick"), TaskResult("returned", caught_host_error=True), both, 0)
    assert unfit.candidates(task(item), both, 0) == {"well"}
    assert unfit.candidates(task(TaskObserver()), both, 0) == both
    unfit.judge(task(item, "well"), TaskResult("returned"), both, 0)
    assert unfit.candidates(task(item), both, 0) == both


def test_a_worker_is_failing_if_three_tasks_in_a_row_fail_there_that_another_can_do():
    failing, request = FailingWorkers(), TaskRequest(b"", "task", 60, 1, 1, 1)

    def after(worker, *kinds, run=7, job="j"):
        run = SimpleNamespace(id=run, job=job)
        task = RemoteTask(request, None, TaskObserver(), run=run, instance=worker)
        for kind in kinds:
            failing.note(task, TaskResult(kind, "password=hunter2"), now=0)
        return failing.reasons(now=1)

    errors = ["host_error"] * 3
    assert after("sick", *errors, run=5) == after("well", *errors, run=5) == {}  # the job's fault
    assert after("well", "returned", run=6) == {}
    assert after("sick", "returned", *errors[1:]) == after("well", "returned") == {}
    named = after("sick", "host_error", "stopped")
    assert list(named) == ["sick"] and "--run 7" in named["sick"] and "hunter2" not in named["sick"]
    assert after("sick", "returned", job="other") == after("well", "returned", run=8) == named
    assert after("sick", "returned") == {}
    assert after("sick", *errors) == named and failing.reasons(REMEMBER) == {}


def test_a_task_that_waits_for_its_first_worker_gets_the_usual_allowance():
    capacity = ClusterPool(ClusterSettings(scheduler="127.0.0.1")).capacity()
    assert capacity.children == 1 and even_share(capacity) == even_share(Limits().caps)


class BufferingComm:
    """Like Dask's, it takes all that is written, however slowly the other end reads."""

    def __init__(self, incoming, outgoing):
        self.read, self.write = incoming.get, outgoing.put


def test_a_heartbeat_passes_a_large_message_and_the_rest_keep_their_order():
    async def exchange():
        there, back = asyncio.Queue(), asyncio.Queue()
        near, far = Wire(BufferingComm(back, there)), Wire(BufferingComm(there, back))

        async def take_confirmations():
            while True:
                await near.receive()

        confirming = asyncio.create_task(take_confirmations())
        near.send(large)
        received = await far.receive()
        near.send("small")
        near.send_beat("beat")
        while len(received) < 3:
            received += await far.receive()
        confirming.cancel()
        return received

    large = bytes(range(256)) * (5 * WINDOW // 256)
    assert asyncio.run(asyncio.wait_for(exchange(), 30)) == ["beat", large, "small"]
