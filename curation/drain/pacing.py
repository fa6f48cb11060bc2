"""When the next request may go: after a 429, and under the limits for each minute."""

from curation.drain.policy import Stop
from curation.settings import ModelSettings
from supervisor import format_duration

FIRST_WAIT = 0.5
LONGEST_GUESSED_WAIT = 30.0


class Pace:
    """Times are on the monotonic clock. Requests are spaced evenly, because a provider may
    enforce a minute's limit over a few seconds."""

    def __init__(self, model: ModelSettings) -> None:
        self._max_wait = model.max_wait
        self._per_request = 60 / model.requests_per_minute if model.requests_per_minute else 0.0
        self._per_token = 60 / model.tokens_per_minute if model.tokens_per_minute else 0.0
        self._requests_from = self._tokens_from = self._paused_until = 0.0
        self._refused_since: float | None = None

    def not_before(self) -> float:
        return max(self._requests_from, self._tokens_from, self._paused_until)

    def charge(self, now: float, requests: int, tokens: float) -> None:
        """Count what has just been sent. Negative `tokens` take back part of an estimate."""
        if requests:
            self._requests_from = max(self._requests_from, now) + requests * self._per_request
            self._tokens_from = max(self._tokens_from, now)
        self._tokens_from += tokens * self._per_token

    def accepted(self) -> None:
        self._refused_since = None

    def refused(self, now: float, retry_after: float | None, detail: str) -> float:
        """A 429. Returns the pause, or raises Stop if the wait would pass its bound."""
        if self._refused_since is None:
            self._refused_since = now
        waited = now - self._refused_since
        # With no word from the server, waiting as long again doubles the wait each time.
        wait = retry_after or min(max(waited, FIRST_WAIT), LONGEST_GUESSED_WAIT)
        if waited + wait > self._max_wait:
            raise Stop(
                f"rate limited for {waited:.1f}s with {wait:.1f}s more to wait, which passes "
                f"max_wait of {format_duration(self._max_wait)} ({detail})"
            )
        self._paused_until = max(self._paused_until, now + wait)
        return wait
