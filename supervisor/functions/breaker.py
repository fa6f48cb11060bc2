"""Decides when so many items have failed in a row that a run should stop."""

# A child that can't start after others have started may have met a passing fault.
START_FAILURES = 3


class Breaker:
    """Counts the items that have failed since the last success. A `limit` of 0 is none.

    An item counts from its first failed attempt. While `is_open`, no new item is started, but those
    in progress use their retries, and any success closes the breaker again.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._failed: set[int] = set()  # positions
        self._not_started: set[int] = set()
        self._has_started = False
        self._last = ""

    def note_success(self) -> None:
        self._failed.clear()
        self._not_started.clear()
        self._has_started = True

    def note_failure(self, position: int, detail: str, *, is_news: bool) -> None:
        """The function was called, and failed."""
        self._not_started.clear()
        self._has_started = True
        if is_news and self._limit:
            self._failed.add(position)
            self._last = detail

    def note_start_failure(self, position: int, detail: str) -> None:
        """The import, the browser or the setup failed, which no item is to blame for."""
        self._not_started.add(position)
        self._last = detail

    @property
    def cannot_start(self) -> bool:
        return len(self._not_started) >= (START_FAILURES if self._has_started else 1)

    @property
    def is_open(self) -> bool:
        return self.cannot_start or 0 < self._limit <= len(self._failed)

    def reason(self) -> str:
        if self.cannot_start:
            return f"the job's code could not start: {self._last}"
        return f"stopped after {len(self._failed)} failures in a row; the last: {self._last}"
