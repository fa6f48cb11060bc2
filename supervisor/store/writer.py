"""The one thread that talks to the database, so that the loop never waits on it.

Work is queued in lanes, one for each run. A lane keeps its order, and a lane that meets a lock
rests while the others go on. While the database is away, everything is held.
"""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.errors import DatabaseError, HostError, StepTimeout
from supervisor.store.backends.base import ErrorKind
from supervisor.store.connect import describe
from supervisor.store.ownership.owners import Fenced
from supervisor.store.session import Failure, Session

T = TypeVar("T")
LARGEST_BATCH = 64
REST = 0.25


@dataclass(eq=False)
class _Entry:
    work: Callable[[sa.Connection], Any]
    step: str
    lane: Hashable
    future: asyncio.Future[Any]
    timer: asyncio.TimerHandle | None = None
    queued: float = field(default_factory=uptime)


class Writer:
    session: Session[_Entry]

    def __init__(self, config: Config) -> None:
        self.config = config
        self.trouble: str | None = None  # why work is being held
        self._loop = asyncio.get_running_loop()
        self._changed = threading.Condition()
        self._queue: dict[_Entry, None] = {}
        self._resting: dict[Hashable, float] = {}
        self._refusal: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="database", daemon=True)
        self._opened: asyncio.Future[None] = self._loop.create_future()

    async def open(self) -> None:
        """Migrate the database, and register as a new owner."""
        try:
            self._thread.start()
        except RuntimeError as error:
            raise HostError(f"cannot start the database thread: {error}") from None
        await self._opened

    def now(self) -> float:
        return time.time() + self.session.offset

    def flowed_at(self) -> float:
        """When, on `uptime`'s clock, every lane was last known to be getting through."""
        with self._changed:
            oldest = next(iter(self._queue), None)
        return min(self.session.wrote_at, oldest.queued) if oldest else self.session.wrote_at

    def submit(
        self,
        work: Callable[[sa.Connection], T],
        *,
        step: str,
        lane: Hashable,
        patience: float | None = None,
    ) -> asyncio.Future[T]:
        """Queue `work`, and hold it for `patience` or for ever. Cancelling does not withdraw it."""
        entry = _Entry(work, step, lane, self._loop.create_future())
        if patience is not None:
            entry.timer = self._loop.call_later(patience, self._give_up, entry, patience)
        with self._changed:
            if self._refusal:
                self._settle({entry: None}, self._refusal)
            else:
                self._queue[entry] = None
                self._changed.notify()
        return entry.future

    def close(self) -> None:
        self._refuse_all(DatabaseError(self.trouble or "the supervisor is shutting down"))
        if self._thread.is_alive():
            self._thread.join(REST)  # An idle one closes at once, which folds SQLite's WAL in.

    def _give_up(self, entry: _Entry, patience: float) -> None:
        with self._changed:
            self._queue.pop(entry, None)
        note = self.trouble or "the database did not answer"
        self._settle({entry: None}, StepTimeout(entry.step, patience, note=note))

    def _settle(self, values: dict[_Entry, Any], error: Exception | None = None) -> None:
        for entry, value in values.items():
            if entry.timer:
                entry.timer.cancel()
            if entry.future.done():
                continue
            if error:
                entry.future.set_exception(error)
            else:
                entry.future.set_result(value)

    def _finish(self, values: dict[_Entry, Any], error: Exception | None = None) -> None:
        with self._changed:
            for entry in values:
                self._queue.pop(entry, None)
        with contextlib.suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            self._loop.call_soon_threadsafe(self._settle, values, error)

    def _refuse_all(self, error: Exception) -> None:
        with self._changed:
            self._refusal = self._refusal or error
            self._finish(dict(self._queue), error)
            self._changed.notify()

    def _work(self) -> None:
        opening = _Entry(lambda connection: None, "open", None, self._opened)
        try:
            self.session = Session(self.config)
        except Exception as error:
            self._finish({opening: None}, error)
            return
        self._finish({opening: None})
        while batch := self._next_batch():
            result = self.session.apply(batch)
            if isinstance(result, Failure):
                self._handle(result)
            else:
                self._finish(result)
                self.trouble = self.trouble if self._queue and self._resting else None
        self.session.close()

    def _next_batch(self) -> list[_Entry]:
        with self._changed:
            while not self._refusal:
                now = time.monotonic()
                self._resting = {lane: end for lane, end in self._resting.items() if end > now}
                ready = (entry for entry in self._queue if entry.lane not in self._resting)
                if batch := list(islice(ready, LARGEST_BATCH)):
                    return batch
                self._changed.wait(REST if self._resting else None)
        return []

    def _handle(self, failure: Failure[_Entry]) -> None:
        error, trouble, entry = failure
        if isinstance(error, Fenced):
            self._refuse_all(error)
        elif entry is None or trouble is ErrorKind.UNAVAILABLE:
            self.trouble = describe(error)
            time.sleep(REST)
        elif trouble is ErrorKind.BUSY or (trouble is ErrorKind.OVERRUN and not entry.timer):
            self.trouble = describe(error)
            self._resting[entry.lane] = time.monotonic() + REST
        elif trouble is ErrorKind.OVERRUN:
            self._finish({entry: None}, StepTimeout(entry.step, self.config.db_clock))
        elif isinstance(error, sa.exc.SQLAlchemyError):
            self._finish({entry: None}, DatabaseError(f'step "{entry.step}": {describe(error)}'))
        else:
            self._finish({entry: None}, error)
