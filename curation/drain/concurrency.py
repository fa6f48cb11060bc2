"""Adaptive concurrency: how many model calls to keep in flight.

A hosted API answers 429 when it is overloaded, but a local server just queues, and the only sign is
that latency grows with the number in flight. So the limit moves in rounds. Each round compares the
mean latency of the calls begun at the present limit with a baseline.

The baseline is measured only at the starting limit or below, so a queue that we caused never
becomes the baseline. If the model itself slows down, the limit falls to there, and climbs again.
"""

import math
from statistics import fmean, stdev
from typing import NamedTuple

START = 4
FEWEST_SAMPLES = 4
BASELINE_SAMPLES = 32
# Latency as a multiple of the baseline. In between, the server is busy and its queue is short.
ROOM_BELOW = 1.25
QUEUE_ABOVE = 1.5
# Seconds of latency that say more about this host's scheduler than about the server.
NOISE = 0.025
# Past this share of the client's timeout, a longer queue would turn into failures.
NEAR_TIMEOUT = 0.6
ROUNDS_BEFORE_A_PROBE = 4


class CallTicket(NamedTuple):
    """Ties a call to the round in which it began."""

    round: int
    # One of the first calls after a rise, which may have to wait for a keeper to start. Until it
    # has ended, the server has not felt the new limit, and no latency is sampled.
    warmup_call: bool


class ConcurrencyLimit:
    """Keeps `limit` between 1 and `ceiling`. It only decides; the caller enforces the limit.

    Bracket each call with `begin` and `end`, then report it with `record_latency` or `back_off`.
    Those two return a line for the log if the limit moved.
    """

    def __init__(self, ceiling: int, timeout: float) -> None:
        self.ceiling = ceiling
        self.limit = min(ceiling, START)
        self._held_from = START  # the limit that the ceiling has cut, or 0
        self._round = 0
        self._near_timeout = NEAR_TIMEOUT * timeout
        self._samples: list[float] = []
        self._baseline: list[float] = []
        self._slow_start = True  # the limit doubles until the first sign of overload
        self._rounds_held = 0
        self._warmups_to_begin = 0
        self._warmups_in_flight = 0

    def resize(self, ceiling: int) -> str | None:
        """Set a new ceiling. A limit that an earlier one has cut comes back as far as it can."""
        wanted, self.ceiling = max(self._held_from, self.limit), ceiling
        change = self._set_limit(wanted, f"there is room for {ceiling}")
        self._held_from = wanted if self.limit < wanted else 0
        return change

    def begin(self) -> CallTicket:
        warmup_call = self._warmups_to_begin > 0
        if warmup_call:
            self._warmups_to_begin -= 1
            self._warmups_in_flight += 1
        return CallTicket(self._round, warmup_call)

    def end(self, ticket: CallTicket) -> None:
        """End a call. It must follow every `begin`, however the call went."""
        if ticket.warmup_call:
            self._warmups_in_flight -= 1

    def back_off(self, ticket: CallTicket, reason: str) -> str | None:
        """Halve the limit for a 429 or a timeout. The calls of one round halve it only once."""
        if ticket.round != self._round:
            return None
        self._slow_start, self._held_from = False, 0
        return self._set_limit(math.ceil(self.limit / 2), reason)

    def record_latency(self, ticket: CallTicket, seconds: float) -> str | None:
        """Sample a successful call, and adjust the limit once the round has enough samples."""
        if ticket.round != self._round or self._warmups_in_flight:
            return None
        self._samples.append(seconds)
        if len(self._samples) < max(self.limit, FEWEST_SAMPLES):
            return None
        latency = fmean(self._samples)
        if self.limit <= START:
            self._update_baseline(latency)
        baseline = fmean(self._baseline)
        load = latency / (baseline + NOISE)
        # Answers differ in length, so a high mean counts only as far as chance cannot explain it.
        error = math.hypot(_relative_error(self._samples), _relative_error(self._baseline))
        if self.limit > START and load / (1 + error) > QUEUE_ABOVE:
            self._slow_start, self._held_from = False, 0
            # Aim a little above the server's slots, so that it never waits for us.
            limit = max(math.ceil(self.limit * max(ROOM_BELOW / load, 0.5)), START)
            rise = f"latency rose from {baseline:.2f}s to {latency:.2f}s"
            return self._set_limit(min(limit, self.limit - 1), f"{rise}, so the server is queueing")
        if load / (1 + error) < ROOM_BELOW:
            return self._grow(latency)
        self._samples.clear()
        return None

    def _update_baseline(self, latency: float) -> None:
        if self._baseline and not 1 / QUEUE_ABOVE < latency / fmean(self._baseline) < QUEUE_ABOVE:
            del self._baseline[:-FEWEST_SAMPLES]  # The model's speed has changed.
        self._baseline = [*self._baseline, *self._samples][-BASELINE_SAMPLES:]

    def _grow(self, latency: float) -> str | None:
        step = self.limit if self._slow_start else math.ceil(self.limit / 4)
        # Even if all the new calls only queue, they must still be answered before the timeout.
        slower_half = fmean(sorted(self._samples)[len(self._samples) // 2 :])
        safe = int(self.limit * self._near_timeout / max(slower_half, NOISE))
        if safe <= self.limit:
            self._rounds_held += 1
        limit = max(min(self.limit + step, safe), self.limit)
        if self._rounds_held >= ROUNDS_BEFORE_A_PROBE:
            # A slow model may still have free slots, so probe with one more call.
            limit = max(limit, self.limit + 1)
        return self._set_limit(limit, f"latency is steady at {latency:.2f}s")

    def _set_limit(self, limit: int, reason: str) -> str | None:
        before, self.limit = self.limit, max(1, min(limit, self.ceiling))
        self._samples.clear()
        if self.limit == before:
            return None
        self._round += 1
        self._warmups_to_begin = self.limit - before + 1 if self.limit > before else 0
        self._rounds_held = 0
        return f"concurrency {before} -> {self.limit}: {reason}"


def _relative_error(samples: list[float]) -> float:
    """The standard error of the mean, as a share of the mean."""
    return stdev(samples) / math.sqrt(len(samples)) / (fmean(samples) + NOISE)
