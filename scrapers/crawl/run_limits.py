"""What the companies of one run share: how many may begin, the browsers, and robots.txt."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.semaphore import PrioritySemaphore
from scrapers.protocol import FetchFailure
from supervisor import StepTimeout
from supervisor.shared import InvalidUrl, Weight, origin_of

# Each company that has begun costs the supervisor memory, even while it only waits.
MAX_WAITING = 500
MAX_ROBOTS_TEXT = 16 << 20
# A failure is kept too, or each company of the origin would wait for it in turn.
RobotsAnswer = str | FetchFailure | StepTimeout


class RobotsCache:
    """Each origin's robots.txt, or why it could not be read. When full, the oldest go."""

    def __init__(self) -> None:
        self._answers: dict[str, RobotsAnswer] = {}
        self._locks: WeakValueDictionary[str, PrioritySemaphore] = WeakValueDictionary()
        self._text_size = 0

    def get(self, origin: str) -> RobotsAnswer | None:
        return self._answers.get(origin)

    def put(self, origin: str, answer: RobotsAnswer) -> None:
        self._answers[origin] = answer
        self._text_size += _size(answer)
        while self._text_size > MAX_ROBOTS_TEXT:
            self._text_size -= _size(self._answers.pop(next(iter(self._answers))))

    def lock(self, origin: str) -> PrioritySemaphore:
        """Held, with a limit of 1, by the company that fetches the origin's file."""
        return self._locks.setdefault(origin, PrioritySemaphore())


class RunLimits:
    """Lets a run's companies begin just fast enough to keep its children busy.

    A company counts from `begin` to `end`, except while it is in `idle`.
    """

    def __init__(self, hosts: HostPacing, *, children: int = 1, browsers: int = 1) -> None:
        self.hosts = hosts
        self.robots = RobotsCache()
        self.browser_semaphore = PrioritySemaphore()
        self._begun = 0
        self._idle = 0
        self._origins: Counter[str] = Counter()
        self._changed = asyncio.Event()
        self.resize(Weight(children, browsers))

    def resize(self, caps: Weight) -> None:
        """Follow new caps. Companies that have begun go on."""
        self.browsers = max(min(caps.browsers, caps.children), 1)
        self.browser_semaphore.change_limit(self.browsers)
        # While one company is being saved, the next one's request already waits for its slot.
        self._width = 3 * caps.children
        self._changed.set()

    async def begin(self, url: str) -> None:
        """Wait until the company with this careers page may begin."""
        while self._begun - self._idle >= self._width or self._begun >= MAX_WAITING + self._width:
            self._changed.clear()
            await self._changed.wait()
        self._begun += 1
        with suppress(InvalidUrl):  # Its own scrape will say what is wrong.
            self._origins[origin_of(url)] += 1

    def end(self, url: str) -> None:
        self._begun -= 1
        self._changed.set()
        with suppress(InvalidUrl):
            origin = origin_of(url)
            self._origins[origin] -= 1
            if not self._origins[origin]:
                del self._origins[origin]

    def is_shared(self, origin: str) -> bool:
        """Whether several of the companies in progress have their careers page at this origin."""
        return self._origins[origin] > 1

    async def idle(self, wait: Awaitable[None]) -> None:
        """Wait for something other than a slot, and let another company begin meanwhile."""
        self._idle += 1
        self._changed.set()
        try:
            await wait
        finally:
            self._idle -= 1

    @asynccontextmanager
    async def holding(
        self, semaphore: PrioritySemaphore, limit: int, rank: int
    ) -> AsyncIterator[None]:
        if not semaphore.try_enter(limit):
            await self.idle(semaphore.enter(limit, rank))
        try:
            yield
        finally:
            semaphore.leave()


def _size(answer: RobotsAnswer) -> int:
    return len(answer) if isinstance(answer, str) else 0
