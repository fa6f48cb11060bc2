"""One item of a run: a company, a batch, a command."""

import asyncio
import dataclasses
import math
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar, overload

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.errors import StepclockError, StepTimeout
from supervisor.outcomes import Outcome, outcome_of
from supervisor.processes.protocol.messages import LONGEST_STACK, TaskRequest, TaskResult
from supervisor.processes.protocol.task import Task, request_for, unpack
from supervisor.runs.trace import Trace
from supervisor.store.ownership import run_writes

if TYPE_CHECKING:
    from supervisor.runs.run import Run

T = TypeVar("T")
LONGEST_NAME = 300
LONGEST_DETAIL = 2000


class Item:
    """Made by `run.item`. An Exception that leaves its block is recorded, and goes no further."""

    def __init__(self, run: "Run", position: int, name: str, timeout: float | None) -> None:
        self.name = name
        self.outcome: Outcome | None = None
        self.detail = ""
        self.log = run.log._bind(item=run._secrets.for_row(name, LONGEST_NAME) or "")
        self._run = run
        self._position = position
        self._budget = math.inf if timeout is None else timeout
        self._trace = Trace(self.log, run._began)
        self._raised: tuple[BaseException, TaskResult] | None = None

    @property
    def seconds(self) -> float:
        """Time spent in children. Waiting for a slot is no part of it."""
        return self._trace.seconds

    @property
    def _last_output(self) -> str:
        return self._trace.last.output if self._trace.last else ""

    def time_left(self) -> float:
        return max(self._budget - self.seconds, 0.0)

    async def call(self, task: Task) -> Any:
        """Wait for a slot, and carry the task out in a child. Returns its value or raises."""
        if self.time_left() <= 0:
            raise StepTimeout(task.name, 0, note="the item's own clock had run out")
        order = self._order(task)
        ended = await self._run._pool.call(order, self._run, self._trace)
        if ended.kind == "timed_out" and ended.run_timed_out:
            # That is not the item's fault, so the job is not told. It is about to be cancelled.
            await asyncio.Future()
        try:
            return unpack(ended, execs=order.execs)
        except Exception as error:
            self._raised = error, ended
            raise

    def _order(self, task: Task) -> TaskRequest:
        job = self._run._job
        given = {key: getattr(job.settings, key) for key in ("processes", "threads", "memory")}
        need = dataclasses.replace(task.need, **{k: v for k, v in given.items() if v})
        # Every process is a thread too, so more processes call for more threads.
        need = dataclasses.replace(
            need, threads=given["threads"] or max(need.threads, need.processes)
        )
        task = dataclasses.replace(task, need=need, timeout=min(task.timeout, self.time_left()))
        return request_for(task, job.config.grace)._replace(run_deadline=self._run._deadline)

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
        return await self._close(Outcome(outcome), detail, step, "", write)

    async def fail(
        self, error: BaseException, write: Callable[[sa.Connection], Any] | None = None
    ) -> None:
        await self._close(*self._read_error(error), write)

    def _read_error(self, error: BaseException) -> tuple[Outcome, str, str | None, str]:
        detail = str(error) if isinstance(error, StepclockError) else _summary(error)
        step, stack = (error.step, error.stack) if isinstance(error, StepTimeout) else (None, "")
        if self._raised and self._raised[0] is error:
            step, stack = self._raised[1].step, self._raised[1].stack
        elif not isinstance(error, StepclockError):
            self.log._stack(error)
        return outcome_of(error), detail, step, stack

    async def _close(
        self,
        outcome: Outcome,
        detail: str,
        step: str | None,
        stack: str,
        write: Callable[[sa.Connection], Any] | None,
    ) -> Any:
        if self.outcome is not None:
            raise RuntimeError(f'item "{self.name}" has been finished already')
        if write is None:
            return self._post(outcome, detail, step, stack)
        self.outcome, self.detail = outcome, detail
        row, steps, began = self._row(step, stack), self._steps(), uptime()

        def save(connection: sa.Connection) -> Any:
            value = write(connection)
            run_writes.save_items(connection, [row], steps)
            return value

        def saved(future: asyncio.Future[Any]) -> None:
            error = future.exception()
            self._trace.note("save", began, uptime(), ok=error is None)
            if error is None:
                self._announce(stack)
            else:
                self._post(*self._read_error(error)[:2], "save", "")

        future = self._run._recorder.submit(save, "save", self._run._job.config.hold)
        future.add_done_callback(saved)
        # A result in hand is written even if the run is stopped meanwhile.
        return await asyncio.shield(future)

    def _post(self, outcome: Outcome, detail: str, step: str | None, stack: str) -> None:
        self.outcome, self.detail = outcome, detail
        self._run._recorder.post(self._row(step, stack), self._steps())
        self._announce(stack)

    def _announce(self, stack: str) -> None:
        assert self.outcome
        self._run._counts[self.outcome.value] += 1
        level = "INFO" if self.outcome in (Outcome.OK, Outcome.SKIPPED) else "WARNING"
        detail = f": {self.detail}" if self.detail else ""
        self.log.log(level, "{} in {:.2f} s{}", self.outcome, self.seconds, detail)
        self.log._stack(stack, level)

    def _row(self, step: str | None, stack: str = "") -> run_writes.Record:
        clean = self._run._secrets.for_row
        return {
            **self._run._blank_row(self._position, self.name),
            "outcome": self.outcome and self.outcome.value,
            "start": self._trace.start,
            "seconds": round(self.seconds, 4),
            "step": clean(step, LONGEST_NAME),
            "detail": clean(self.detail, LONGEST_DETAIL),
            "stack": clean(stack, LONGEST_STACK),
        }

    def _steps(self) -> list[run_writes.Record]:
        clean = self._run._secrets.for_row
        key = {"run_id": self._run.id, "position": self._position}
        return [
            {
                **key,
                **step._asdict(),
                "number": number,
                "name": clean(step.name, LONGEST_NAME) or "",
            }
            for number, step in enumerate(self._trace.steps)
        ]

    async def __aenter__(self) -> "Item":
        self._run._open_items[self] = None
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        del self._run._open_items[self]
        if self.outcome is not None:
            if isinstance(error, Exception) and not isinstance(error, StepclockError):
                self.log._stack(error, "ERROR")
        elif error is None:
            self._post(Outcome.OK, "", None, "")
        elif isinstance(error, Exception):
            self._post(*self._read_error(error))
        else:
            self._post_stopped()
        return isinstance(error, Exception)

    def _post_stopped(self) -> None:
        last, why = self._trace.last, self._run._stopping or "the run ended"
        if last is None or not last.started:
            self._post(Outcome.SKIPPED, f"never started: {why}", None, "")
        elif last.kind == "timed_out":
            detail = str(StepTimeout(last.step, last.limit, note=last.detail))
            self._post(Outcome.TIMED_OUT, detail, last.step, last.stack)
        else:
            self._post(Outcome.SKIPPED, f"stopped partway: {why}", last.step, last.stack)


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
