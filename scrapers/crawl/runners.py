"""Where one company's tasks are carried out: in a run's children, or in the calling child."""

import asyncio
import pkgutil
import time
from typing import Protocol

from scrapers.protocol import PageResult
from supervisor import Item, Run, Task, step


class TaskRunner(Protocol):
    async def call(self, task: Task) -> PageResult:
        """Carry out the task under its clock."""

    async def sleep(self, seconds: float) -> None:
        """Wait, at the cost of the company's clock."""

    def time_left(self) -> float:
        """What remains of the company's clock."""

    def longest_sleep(self) -> float:
        """A pause this long or longer would use up a clock."""


class ItemRunner:
    """For a job: each task goes to a child of the run, and pauses hold no slot."""

    def __init__(self, run: Run, item: Item) -> None:
        self._run = run
        self._item = item
        self._slept = 0.0

    async def call(self, task: Task) -> PageResult:
        result: PageResult = await self._item.call(task)
        return result

    async def sleep(self, seconds: float) -> None:
        self._item.log.info("waiting {:.1f} s before the next request", seconds)
        self._slept += seconds
        await asyncio.sleep(seconds)

    def time_left(self) -> float:
        return self._item.time_left() - self._slept

    def longest_sleep(self) -> float:
        return min(self.time_left(), self._run.time_left())


class RunRunner:
    """For work that is no item's. It has `timeout` in all, and leaves the run `reserve` seconds."""

    def __init__(self, run: Run, timeout: float, reserve: float) -> None:
        self._run = run
        self._deadline = time.monotonic() + timeout
        self._reserve = reserve

    async def call(self, task: Task) -> PageResult:
        """Raises OutOfTime, which is no site's fault, if the run had no room for the task."""
        room = self._run.time_left() - self._reserve
        try:
            async with asyncio.timeout(room) as clock:
                result: PageResult = await self._run.call(task)
        except TimeoutError:
            if clock.expired():
                raise OutOfTime from None
            raise
        return result

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def time_left(self) -> float:
        return min(self._deadline - time.monotonic(), self._run.time_left() - self._reserve)

    def longest_sleep(self) -> float:
        return self.time_left()


class OutOfTime(Exception):
    """A task was given up so that its run can end in time."""


class InlineRunner:
    """For `scrapers.scrape`, which is in a child already. It blocks, and needs no event loop."""

    def __init__(self, timeout: float) -> None:
        self._deadline = time.monotonic() + timeout

    async def call(self, task: Task) -> PageResult:
        with step(task.name, task.timeout):
            result: PageResult = pkgutil.resolve_name(task.target)(*task.args)
        return result

    async def sleep(self, seconds: float) -> None:
        with step("wait"):
            time.sleep(seconds)

    def time_left(self) -> float:
        return self._deadline - time.monotonic()

    def longest_sleep(self) -> float:
        return self.time_left()
