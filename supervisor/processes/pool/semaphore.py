"""The pool's weighted semaphore: its wait queue, and the choice of the task that goes next.

The choice is a plain function of what is held and what waits. The pool carries it out.
"""

import itertools
import math
from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from supervisor.processes.protocol.messages import TaskRequest
from supervisor.weight import Weight

# A run's own warm browser is worth a short wait: starting another takes about as long.
KEEP_WARM_FOR = 1.0
# A run hands its warm child the next task a moment after the last one's result. For that moment,
# in the child's first WARM_TURN seconds of warmth, no other run may evict it. Otherwise two runs
# that share a slot would each pay their imports for every task.
HANDOVER, WARM_TURN = 0.05, 1.0
# A task that has held its weight for this many seconds is not expected to end soon.
LONG_HELD_AFTER = 2.0


def total(weights: Iterable[Weight]) -> Weight:
    return Weight(*map(sum, zip(*weights, strict=True)))


def weigh(request: TaskRequest, caps: Weight) -> Weight:
    """What a task holds. One that asks for more than the caps gets the caps, and so can start."""
    wanted = request.weight
    threads = min(wanted.threads, caps.threads)
    return Weight(1, wanted.browsers, min(wanted.processes, caps.processes, threads), threads)


def fit_template(request: TaskRequest, caps: Weight) -> TaskRequest:
    """A task whose allowance takes all of a cap keeps that, and goes without a template."""
    is_full = request.processes >= caps.processes or request.threads >= caps.threads
    return request._replace(template=False) if request.template and is_full else request


def fits(request: TaskRequest, held: Weight, caps: Weight) -> bool:
    return all(a + b <= cap for a, b, cap in zip(held, weigh(request, caps), caps, strict=True))


class Waiter(Protocol):
    group: Hashable
    request: TaskRequest


class WarmChild(NamedTuple):
    """An idle child that could take more tasks of the same group and `child_key`."""

    group: Hashable
    key: Hashable
    browser: bool
    since: float  # its last result
    first_since: float = -math.inf  # its first result

    def is_in_handover(self, now: float) -> bool:
        return now - self.since < HANDOVER and now - self.first_since < WARM_TURN


W = TypeVar("W", bound=Waiter)


class _Lane(NamedTuple, Generic[W]):
    turn: int  # among all lanes, the lowest has waited longest
    waiters: OrderedDict[W, None]


class WaitQueue(Generic[W]):
    """Waiters, in a FIFO lane for each size of task, group and `child_key`. Lanes take turns.

    No method costs more when more groups wait.
    """

    def __init__(self) -> None:
        self._by_size: dict[Weight, OrderedDict[tuple[Hashable, Hashable], _Lane[W]]] = {}
        self._counts: Counter[Hashable] = Counter()
        self._turns = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def add(self, waiter: W) -> None:
        size, key = _place(waiter)
        lanes = self._by_size.setdefault(size, OrderedDict())
        if key not in lanes:
            lanes[key] = _Lane(next(self._turns), OrderedDict())
        lanes[key].waiters[waiter] = None
        self._counts[waiter.group] += 1

    def remove(self, waiter: W) -> bool:
        """Returns whether it was waiting. Its lane goes to the back."""
        size, key = _place(waiter)
        lanes = self._by_size.get(size)
        if not lanes or key not in lanes or waiter not in lanes[key].waiters:
            return False
        waiters = lanes.pop(key).waiters
        del waiters[waiter]
        if waiters:
            lanes[key] = _Lane(next(self._turns), waiters)
        elif not lanes:
            del self._by_size[size]
        self._counts[waiter.group] -= 1
        if not self._counts[waiter.group]:
            del self._counts[waiter.group]
        return True

    def count(self, group: Hashable) -> int:
        return self._counts[group]

    def candidates(
        self, working: Sequence[Hashable], warm: Sequence[WarmChild], now: float
    ) -> list[W]:
        """The waiters that could go next, best first. `working` has each running task's group.

        The group with the fewest running tasks is best, so a long queue starves no other job.
        Tasks of one size fit alike, so of each size the search stops at the first idle group.
        """
        running, found = Counter(working), dict[int, W]()
        for lanes in self._by_size.values():
            for lane in lanes.values():
                if first := _first_if_in_time(lane, now):
                    found[lane.turn] = first
                    if first.group not in running:
                        break
            for key in {(child.group, child.key) for child in warm}:
                if key in lanes and (first := _first_if_in_time(lanes[key], now)):
                    found[lanes[key].turn] = first
        turns = sorted(found, key=lambda turn: (running[found[turn].group], turn))
        return [found[turn] for turn in turns]


def _place(waiter: Waiter) -> tuple[Weight, tuple[Hashable, Hashable]]:
    return waiter.request.weight, (waiter.group, waiter.request.child_key)


def _first_if_in_time(lane: _Lane[W], now: float) -> W | None:
    """A task past its run's deadline is about to be cancelled, and must read as never started."""
    first = next(iter(lane.waiters))
    return first if now < (first.request.run_deadline or math.inf) else None


def choose(
    candidates: Iterable[W],
    warm: Sequence[WarmChild],
    working: Sequence[Hashable],
    *,
    held: Weight,
    long_held: Weight,
    caps: Weight,
    now: float,
) -> tuple[W | None, int | None]:
    """The next move, as a waiter and an index into `warm`.

    Both: give that waiter the warm child. A waiter alone: start it. An index alone: evict that warm
    child to make room. Neither: wait. `working` has the group of each running task, and
    `long_held` is the part of `held` that is older than `LONG_HELD_AFTER`.
    """
    blocked = False
    for waiter in candidates:
        wanted = (waiter.group, waiter.request.child_key)
        for index, child in enumerate(warm):
            if waiter.request.keeps_child and (child.group, child.key) == wanted:
                return waiter, index
        if blocked:
            continue
        if fits(waiter.request, held, caps):
            return waiter, None
        lacks_browser = waiter.request.browser and held.browsers >= caps.browsers
        for index, child in enumerate(warm):
            own_browser = child.browser and child.group == waiter.group and working
            worth_keeping = own_browser and now - child.since < KEEP_WARM_FOR
            if child.group != waiter.group and child.is_in_handover(now):
                continue
            if not worth_keeping and (child.browser or not lacks_browser):
                return None, index
        # Block the tasks behind this one, or small ones would keep taking the room that it needs.
        # Let them pass when blocking them would not start this one sooner.
        blocked = fits(waiter.request, long_held, caps) and not lacks_browser
        if blocked and not warm:
            break
    return None, None
