"""Getting a run's orders to children, with the manners that no single child can keep."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from scrapers.catalog.company import Company
from scrapers.crawl import tasks
from scrapers.crawl.pacing import Gate, Pauses, Window, gate_of, host_limit
from scrapers.crawl.source_selection import backoff
from scrapers.fetch.addresses import host_of, origin_of
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError
from supervisor import Item, Run, StepTimeout, Task

MOST_ROBOTS_TEXT = 16 << 20


class Traffic:
    """What the companies of one run share."""

    def __init__(
        self,
        *,
        children: int,
        browsers: int,
        per_host: int | None,
        pages_per_browser: int,
    ) -> None:
        # While one company is being saved, the next one's order is already waiting for its slot.
        self.window = Window(3 * children)
        self.browser_gate = Gate()
        self.browsers = browsers
        self.per_host = per_host
        self.pages_per_browser = pages_per_browser
        self.pauses = Pauses()
        self.robots: dict[str, str | FetchFailure | StepTimeout] = {}
        self.robots_gates: WeakValueDictionary[str, Gate] = WeakValueDictionary()
        self._robots_text = 0
        self._origins: set[str] = set()
        self.shared_origins: set[str] = set()

    def note(self, company: Company) -> None:
        with suppress(ScrapeError):  # Its own scrape will say what is wrong.
            origin = origin_of(company.url)
            (self.shared_origins if origin in self._origins else self._origins).add(origin)

    def keep_robots(self, origin: str, text: str) -> None:
        self.robots[origin] = text
        self._robots_text += len(text)
        while self._robots_text > MOST_ROBOTS_TEXT:
            oldest = self.robots.pop(next(iter(self.robots)))
            self._robots_text -= len(oldest) if isinstance(oldest, str) else 0


class ItemCourier:
    """One company's orders. Whatever it waits for, it waits for outside any slot."""

    def __init__(self, traffic: Traffic, run: Run, item: Item, rank: int) -> None:
        self._traffic = traffic
        self._run = run
        self._item = item
        self._rank = rank
        self._waited = 0.0

    def seconds_left(self) -> float:
        return self._item.time_left() - self._waited

    async def wait(self, seconds: float) -> bool:
        if seconds >= min(self.seconds_left(), self._run.time_left()):
            return False
        self._item.log.info("waiting {:.1f} s before the next request", seconds)
        self._waited += seconds
        await self._traffic.window.park(asyncio.sleep(seconds))
        return True

    async def send(self, order: PageRequest) -> PageResult:
        if order.robots is not None:
            return await self._page(order)
        traffic, origin = self._traffic, origin_of(order.url)
        if (robots := traffic.robots.get(origin)) is None:
            gate = traffic.robots_gates.setdefault(origin, Gate())
            async with traffic.window.through(gate, 1, self._rank):
                if (robots := traffic.robots.get(origin)) is None:
                    # With nobody else waiting for them, the rules need no child of their own.
                    if origin not in traffic.shared_origins and not order.browser:
                        return await self._page(order)
                    robots = await self._fetch_robots(order, origin)
        if isinstance(robots, StepTimeout):
            raise StepTimeout(robots.step, robots.seconds, note=f"for another company on {origin}")
        if isinstance(robots, FetchFailure):
            return PageResult(order.url, robots)
        return await self._page(replace(order, robots=robots))

    async def _fetch_robots(self, order: PageRequest, origin: str) -> str | FetchFailure:
        """Its failure is kept too, or each company of the origin would wait for it in turn."""
        order = replace(order, browser=False)
        for attempt in range(order.settings.retries + 1):
            try:
                report = await self._call(order, tasks.robots_task(order))
            except StepTimeout as error:
                self._traffic.robots[origin] = StepTimeout(error.step, error.seconds)
                raise
            if not (failure := report.failure):
                return report.robots or ""
            again = failure.transient and attempt < order.settings.retries
            if not (again and await self.wait(backoff(attempt, failure, order.settings))):
                break
        assert failure
        self._traffic.robots[origin] = final = replace(failure, transient=False)
        return final

    async def _page(self, order: PageRequest) -> PageResult:
        return await self._call(order, tasks.page_task(order, self._traffic.pages_per_browser))

    async def _call(self, order: PageRequest, task: Task) -> PageResult:
        traffic, host, origin = self._traffic, host_of(order.url), origin_of(order.url)
        while True:
            async with AsyncExitStack() as turns:
                # The browser first: those who queue for one must not hold the host's places.
                gates = [(traffic.browser_gate, traffic.browsers)] if order.browser else []
                for gate, limit in (*gates, (gate_of(host), host_limit(host, traffic.per_host))):
                    await turns.enter_async_context(traffic.window.through(gate, limit, self._rank))
                if not (pause := traffic.pauses.left(origin, time.monotonic())):
                    report: PageResult = await self._item.call(task)
                    self._learn(order, origin, report)
                    return report
            if not await self.wait(pause):
                detail = f"{host} has asked for a pause of {pause:.0f} s more, which is too long"
                return PageResult(order.url, FetchFailure(detail, status=429))

    def _learn(self, order: PageRequest, origin: str, report: PageResult) -> None:
        if report.robots is not None:
            self._traffic.keep_robots(origin, report.robots)
        if report.failure and report.failure.transient and (pause := report.failure.retry_after):
            self._traffic.pauses.note(
                origin, self._item.name, time.monotonic(), pause, for_all=bool(order.board)
            )
