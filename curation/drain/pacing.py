"""Client-side rate limiting: the pause after a 429, and the limits for each minute."""

from curation.drain.tally import DrainAborted
from curation.model.settings import ModelSettings
from supervisor import format_duration

FIRST_WAIT = 0.5
LONGEST_GUESSED_WAIT = 30.0
# The seconds that a request may take to reach a worker before it holds up the next.
USUAL_TRANSIT = 0.1


class RateLimiter:
    """Says when the next request may be sent. It never waits itself; the caller passes the time.

    Requests are spaced evenly, because a provider may enforce a minute's limit over a few seconds.
    """

    def __init__(self, model: ModelSettings) -> None:
        self._max_wait = model.max_wait
        self._per_request = 60 / model.requests_per_minute if model.requests_per_minute else 0.0
        self._per_token = 60 / model.tokens_per_minute if model.tokens_per_minute else 0.0
        self._requests_free_at = 0.0
        self._tokens_free_at = 0.0
        self._paused_until = 0.0
        self._refused_since: float | None = None
        self._in_transit: dict[object, float] = {}  # with when each was sent, oldest first

    def is_held_up(self, now: float) -> bool:
        """Whether a request is late on its way to a worker. More would arrive together with it."""
        oldest = next(iter(self._in_transit.values()), now)
        return bool(self._per_request or self._per_token) and now - oldest > USUAL_TRANSIT

    def departed(self, request: object, now: float) -> None:
        """A request that has been charged is on its way to a worker."""
        self._in_transit[request] = now

    def arrived(self, request: object, now: float, tokens: float) -> None:
        """A worker has begun the request. If that is late, the gap to the next counts from now."""
        self.forget(request)
        since = now - USUAL_TRANSIT
        self._requests_free_at = max(self._requests_free_at, since + self._per_request)
        self._tokens_free_at = max(self._tokens_free_at, since + tokens * self._per_token)

    def forget(self, request: object) -> None:
        self._in_transit.pop(request, None)

    def not_before(self) -> float:
        """The earliest time for the next request."""
        return max(self._requests_free_at, self._tokens_free_at, self._paused_until)

    def charge(self, now: float, requests: int, tokens: float) -> None:
        """Count what has just been sent. Negative `tokens` take back part of an estimate."""
        if requests:
            self._requests_free_at = max(self._requests_free_at, now) + requests * self._per_request
            self._tokens_free_at = max(self._tokens_free_at, now)
        self._tokens_free_at += tokens * self._per_token

    def accepted(self) -> None:
        """Record a response other than 429, which restarts the count towards `max_wait`."""
        self._refused_since = None

    def refused(self, now: float, retry_after: float | None, detail: str) -> float:
        """Record a 429 and return the pause. Raises DrainAborted if it would pass `max_wait`."""
        if self._refused_since is None:
            self._refused_since = now
        waited = now - self._refused_since
        # Without Retry-After, wait as long as we have so far. That doubles by elapsed time, so
        # many calls that are refused together count as one.
        wait = retry_after or min(max(waited, FIRST_WAIT), LONGEST_GUESSED_WAIT)
        if waited + wait > self._max_wait:
            raise DrainAborted(
                f"rate limited for {waited:.1f}s with {wait:.1f}s more to wait, which passes "
                f"max_wait of {format_duration(self._max_wait)} ({detail})"
            )
        self._paused_until = max(self._paused_until, now + wait)
        return wait
