"""A semaphore whose size can change, for the items of a run that may have a child at once."""

import asyncio


class Places:
    """After a cut in size, places that are given back are dropped until the count is right."""

    def __init__(self) -> None:
        self.size = 0
        self._free = asyncio.Semaphore(0)
        self._excess = 0

    def resize(self, size: int) -> None:
        self._excess += max(self.size - size, 0)
        for _ in range(size - self.size):
            self.release()
        self.size = size

    async def acquire(self) -> None:
        await self._free.acquire()
        while self._excess:
            self._excess -= 1
            await self._free.acquire()

    def release(self) -> None:
        if self._excess:
            self._excess -= 1
        else:
            self._free.release()
