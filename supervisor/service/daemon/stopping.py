"""Whether the supervisor has been told to stop, and why."""

import asyncio
from collections.abc import Callable


class StopRequest:
    """A request to stop, from a signal or a duty. It is final, and `reason` is None until then."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.is_urgent = False  # skip the wait that is under way
        self._made = asyncio.Event()

    def make(self, reason: str, *, urgent: bool = False) -> None:
        """Ask the supervisor to stop. A second request is an urgent one."""
        self.is_urgent = urgent or self._made.is_set()
        self.reason = reason
        self._made.set()

    async def wait(self) -> None:
        await self._made.wait()


async def until(condition: Callable[[], bool]) -> None:
    while not condition():
        await asyncio.sleep(0.02)
