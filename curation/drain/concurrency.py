"""How many calls to keep in flight.

A hosted API says 429 when it has had enough, but a local server just queues. Its only sign is that
latency grows in step with the number in flight. So the limit moves in rounds: each round takes the
mean latency of calls begun at the present limit, and compares it with the lowest seen.
"""

import math
from statistics import fmean

START = 4
FEWEST_SAMPLES = 4
# Latency as a multiple of the unloaded one. In between, the server is busy and its queue short.
ROOM_BELOW = 1.25
QUEUE_ABOVE = 1.6
# Seconds of latency that say more about this host's scheduler than about the server.
NOISE = 0.025
# Past this share of the client's timeout, a longer queue would turn into failures.
NEAR_TIMEOUT = 0.5


class Concurrency:
    """Each method that can move the limit returns the reason when it does."""

    def __init__(self, ceiling: int, timeout: float) -> None:
        self.ceiling = ceiling
        self.limit = min(ceiling, START)
        self.round = 0
        self._timeout = timeout
        self._samples: list[float] = []
        self._unloaded: float | None = None
        self._doubling = True
        self._expected_below: float | None = None

    def pushed_back(self, begun_in: int, reason: str) -> str | None:
        """A 429 or a timeout. Calls of one round are refused together, and count as one sign."""
        if begun_in != self.round:
            return None
        self._doubling = False
        self._expected_below = None
        return self._move(math.ceil(self.limit / 2), reason)

    def answered(self, begun_in: int, seconds: float) -> str | None:
        if begun_in != self.round:
            return None
        self._samples.append(seconds)
        if len(self._samples) < max(self.limit, FEWEST_SAMPLES):
            return None
        latency = fmean(self._samples)
        unloaded = self._update_unloaded(latency)
        load = latency / (unloaded + NOISE)
        if load > QUEUE_ABOVE:
            return self._shorten_queue(latency, unloaded, load)
        if load < ROOM_BELOW:
            step = self.limit if self._doubling else math.ceil(self.limit / 4)
            # Even if all the new calls only queue, they must still be answered in time.
            safe = int(self.limit * NEAR_TIMEOUT * self._timeout / max(latency, NOISE))
            limit = max(min(self.limit + step, safe), self.limit + (latency < self._near_timeout))
            return self._move(limit, f"latency is steady at {latency:.2f}s")
        return self._move(self.limit, "")

    @property
    def _near_timeout(self) -> float:
        return NEAR_TIMEOUT * self._timeout

    def _update_unloaded(self, latency: float) -> float:
        if self._unloaded is None:
            # Even the first round may queue, but its quickest call did not.
            self._unloaded = min(self._samples)
        elif self.limit == 1 or latency > (self._expected_below or math.inf):
            # Sending less did not help, so there was no queue: the model itself is slower.
            self._unloaded = latency
        else:
            self._unloaded = min(self._unloaded, latency)
        self._expected_below = None
        return self._unloaded

    def _shorten_queue(self, latency: float, unloaded: float, load: float) -> str | None:
        self._doubling = False
        # A little more than the server's slots, so that it never waits for us.
        limit = max(math.ceil(self.limit / load * ROOM_BELOW), math.ceil(self.limit / 2))
        if limit < self.limit:
            self._expected_below = latency * (1 + limit / self.limit) / 2
        reason = f"latency rose from {unloaded:.2f}s to {latency:.2f}s, so the server is queueing"
        return self._move(limit, reason)

    def _move(self, limit: int, reason: str) -> str | None:
        before, self.limit = self.limit, max(1, min(limit, self.ceiling))
        self._samples.clear()
        self.round += 1
        return f"concurrency {before} -> {self.limit}: {reason}" if self.limit != before else None
