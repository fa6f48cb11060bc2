"""Taking turns, in the supervisor: at a host, for a browser, and among a run's companies."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")
PER_HOST = 4
# Each company that has begun costs the supervisor memory, even while it only waits.
MOST_BEGUN = 500


class Gate:
    """A semaphore that lets the lowest rank in first, so a begun company ends before the next."""

    def __init__(self) -> None:
        self._inside = 0
        self._waiting: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def try_enter(self, limit: int) -> bool:
        if self._inside >= limit or self._waiting:
            return False
        self._inside += 1
        return True

    async def enter(self, limit: int, rank: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), limit, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                self._inside -= 1
            self._admit()
            raise

    def leave(self) -> None:
        self._inside -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting:
            *_, limit, turn = self._waiting[0]
            if not turn.cancelled():
                if self._inside >= limit:
                    return
                self._inside += 1
                turn.set_result(None)
            heapq.heappop(self._waiting)


# Shared by every job of this supervisor. A gate lasts while someone is in it or waits at it.
_host_gates: WeakValueDictionary[str, Gate] = WeakValueDictionary()


def gate_of(host: str) -> Gate:
    return _host_gates.setdefault(host, Gate())


def host_limit(host: str, per_host: int | None) -> int:
    """How many children may talk to a host at once. By default, this machine needs no sparing."""
    if per_host:
        return per_host
    try:
        ours = ip_address(host).is_loopback
    except ValueError:
        ours = host == "localhost"
    return MOST_BEGUN if ours else PER_HOST


class Pauses:
    """The origins that have asked for a pause with Retry-After."""

    def __init__(self) -> None:
        self._asked: dict[str, tuple[str, float, bool]] = {}

    def note(self, origin: str, company: str, now: float, seconds: float, *, for_all: bool) -> None:
        """One company's answer may be about its page. A second one's is about the host."""
        first, until, shared = self._asked.get(origin, (company, now, False))
        if until > now:
            for_all = for_all or shared or first != company
        self._asked[origin] = (company, max(until, now + seconds), for_all)

    def left(self, origin: str, now: float) -> float:
        _, until, for_all = self._asked.get(origin, ("", now, False))
        return max(until - now, 0.0) if for_all else 0.0


class Window:
    """Lets companies begin just fast enough to keep the slots full."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._begun = 0
        self._parked = 0
        self._changed = asyncio.Event()

    async def begin(self) -> None:
        while self._begun - self._parked >= self._width or self._begun >= MOST_BEGUN + self._width:
            self._changed.clear()
            await self._changed.wait()
        self._begun += 1

    def end(self) -> None:
        self._begun -= 1
        self._changed.set()

    async def park(self, wait: Awaitable[T]) -> T:
        """Wait for something other than a slot, and let another company begin meanwhile."""
        self._parked += 1
        self._changed.set()
        try:
            return await wait
        finally:
            self._parked -= 1

    @asynccontextmanager
    async def through(self, gate: Gate, limit: int, rank: int) -> AsyncIterator[None]:
        if not gate.try_enter(limit):
            await self.park(gate.enter(limit, rank))
        try:
            yield
        finally:
            gate.leave()
