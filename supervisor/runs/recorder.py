"""Queues one run's database writes, and remembers whether any of them was lost."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.errors import DatabaseError, StepTimeout
from supervisor.runs.log import Log
from supervisor.store.ownership import run_writes
from supervisor.store.ownership.run_writes import ItemRow, StepRow
from supervisor.store.writer import DuplicateRow, Writer

T = TypeVar("T")
# Rows that nobody waits for are gathered this long, so that quick items share a transaction.
GATHER_FOR = 0.05
ROWS_AT_ONCE = 1000


class Recorder:
    """One run's lane in the `Writer`.

    `submit` is for work whose caller waits for it, and `post` for item rows that nobody waits for.
    After `drain`, every write has been committed or has failed, and `lost_write` says which.
    """

    def __init__(self, writer: Writer, log: Log) -> None:
        self.writer = writer
        self.lost_write: str | None = None  # the error of the first one
        self._log = log
        self._items: list[ItemRow] = []
        self._steps: list[StepRow] = []
        self._timer: asyncio.TimerHandle | None = None
        self._pending: set[asyncio.Future[Any]] = set()
        self._recording = True

    def post(self, row: ItemRow, steps: list[StepRow] | None = None) -> None:
        self._items.append(row)
        self._steps += steps or ()
        if len(self._items) >= ROWS_AT_ONCE:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_FOR, self.flush)

    def post_many(self, make_rows: Callable[[], list[ItemRow]]) -> None:
        """Save rows that `make_rows` builds when their turn comes, on the database thread."""
        self._post_work(lambda connection: run_writes.save_items(connection, make_rows(), ()))

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        items, steps = self._items, self._steps
        self._items, self._steps, self._timer = [], [], None
        if items:
            self._post_work(partial(run_writes.save_items, item_rows=items, step_rows=steps))

    def submit(
        self, work: Callable[[sa.Connection], T], step: str, patience: float | None = None
    ) -> asyncio.Future[T]:
        future = self.writer.submit(work, step=step, lane=self, patience=patience)
        self._pending.add(future)
        future.add_done_callback(self._forget)
        return future

    async def drain(self) -> None:
        """Wait until nothing is left to write, including the rows that a failed write leads to."""
        self.flush()
        while self._pending:
            await asyncio.wait(self._pending)
            self.flush()

    def stop_recording(self) -> None:
        """Drop the rows that are posted from now on, as the run's counts are about to be fixed."""
        self._recording = False

    def check_job_write(self, future: asyncio.Future[Any]) -> None:
        """Note a job's own write as lost if the database failed it.

        An error that the job's code raised to roll back, or a duplicate key, is the job's business.
        """
        error = future.exception()
        if isinstance(error, DatabaseError | StepTimeout) and not isinstance(error, DuplicateRow):
            self.note_lost_write(error)

    def note_lost_write(self, error: BaseException) -> None:
        if self.lost_write is None:
            self.lost_write = str(error) or type(error).__name__
            self._log.error("a write was lost, so this run is no success: {}", self.lost_write)

    def _post_work(self, work: Callable[[sa.Connection], None]) -> None:
        if self._recording:
            self.submit(work, "record").add_done_callback(self._check_posted)

    def _check_posted(self, future: asyncio.Future[None]) -> None:
        if error := future.exception():
            self.note_lost_write(error)

    def _forget(self, future: asyncio.Future[Any]) -> None:
        self._pending.discard(future)
        if not future.cancelled():
            future.exception()  # Marks it as seen: whoever asked may have been cancelled since.
