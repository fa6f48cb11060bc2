"""Whether the supervisor has been told to stop, and why."""

import asyncio


class StopRequest:
    """Made by a signal or a duty, and never taken back. `reason` is None until then."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.is_urgent = False  # skip the wait that is under way
        self._made = asyncio.Event()

    def make(self, reason: str, *, urgent: bool = False) -> None:
        """A second request is an urgent one."""
        self.is_urgent = urgent or self._made.is_set()
        self.reason = reason
        self._made.set()

    async def wait(self) -> None:
        await self._made.wait()
