"""`Item`: what a job is given for one unit of its work."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar, overload

import sqlalchemy as sa

from supervisor.outcomes import Outcome
from supervisor.processes.protocol.task import Task
from supervisor.runs.item_state import ItemEnding, ItemState
from supervisor.runs.log import Log

T = TypeVar("T")


class Item:
    """One company, batch or command of a run, with its own clock, steps and outcome.

    Get one from `run.item`, and use it with `async with`. It ends with exactly one outcome: the
    one given to `finish` or `fail`, or else `ok` when its block ends. An Exception that leaves the
    block becomes its outcome, and goes no further.
    """

    def __init__(self, name: str, state: ItemState) -> None:
        self.name = name
        self.log: Log = state.trace.log
        self._state = state

    @property
    def outcome(self) -> Outcome | None:
        return self._state.outcome

    @outcome.setter
    def outcome(self, outcome: Outcome | None) -> None:
        self._state.outcome = outcome

    @property
    def detail(self) -> str:
        return self._state.detail

    @detail.setter
    def detail(self, detail: str) -> None:
        self._state.detail = detail

    @property
    def seconds(self) -> float:
        """Time spent in children. Waiting for a slot is no part of it."""
        return self._state.trace.seconds

    def time_left(self) -> float:
        """Seconds left of the timeout that all of the item's calls share."""
        return self._state.time_left()

    async def call(self, task: Task) -> Any:
        """Wait for a slot, and carry the task out in a child. Returns its value, or raises."""
        return await self._state.call(task)

    @overload
    async def finish(self, outcome: Outcome, detail: str = "", step: str | None = None) -> None: ...
    @overload
    async def finish(
        self,
        outcome: Outcome,
        detail: str = "",
        step: str | None = None,
        *,
        write: Callable[[sa.Connection], T] | None,
    ) -> T: ...
    async def finish(
        self,
        outcome: Outcome,
        detail: str = "",
        step: str | None = None,
        *,
        write: Callable[[sa.Connection], Any] | None = None,
    ) -> Any:
        """Record the outcome, in one transaction with `write`. Returns what `write` does."""
        return await self._state.finish(ItemEnding(Outcome(outcome), detail, step), write)

    async def fail(
        self, error: BaseException, write: Callable[[sa.Connection], Any] | None = None
    ) -> None:
        """Like `finish`, with the outcome, detail, step and stack that `error` gives."""
        await self._state.finish(self._state.ending_for(error), write)

    async def __aenter__(self) -> "Item":
        self._state.enter()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self._state.leave(error)
        return isinstance(error, Exception)


def on_each_start(item: Item, callback: Callable[[], None]) -> None:
    """Call `callback` whenever a child starts on the item's work, however long it has waited."""
    item._state.trace.on_start = callback


async def fail_as_program(item: Item, how: str) -> None:
    """Fail an item whose program has exited, with the step that it was in and its last output."""
    trace = item._state.trace
    detail = f"{how}: {trace.last_printed[-1]}" if trace.last_printed else how
    step = trace.failed_step or (trace.last_result and trace.last_result.step) or None
    output = "\n".join(trace.last_printed) if len(trace.last_printed) > 1 else ""
    await item._state.finish(ItemEnding(Outcome.FAILED, detail, step, output, logged=True), None)
