"""A semaphore with priorities, for the places at a host, for browsers and for robots.txt."""

import asyncio
import heapq
import itertools


class PrioritySemaphore:
    """A semaphore that admits the lowest rank first, so that a begun company ends before the next.

    Each caller brings its own limit, since jobs that share a host may set different ones.
    """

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

    def change_limit(self, limit: int) -> None:
        """Replace the limit of every caller that waits."""
        self._waiting = [(rank, arrival, limit, turn) for rank, arrival, _, turn in self._waiting]
        self._admit()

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
