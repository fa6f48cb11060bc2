"""How many calls to keep in flight.

A hosted API says 429 when it has had enough, but a local server just queues. Its only sign is that
latency grows in step with the number in flight. So the limit moves in rounds: each round takes the
mean latency of calls begun at the present limit, and compares it with the usual one.

The usual latency is measured only at the starting limit or below, so a queue of our own making
never becomes usual. If the model itself slows down, the limit falls to there, and climbs again.
"""

import math
from statistics import fmean, stdev
from typing import NamedTuple

START = 4
FEWEST_SAMPLES = 4
USUAL_SAMPLES = 32
# Latency as a multiple of the usual one. In between, the server is busy and its queue short.
ROOM_BELOW = 1.25
QUEUE_ABOVE = 1.5
# Seconds of latency that say more about this host's scheduler than about the server.
NOISE = 0.025
# Past this share of the client's timeout, a longer queue would turn into failures.
NEAR_TIMEOUT = 0.6
ROUNDS_BEFORE_A_TRIAL = 4


class Ticket(NamedTuple):
    round: int
    # One of the first calls after a rise. It may have to wait for a keeper to start, and until it
    # has ended, the others say nothing about the new limit.
    pioneer: bool


class Concurrency:
    """Each method that can move the limit returns the reason when it does."""

    def __init__(self, ceiling: int, timeout: float) -> None:
        self.ceiling = ceiling
        self.limit = min(ceiling, START)
        self._round = 0
        self._near_timeout = NEAR_TIMEOUT * timeout
        self._samples: list[float] = []
        self._usual: list[float] = []
        self._doubling = True
        self._rounds_held = 0
        self._pioneers_to_begin = self._pioneers_out = 0

    def begin(self) -> Ticket:
        ticket = Ticket(self._round, self._pioneers_to_begin > 0)
        self._pioneers_to_begin -= ticket.pioneer
        self._pioneers_out += ticket.pioneer
        return ticket

    def end(self, ticket: Ticket) -> None:
        """For every call, however it went."""
        self._pioneers_out -= ticket.pioneer

    def pushed_back(self, ticket: Ticket, reason: str) -> str | None:
        """A 429 or a timeout. Calls of one round are refused together, and count as one sign."""
        if ticket.round != self._round:
            return None
        self._doubling = False
        return self._move(math.ceil(self.limit / 2), reason)

    def answered(self, ticket: Ticket, seconds: float) -> str | None:
        if ticket.round != self._round or self._pioneers_out:
            return None
        self._samples.append(seconds)
        if len(self._samples) < max(self.limit, FEWEST_SAMPLES):
            return None
        latency = fmean(self._samples)
        if self.limit <= START:
            self._learn(latency)
        usual = fmean(self._usual)
        load = latency / (usual + NOISE)
        # Answers differ in length, so a high mean counts only as far as chance cannot explain it.
        error = math.hypot(_relative_error(self._samples), _relative_error(self._usual))
        if self.limit > START and load / (1 + error) > QUEUE_ABOVE:
            self._doubling = False
            # A little more than the server's slots, so that it never waits for us.
            limit = max(math.ceil(self.limit * max(ROOM_BELOW / load, 0.5)), START)
            reason = f"latency rose from {usual:.2f}s to {latency:.2f}s, so the server is queueing"
            return self._move(min(limit, self.limit - 1), reason)
        if load / (1 + error) < ROOM_BELOW:
            return self._grow(latency)
        return self._move(self.limit, "")

    def _learn(self, latency: float) -> None:
        if self._usual and not 1 / QUEUE_ABOVE < latency / fmean(self._usual) < QUEUE_ABOVE:
            del self._usual[:-FEWEST_SAMPLES]
        self._usual = [*self._usual, *self._samples][-USUAL_SAMPLES:]

    def _grow(self, latency: float) -> str | None:
        step = self.limit if self._doubling else math.ceil(self.limit / 4)
        # Even if all the new calls only queue, they must still be answered in time.
        slower_half = fmean(sorted(self._samples)[len(self._samples) // 2 :])
        safe = int(self.limit * self._near_timeout / max(slower_half, NOISE))
        self._rounds_held += safe <= self.limit
        # A slow model is not always a full one, and only trying can tell.
        trial = self._rounds_held >= ROUNDS_BEFORE_A_TRIAL
        limit = max(min(self.limit + step, safe), self.limit + trial)
        return self._move(limit, f"latency is steady at {latency:.2f}s")

    def _move(self, limit: int, reason: str) -> str | None:
        before, self.limit = self.limit, max(1, min(limit, self.ceiling))
        self._samples.clear()
        if self.limit == before:
            return None
        self._round += 1
        self._pioneers_to_begin = self.limit - before + 1 if self.limit > before else 0
        self._rounds_held = 0
        return f"concurrency {before} -> {self.limit}: {reason}"


def _relative_error(samples: list[float]) -> float:
    """The standard error of the mean, as a share of it."""
    return stdev(samples) / math.sqrt(len(samples)) / (fmean(samples) + NOISE)
