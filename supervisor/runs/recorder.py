"""A run's writes: kept in order, held while the database is away, and grouped."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.store.ownership import run_writes
from supervisor.store.ownership.run_writes import Record
from supervisor.store.writer import Writer

T = TypeVar("T")
# Rows that nobody waits for gather this long, so that quick items share a transaction.
GATHER_FOR = 0.05
ROWS_AT_ONCE = 1000


class Recorder:
    def __init__(self, writer: Writer, on_loss: Callable[[BaseException], None]) -> None:
        self.writer = writer
        self._on_loss = on_loss
        self._rows: list[Record] = []
        self._steps: list[Record] = []
        self._timer: asyncio.TimerHandle | None = None
        self._unsettled: set[asyncio.Future[Any]] = set()

    def post(self, row: Record, steps: list[Record] | None = None) -> None:
        self._rows.append(row)
        self._steps += steps or ()
        if len(self._rows) >= ROWS_AT_ONCE:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_FOR, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        rows, steps, self._rows, self._steps, self._timer = self._rows, self._steps, [], [], None
        if rows:
            save = partial(run_writes.save_items, rows=rows, taken=steps)
            self.submit(save, "record", None).add_done_callback(self._report_loss)

    def submit(
        self, work: Callable[[sa.Connection], T], step: str, patience: float | None
    ) -> asyncio.Future[T]:
        future = self.writer.submit(work, step=step, lane=self, patience=patience)
        self._unsettled.add(future)
        future.add_done_callback(self._settled)
        return future

    async def drain(self) -> None:
        """Wait until nothing is left to write, not even what a failed write leads to."""
        self.flush()
        while self._unsettled:
            await asyncio.wait(self._unsettled)
            self.flush()

    def _settled(self, future: asyncio.Future[Any]) -> None:
        self._unsettled.discard(future)
        if not future.cancelled():
            future.exception()  # Whoever asked may have been cancelled since.

    def _report_loss(self, future: asyncio.Future[None]) -> None:
        if error := future.exception():
            self._on_loss(error)
