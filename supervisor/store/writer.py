"""The database thread, which does all of a supervisor's SQL so that its loop never waits."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.errors import DatabaseError, HostError, StepTimeout
from supervisor.store.backends.base import ErrorKind
from supervisor.store.connect import describe
from supervisor.store.lanes import Lanes
from supervisor.store.ownership.owners import Fenced
from supervisor.store.session import FailedTransaction, OwnerSession

T = TypeVar("T")
LARGEST_BATCH = 64
RETRY_AFTER = 0.25


class DuplicateRow(DatabaseError):
    """A unique key refused a row. The database is sound, and a job may well expect this."""


@dataclass(eq=False)
class _Entry:
    work: Callable[[sa.Connection], Any]
    step: str
    future: asyncio.Future[Any]
    timer: asyncio.TimerHandle | None = None
    queued_at: float = field(default_factory=uptime)


class Writer:
    """Runs queued work on one owner's connection, in a thread of its own.

    A future from `submit` gets its value only once the work has been committed, and the work takes
    effect at most once. Work in one lane keeps its order. A lane that meets a lock rests while the
    others go on, and while the database is unavailable everything is held. Once its owner is
    fenced, a Writer refuses all work for good.
    """

    session: OwnerSession[_Entry]  # set by `open`

    def __init__(self, config: Config) -> None:
        self.config = config
        self.trouble: str | None = None  # why work is being held
        self._loop = asyncio.get_running_loop()
        self._changed = threading.Condition()
        self._lanes = Lanes[_Entry]()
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

    def is_open(self) -> bool:
        return hasattr(self, "session")

    def now(self) -> float:
        """Epoch seconds, on the database's clock."""
        return time.time() + self.session.clock_offset

    def last_progress(self) -> float:
        """When, on `uptime`'s clock, every lane was last known to be getting through."""
        with self._changed:
            oldest = next(iter(self._lanes), None)
        committed_at = self.session.committed_at
        return min(committed_at, oldest.queued_at) if oldest else committed_at

    def submit(
        self,
        work: Callable[[sa.Connection], T],
        *,
        step: str,
        lane: Hashable,
        patience: float | None = None,
    ) -> asyncio.Future[T]:
        """Queue `work`, and hold it for `patience` or for ever. Cancelling does not withdraw it."""
        entry = _Entry(work, step, self._loop.create_future())
        if patience is not None:
            entry.timer = self._loop.call_later(patience, self._give_up, entry, patience)
        with self._changed:
            if self._refusal:
                self._resolve({entry: None}, self._refusal)
            else:
                self._lanes.add(entry, lane)
                self._changed.notify()
        return entry.future

    def close(self) -> None:
        self._refuse_all(DatabaseError(self.trouble or "the supervisor is shutting down"))
        if self._thread.is_alive():
            # An idle thread closes its connection at once, which checkpoints SQLite's WAL.
            self._thread.join(RETRY_AFTER)

    def _give_up(self, entry: _Entry, patience: float) -> None:
        with self._changed:
            self._lanes.remove(entry)
        note = self.trouble or "the database did not answer"
        self._resolve({entry: None}, StepTimeout(entry.step, patience, note=note))

    def _resolve(self, values: dict[_Entry, Any], error: Exception | None = None) -> None:
        """On the loop: give each entry's future its value, or else `error`."""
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
        """From any thread: take entries off the queue, and have the loop resolve them."""
        with self._changed:
            for entry in values:
                self._lanes.remove(entry)
        with contextlib.suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            self._loop.call_soon_threadsafe(self._resolve, values, error)

    def _refuse_all(self, error: Exception) -> None:
        with self._changed:
            self._refusal = self._refusal or error
            self._finish(dict.fromkeys(self._lanes), error)
            self._changed.notify()

    def _work(self) -> None:
        opening = _Entry(lambda connection: None, "open", self._opened)
        try:
            self.session = OwnerSession(self.config)
        except Exception as error:
            self._finish({opening: None}, error)
            return
        self._finish({opening: None})
        while batch := self._next_batch():
            result = self.session.apply(batch)
            if isinstance(result, FailedTransaction):
                self._handle(result)
                continue
            self._finish(result)
            if not self._lanes.any_resting():
                self.trouble = None
        self.session.close()

    def _next_batch(self) -> list[_Entry]:
        with self._changed:
            while not self._refusal:
                if batch := self._lanes.next_batch(LARGEST_BATCH, uptime()):
                    return batch
                self._changed.wait(RETRY_AFTER if self._lanes.any_resting() else None)
        return []

    def _handle(self, failure: FailedTransaction[_Entry]) -> None:
        error, kind, entry = failure
        if isinstance(error, Fenced):
            self._refuse_all(error)
        elif entry is None or kind is ErrorKind.UNAVAILABLE:
            self.trouble = describe(error)
            time.sleep(RETRY_AFTER)
        elif kind is ErrorKind.BUSY or (kind is ErrorKind.OVERRUN and not entry.timer):
            self.trouble = describe(error)
            with self._changed:
                self._lanes.rest(entry, uptime() + RETRY_AFTER)
        elif kind is ErrorKind.OVERRUN:
            self._finish({entry: None}, StepTimeout(entry.step, self.config.db_clock))
        elif isinstance(error, sa.exc.SQLAlchemyError):
            refusal = DuplicateRow if _is_unique_violation(error) else DatabaseError
            self._finish({entry: None}, refusal(f'step "{entry.step}": {describe(error)}'))
        else:
            self._finish({entry: None}, error)


def _is_unique_violation(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    return code in ("23505", "SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY")
