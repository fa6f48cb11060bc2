"""Which waiting task goes next, and when a host error is tried again."""

from dataclasses import dataclass

import pytest

from supervisor.processes.pool.retries import pause_before_retry
from supervisor.processes.pool.semaphore import WaitQueue, WarmChild, choose
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.weight import Weight

SMALL = TaskRequest(b"", "call", 60, 1, processes=2, threads=8, module="tasks", reuse=5)
BROWSER = SMALL._replace(browser=True)
CAPS = Weight(4, 1, 100, 100)


@dataclass(eq=False)
class Waiter:
    group: object
    request: TaskRequest = SMALL


def queue_of(waiters):
    queue = WaitQueue()
    for waiter in waiters:
        queue.add(waiter)
    return queue


def next_move(queue, *, working=(), warm=(), held=None):
    held = held or Weight()
    candidates = queue.candidates(working, warm, now=10)
    return choose(candidates, warm, working, held=held, long_held=held, caps=CAPS, now=10)


def test_groups_take_turns_and_each_keeps_its_own_order():
    waiters = [Waiter(group) for group in "aaabbc"]
    queue, order = queue_of(waiters), []
    assert [queue.count(group) for group in "abcd"] == [3, 2, 1, 0]
    while queue:
        order.append(next_move(queue)[0])
        assert queue.remove(order[-1])
    assert [waiters.index(waiter) for waiter in order] == [0, 3, 5, 1, 4, 2]
    assert (queue.count("a"), queue.remove(waiters[0])) == (0, False)


def test_the_group_with_the_fewest_running_tasks_goes_first():
    assert next_move(queue_of(map(Waiter, "abc")), working="aabcc")[0].group == "b"


def test_a_task_past_its_runs_deadline_is_not_started():
    late, in_time = Waiter("a", SMALL._replace(run_deadline=9)), Waiter("b")
    assert next_move(queue_of([late, in_time])) == (in_time, None)


def test_a_thousand_runs_that_wait_for_a_browser_hide_neither_a_small_task_nor_a_warm_child():
    waiters = [Waiter(number, BROWSER) for number in range(1000)]
    queue, held = queue_of([*waiters, small := Waiter("small")]), Weight(1, 1, 2, 8)
    assert queue.candidates([], [], now=10) == [waiters[0], small]
    assert next_move(queue, held=held) == (small, None)
    warm = [WarmChild(700, BROWSER.child_key, True, 10)]
    assert queue.candidates([], warm, now=10) == [waiters[0], waiters[700], small]


@pytest.mark.parametrize(
    ("since", "first_since", "evicted"), [(9.99, 9.5, None), (9.9, 9.5, 0), (9.99, 8, 0)]
)
def test_another_run_evicts_a_warm_child_but_not_between_its_first_tasks(
    since, first_since, evicted
):
    warm = [WarmChild("a", SMALL.child_key, False, since, first_since)]
    assert next_move(queue_of([Waiter("b")]), warm=warm, held=CAPS) == (None, evicted)


@pytest.mark.parametrize(
    ("repeatable", "result", "retries"),
    [
        (False, TaskResult("host_error", started=False), 7),
        (True, TaskResult("host_error"), 3),
        (False, TaskResult("host_error"), 0),
        (True, TaskResult("host_error", started=False, retry=False), 0),
        (True, TaskResult("timed_out"), 0),
    ],
)
def test_how_often_a_task_is_tried_again(repeatable, result, retries):
    request = SMALL._replace(repeatable=repeatable)
    pauses = [pause_before_retry(request, result, made) for made in range(20)]
    assert pauses.index(None) == retries
