"""Reads the open rows of a job, a page at a time."""

from collections import deque
from functools import partial
from itertools import islice

from curation.backlog.base import Backlog, BacklogRow
from supervisor import Run


class BacklogCursor:
    """One pass over the open rows, in their turn. No row is handed out twice at once.

    Rows are not claimed in the database. A job has only one live run, so this object's memory is
    claim enough, and a run that dies leaves no claim behind.
    """

    def __init__(self, run: Run, backlog: Backlog) -> None:
        self._backlog = backlog
        self._run = run
        self._buffer: deque[BacklogRow] = deque()
        self._last: BacklogRow | None = None
        self._exhausted = False
        self._held: set[int] = set()  # ids in the buffer, or taken and not yet released

    async def take(self, count: int) -> list[BacklogRow]:
        """The next `count` rows, or fewer at the end of the pass. A deferred row goes alone."""
        while len(self._buffer) < count and not self._exhausted:
            await self._read_page()
        together = sum(not row.is_deferred for row in islice(self._buffer, count))
        # Deferred rows come last, so those that may go together are at the front.
        size = min(together or 1, count, len(self._buffer))
        return [self._buffer.popleft() for _ in range(size)]

    def release(self, rows: list[BacklogRow]) -> None:
        """Forget rows whose batch has ended."""
        self._held.difference_update(row.id for row in rows)

    async def _read_page(self) -> None:
        read = partial(self._backlog.open_rows, after=self._last, limit=self._backlog.page_size)
        # Mining can lower a held row's frequency, and so put it on this page again. The ids are
        # copied first, because the row's batch may end during the read.
        held = set(self._held)
        page = await self._run.read(read, "take")
        fresh = [row for row in page if row.id not in held]
        self._buffer += fresh
        self._held.update(row.id for row in fresh)
        self._last = page[-1] if page else None
        self._exhausted = len(page) < self._backlog.page_size
