"""Sends one company's requests to children, with redirects, retries, robots.txt and pacing.

Each of those is one method here, and each wraps the next.
"""

import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from scrapers.crawl.pacing import host_limit
from scrapers.crawl.run_limits import RobotsAnswer, RunLimits
from scrapers.crawl.runners import TaskRunner
from scrapers.crawl.tasks import page_task, robots_task
from scrapers.protocol import MAX_REDIRECTS, FetchFailure, PageRequest, PageResult
from supervisor import StepTimeout, Task
from supervisor.shared import InvalidUrl, backoff, host_of, origin_of


class Dispatcher:
    """Reads pages for one company, and carries its cookies from each request to the next.

    A site's failure is returned in the result. A timeout, a crash or a host's fault is raised.
    All waiting happens outside any slot. A lower `rank` gets its turn first.
    """

    def __init__(
        self, runner: TaskRunner, limits: RunLimits, rank: int = 0, cookies: bytes = b""
    ) -> None:
        self._runner = runner
        self._limits = limits
        self._rank = rank
        self.cookies = cookies

    def has_time_for(self, request: PageRequest) -> bool:
        """Whether the company's clock has room for this request to use all of its own.

        A recipe's request must also leave room for the browser to take over.
        """
        clock = request.settings.browser if request.browser else request.settings.http
        if request.recipe:
            clock += request.settings.browser
        return self._runner.time_left() > clock

    async def read(
        self, request: PageRequest, stop_at: Callable[[str], object] = lambda url: False
    ) -> PageResult:
        """Follow redirects to a page. An address that `stop_at` accepts gives an empty result."""
        first_url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            try:
                host_of(request.url)
            except InvalidUrl as error:
                return PageResult(request.url, FetchFailure(str(error)))
            if stop_at(request.url):
                return PageResult(request.url)
            result = await self._with_retries(self._with_robots, request)
            if not result.moved_to:
                return result
            request = replace(request, url=result.moved_to)
        detail = f"more than {MAX_REDIRECTS} redirects from {first_url}"
        return PageResult(first_url, FetchFailure(detail))

    async def _with_retries(
        self, send: Callable[[PageRequest], Awaitable[PageResult]], request: PageRequest
    ) -> PageResult:
        """Send again after a transient failure, while the company's clock has room."""
        settings, attempt = request.settings, 0
        while True:
            result = await send(replace(request, cookies=self.cookies))
            self.cookies = result.cookies or self.cookies
            failure = result.failure
            if not (failure and failure.transient):
                return result
            if attempt == settings.retries or not self.has_time_for(request):
                return result
            pause = backoff(attempt, settings.http, failure.retry_after)
            if not await self._wait(pause):
                detail = f"{failure.detail}; there is no time to wait {pause:.0f} s for another try"
                return PageResult(result.url, replace(failure, detail=detail))
            attempt += 1

    async def _with_robots(self, request: PageRequest) -> PageResult:
        """Send the request with its origin's robots.txt, which a run fetches once."""
        if request.robots is not None:
            return await self._paced(request, page_task(request))
        limits, origin = self._limits, origin_of(request.url)
        if (answer := limits.robots.get(origin)) is None:
            async with limits.holding(limits.robots.lock(origin), 1, self._rank):
                if (answer := limits.robots.get(origin)) is None:
                    # If no other company waits for the file, it needs no task of its own.
                    if not (limits.is_shared(origin) or request.browser):
                        return await self._paced(request, page_task(request))
                    answer = await self._fetch_robots(replace(request, browser=False))
        if isinstance(answer, StepTimeout):
            raise StepTimeout(answer.step, answer.seconds, note=f"for another company on {origin}")
        if isinstance(answer, FetchFailure):
            return PageResult(request.url, answer)
        return await self._with_robots(replace(request, robots=answer))

    async def _fetch_robots(self, request: PageRequest) -> RobotsAnswer:
        cache, origin = self._limits.robots, origin_of(request.url)
        try:
            result = await self._with_retries(lambda r: self._paced(r, robots_task(r)), request)
        except StepTimeout as error:
            cache.put(origin, StepTimeout(error.step, error.seconds))
            raise
        if not result.failure:
            return result.robots or ""
        failure = replace(result.failure, transient=False)  # It has had its retries.
        cache.put(origin, failure)
        return failure

    async def _paced(self, request: PageRequest, task: Task) -> PageResult:
        """Run the task once the host has a free place, and any pause that it asked for is over."""
        limits, host = self._limits, host_of(request.url)
        # The browser first: a company that queues for one must not hold a place at the host.
        places = [(limits.browser_semaphore, limits.browsers)] if request.browser else []
        places.append((limits.hosts.semaphore(host), host_limit(host, request.settings.per_host)))
        while True:
            async with AsyncExitStack() as held:
                for semaphore, limit in places:
                    await held.enter_async_context(limits.holding(semaphore, limit, self._rank))
                if not (pause := limits.hosts.pause_left(request.url, time.monotonic())):
                    result = await self._runner.call(task)
                    self._share(request, result)
                    return result
            if not await self._wait(pause):
                detail = f"{host} has asked for a pause of {pause:.0f} s more, which is too long"
                return PageResult(request.url, FetchFailure(detail, status=429))

    def _share(self, request: PageRequest, result: PageResult) -> None:
        """Pass on what other companies must know: robots.txt, and a Retry-After."""
        if result.robots is not None:
            self._limits.robots.put(origin_of(request.url), result.robots)
        failure = result.failure
        if failure and failure.transient and failure.retry_after:
            self._limits.hosts.pause(
                request.url, time.monotonic(), failure.retry_after, whole_origin=bool(request.board)
            )

    async def _wait(self, seconds: float) -> bool:
        """Sleep, or return False at once if the clocks have no room for that."""
        if seconds >= self._runner.longest_sleep():
            return False
        await self._limits.idle(self._runner.sleep(seconds))
        return True
