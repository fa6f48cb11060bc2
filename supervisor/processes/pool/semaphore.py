"""Who goes next: a weighted semaphore's decisions, apart from its bookkeeping."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from supervisor.processes.protocol.messages import TaskRequest

# A run's own warm browser is worth a short wait: starting another takes about as long.
KEEP_WARM_FOR = 1.0
# Left to the host for the supervisor's own threads, and for a keeper that must be replaced.
SPARE_TASKS = 4
LASTING = 2.0


class Weight(NamedTuple):
    children: int = 0
    browsers: int = 0
    processes: int = 0
    threads: int = 0


def total(weights: Iterable[Weight]) -> Weight:
    return Weight(*map(sum, zip(*weights, strict=True)))


def weigh(order: TaskRequest, caps: Weight) -> Weight:
    """An order that asks for more than there is gets all there is, rather than waiting for ever."""
    threads = min(order.threads, caps.threads)
    return Weight(1, int(order.browser), min(order.processes, caps.processes, threads), threads)


def fits(order: TaskRequest, held: Weight, caps: Weight) -> bool:
    return all(a + b <= cap for a, b, cap in zip(held, weigh(order, caps), caps, strict=True))


def within_host(limits: Weight, room: int) -> Weight:
    """The caps in force where the host has `room` for that many more processes and threads."""
    room = max(room - SPARE_TASKS, 2)
    children = min(limits.children, room // 2)  # Each child comes with a keeper.
    threads = min(limits.threads, room - children)
    return Weight(children, limits.browsers, min(limits.processes, threads), threads)


class Waiting(Protocol):
    group: Hashable
    order: TaskRequest


class Warm(NamedTuple):
    """An idle child that could take more orders of the same group and module."""

    group: Hashable
    module: str | None
    browser: bool
    since: float


W = TypeVar("W", bound=Waiting)


class Queue(Generic[W]):
    """Waiters, in a lane for each group and kind of order. Only a lane's first can go next."""

    def __init__(self) -> None:
        self._lanes: dict[tuple[Hashable, bool, str | None], OrderedDict[W, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, waiter: W) -> None:
        self._lanes.setdefault(_lane(waiter), OrderedDict())[waiter] = None

    def remove(self, waiter: W) -> bool:
        """Its lane goes to the back, so that lanes take turns."""
        if waiter not in self._lanes.get(_lane(waiter), ()):
            return False
        lane = self._lanes.pop(_lane(waiter))
        del lane[waiter]
        if lane:
            self._lanes[_lane(waiter)] = lane
        return True

    def firsts(self) -> list[W]:
        return [next(iter(lane)) for lane in self._lanes.values()]

    def count(self, group: Hashable) -> int:
        return sum(len(lane) for key, lane in self._lanes.items() if key[0] == group)


def _lane(waiter: Waiting) -> tuple[Hashable, bool, str | None]:
    return waiter.group, waiter.order.browser, waiter.order.preload


def choose(
    waiting: Sequence[W],
    warm: Sequence[Warm],
    working: Sequence[Hashable],
    *,
    held: Weight,
    lasting: Weight,
    caps: Weight,
    now: float,
) -> tuple[W | None, int | None]:
    """The next move, as a waiter and an index into `warm`.

    Both: give that waiter the warm child. A waiter alone: start it. An index alone: end that warm
    child to make room. Neither: wait. `lasting` is the part of `held` that has been held for long.
    """
    share = Counter(working)
    full = False
    # The group with the fewest children goes first, so a long queue starves no other job.
    for waiter in sorted(waiting, key=lambda w: share[w.group]):
        wanted = (waiter.group, waiter.order.preload)
        for index, idle in enumerate(warm):
            if waiter.order.reuse > 1 and (idle.group, idle.module) == wanted:
                return waiter, index
        if full:
            continue
        if fits(waiter.order, held, caps):
            return waiter, None
        for_a_browser = waiter.order.browser and held.browsers >= caps.browsers
        for index, idle in enumerate(warm):
            if for_a_browser and not idle.browser:
                continue
            worth_keeping = idle.browser and idle.group == waiter.group and working
            if not worth_keeping or now - idle.since >= KEEP_WARM_FOR:
                return None, index
        # Small orders must not keep taking the room that a large one is waiting for. They do go
        # by if it waits for a browser's place or for lasting work, which holding them can't hasten.
        full = fits(waiter.order, lasting, caps) and not for_a_browser
        if full and not warm:
            break
    return None, None
