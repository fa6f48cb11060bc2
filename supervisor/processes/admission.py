"""Who goes next: a weighted semaphore's decisions, apart from its bookkeeping."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from supervisor.processes.messages import Order

# A run's own warm browser is worth a short wait: starting another takes about as long.
KEEP_WARM_FOR = 1.0
# Left to the host for the supervisor's own threads, and for a keeper that must be replaced.
SPARE_TASKS = 4


class Weight(NamedTuple):
    children: int = 0
    browsers: int = 0
    processes: int = 0
    threads: int = 0


def total(weights: Iterable[Weight]) -> Weight:
    return Weight(*map(sum, zip(*weights, strict=True)))


def weigh(order: Order, caps: Weight) -> Weight:
    """An order that asks for more than there is gets all there is, rather than waiting for ever."""
    threads = min(order.threads, caps.threads)
    return Weight(1, int(order.browser), min(order.processes, caps.processes, threads), threads)


def fits(order: Order, held: Weight, caps: Weight) -> bool:
    return all(a + b <= cap for a, b, cap in zip(held, weigh(order, caps), caps, strict=True))


def within_host(limits: Weight, room: int) -> Weight:
    """The caps in force where the host has `room` for that many more processes and threads."""
    room = max(room - SPARE_TASKS, 2)
    children = min(limits.children, room // 2)  # Each child comes with a keeper.
    threads = min(limits.threads, room - children)
    return Weight(children, limits.browsers, min(limits.processes, threads), threads)


class Waiting(Protocol):
    group: Hashable
    order: Order


class Warm(NamedTuple):
    """An idle child that could take more orders of the same group and module."""

    group: Hashable
    module: str | None
    since: float


W = TypeVar("W", bound=Waiting)


def choose(
    waiting: Sequence[W],
    warm: Sequence[Warm],
    working: Sequence[Hashable],
    *,
    held: Weight,
    caps: Weight,
    now: float,
) -> tuple[W | None, int | None]:
    """The next move, as a waiter and an index into `warm`.

    Both: give that waiter the warm child. A waiter alone: start it. An index alone: end that warm
    child to make room. Neither: wait.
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
        for index, idle in enumerate(warm):
            if idle.group != waiter.group or not working or now - idle.since >= KEEP_WARM_FOR:
                return None, index
        # Only a wait for a browser's place lets others by. Otherwise small orders would keep
        # taking the room that a large one is waiting for.
        full = not (waiter.order.browser and held.browsers >= caps.browsers)
        if full and not warm:
            break
    return None, None
