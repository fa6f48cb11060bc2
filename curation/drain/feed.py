"""One pass over the open rows, a page at a time.

Rows are never claimed. A job has one live run, so that run's memory is all the claim they need,
and it is gone the moment that the run dies.
"""

from collections import deque
from functools import partial

from curation import backlog
from curation.backlog import Row
from supervisor import Run

PAGE = 400


class Feed:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._ahead: deque[Row] = deque()
        self._last: Row | None = None
        self._ended = False
        self._out: set[int] = set()

    async def take(self, count: int) -> list[Row]:
        while len(self._ahead) < count and not self._ended:
            read = partial(backlog.open_rows, job=self._run.job, after=self._last, limit=PAGE)
            # A recount can move a row back into our path. If it is out, it may close while we read.
            seen = set(self._out)
            page = await self._run.read(read, "take")
            fresh = [row for row in page if row.id not in seen]
            self._ahead += fresh
            self._out.update(row.id for row in fresh)
            self._last, self._ended = page[-1] if page else None, len(page) < PAGE
        return [self._ahead.popleft() for _ in range(min(count, len(self._ahead)))]

    def release(self, rows: list[Row]) -> None:
        self._out.difference_update(row.id for row in rows)
