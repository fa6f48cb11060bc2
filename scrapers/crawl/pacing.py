"""Politeness towards hosts: a limit on concurrent requests, and pauses asked for by Retry-After."""

from dataclasses import dataclass
from weakref import WeakValueDictionary

from scrapers.crawl.semaphore import PrioritySemaphore
from supervisor.shared import is_loopback, origin_of

PER_HOST = 4
NO_LIMIT = 1_000_000
# A pause outlives the run that was asked for it, so an absurd one must not last until a restart.
LONGEST_PAUSE = 6 * 3600.0


@dataclass(frozen=True)
class _Pause:
    url: str | None  # the one address that it holds for, or None for the whole origin
    until: float


class HostPacing:
    """What all of a supervisor's jobs share about hosts. Instants are on one monotonic clock."""

    def __init__(self) -> None:
        # A semaphore lasts while someone holds it or waits for it.
        self._semaphores: WeakValueDictionary[str, PrioritySemaphore] = WeakValueDictionary()
        self._pauses: dict[str, _Pause] = {}

    def semaphore(self, host: str) -> PrioritySemaphore:
        return self._semaphores.setdefault(host, PrioritySemaphore())

    def pause(self, url: str, now: float, seconds: float, *, whole_origin: bool) -> None:
        """Note a Retry-After. One page's may be about that page; a second's is about the origin."""
        self._pauses = {key: pause for key, pause in self._pauses.items() if pause.until > now}
        origin, until = origin_of(url), now + min(seconds, LONGEST_PAUSE)
        if earlier := self._pauses.get(origin):
            whole_origin, until = whole_origin or earlier.url != url, max(until, earlier.until)
        self._pauses[origin] = _Pause(None if whole_origin else url, until)

    def pause_left(self, url: str, now: float) -> float:
        pause = self._pauses.get(origin_of(url))
        return max(pause.until - now, 0.0) if pause and pause.url in (None, url) else 0.0


def host_limit(host: str, per_host: int | None) -> int:
    """How many children may talk to a host at once. By default, loopback has no limit."""
    return per_host or (NO_LIMIT if is_loopback(host) else PER_HOST)
