"""The internal state of one item: runs its tasks, and records its outcome exactly once."""

import asyncio
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.errors import StepclockError, StepTimeout
from supervisor.outcomes import Outcome, outcome_of
from supervisor.processes.protocol.messages import TaskResult
from supervisor.processes.protocol.task import PortableTask, Task, unpack
from supervisor.runs.state import RunState
from supervisor.runs.trace import ItemTrace
from supervisor.store.ownership import run_writes

Write = Callable[[sa.Connection], Any]


class ItemEnding(NamedTuple):
    outcome: Outcome
    detail: str = ""
    step: str | None = None
    stack: str = ""
    logged: bool = False  # the log has the stack already


class ItemState:
    """One item of a run. An outcome with a `write` counts only once both are committed."""

    def __init__(self, run: RunState, trace: ItemTrace, timeout: float | None) -> None:
        self.trace = trace
        self.outcome: Outcome | None = None
        self.detail = ""
        self._run = run
        self._timeout = math.inf if timeout is None else timeout
        self._last_error: tuple[BaseException, TaskResult] | None = None  # that a task raised

    def time_left(self) -> float:
        """Work that was lost with a worker costs the item nothing (G7)."""
        return max(self._timeout - self.trace.seconds + self.trace.lost_seconds, 0.0)

    async def call(self, task: Task) -> Any:
        if self.time_left() <= 0:
            raise StepTimeout(task.name, 0, note="the item's own clock had run out")
        request = self._run.request_for(task, self.time_left())
        result = await self._run.call(request, self.trace, portable=isinstance(task, PortableTask))
        try:
            return unpack(result, execs=request.execs)
        except Exception as error:
            self._last_error = error, result
            raise

    def enter(self) -> None:
        if self.outcome is None:
            self._run.items.open(self.trace)

    def leave(self, error: BaseException | None) -> None:
        """The item's block has ended. If it has no outcome yet, `error` decides it."""
        self._run.items.close(self.trace)
        if self.outcome:
            if isinstance(error, Exception) and not isinstance(error, StepclockError):
                self.trace.log.stack(error, "ERROR")
        elif error is None:
            self._record(ItemEnding(Outcome.OK))
        elif isinstance(error, Exception):
            self._record(self.ending_for(error))
        else:
            self._record(self._ending_when_stopped())

    async def finish(self, ending: ItemEnding, write: Write | None) -> Any:
        if self.outcome:
            raise RuntimeError(f'item "{self.trace.name}" has been finished already')
        if write is None:
            return self._record(ending)
        self.outcome, self.detail = ending.outcome, ending.detail
        row, steps, began = self._row(ending), self.trace.step_rows(), uptime()

        def save(connection: sa.Connection) -> Any:
            value = write(connection)
            run_writes.save_items(connection, [row], steps)
            return value

        def after_save(future: asyncio.Future[Any]) -> None:
            error = future.exception()
            self.trace.add_step("save", began, uptime(), ok=error is None)
            if error is None:
                self._count_and_log(ending)
            else:
                self._run.recorder.check_job_write(future)
                self._record(self.ending_for(error)._replace(step="save", stack=""))

        future = self._run.recorder.submit(save, "save", self._run.config.hold)
        future.add_done_callback(after_save)
        # A result in hand is written even if the run is stopped meanwhile.
        return await asyncio.shield(future)

    def ending_for(self, error: BaseException) -> ItemEnding:
        """The ending that an error gives. One from the job's own code has its traceback logged."""
        is_ours = isinstance(error, StepclockError)
        detail = str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        ending = ItemEnding(outcome_of(error), detail)
        if self._last_error and self._last_error[0] is error:
            result = self._last_error[1]
            return ending._replace(step=result.step, stack=result.stack)
        if isinstance(error, StepTimeout):
            return ending._replace(step=error.step, stack=error.stack)
        if not is_ours:
            self.trace.log.stack(error)
        return ending

    def _ending_when_stopped(self) -> ItemEnding:
        last, why = self.trace.last_result, self._run.stop_reason or "the run ended"
        if last is None or not last.started:
            return ItemEnding(Outcome.SKIPPED, f"never started: {why}")
        if last.kind == "timed_out":
            detail = str(StepTimeout(last.step, last.limit, note=last.detail))
            return ItemEnding(Outcome.TIMED_OUT, detail, last.step, last.stack)
        return ItemEnding(Outcome.SKIPPED, f"stopped partway: {why}", last.step, last.stack)

    def _record(self, ending: ItemEnding) -> None:
        self.outcome, self.detail = ending.outcome, ending.detail
        self._run.recorder.post(self._row(ending), self.trace.step_rows())
        self._count_and_log(ending)

    def _row(self, ending: ItemEnding) -> run_writes.ItemRow:
        return self.trace.item_row(ending.outcome, ending.detail, ending.step, ending.stack)

    def _count_and_log(self, ending: ItemEnding) -> None:
        self._run.items.count(self.trace, ending.outcome)
        level = "INFO" if ending.outcome in (Outcome.OK, Outcome.SKIPPED) else "WARNING"
        detail = f": {ending.detail}" if ending.detail else ""
        worker = None if ending.detail.startswith("on worker ") else self.trace.worker
        where = f" on worker {worker}" if worker else ""
        seconds = self.trace.seconds
        self.trace.log.log(level, "{} in {:.2f} s{}{}", ending.outcome, seconds, where, detail)
        if ending.stack and not ending.logged:
            self.trace.log.stack(ending.stack, level)
