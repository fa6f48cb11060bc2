"""One run from start to end: opens its row, runs its job under the run's clock, and closes it."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.clocks import limits
from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import format_duration
from supervisor.cluster.client.pools import Pools
from supervisor.errors import StepclockError
from supervisor.outcomes import RunStatus, Verdict
from supervisor.records import RunProgress, RunSummary
from supervisor.runs.closing import close_run
from supervisor.runs.job import Job
from supervisor.runs.log import LabelledLog, LogListener
from supervisor.runs.news import SendNews
from supervisor.runs.params import without_secrets
from supervisor.runs.recorder import Recorder
from supervisor.runs.run import Run
from supervisor.runs.state import RunState
from supervisor.store.ownership import run_writes
from supervisor.store.ownership.run_writes import NewRun, ScheduledStart
from supervisor.store.writer import Writer

T = TypeVar("T")


class RunLifecycle:
    """Takes one run through `open`, `work` and `close`, in that order.

    `cancel` may come at any time. Whatever the job does, `work` returns soon after a cancel or
    the end of the run's clock, so long as the job does not block the event loop.
    """

    def __init__(
        self,
        job: Job[Any],
        options: Mapping[str, Any],
        scheduled: ScheduledStart | None,
        *,
        pools: Pools,
        writer: Writer,
        send_news: SendNews,
        log: LabelledLog,
    ) -> None:
        self.job = job
        self.state: RunState | None = None  # once its row exists
        self.is_working = False
        self.job_error: Exception | None = None  # what the job raised, if it did
        self._options = options
        self._new = NewRun(
            job.name, job.settings.kind, without_secrets(options, log.secrets), scheduled
        )
        self._pools = pools
        self._writer = writer
        self._send_news = send_news
        self._listeners: list[LogListener] = []
        self._log = log.bind(self._tell_listeners, job=job.name)
        self._cancelled: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._opened_at = 0.0

    def add_listener(self, listener: LogListener) -> None:
        """Pass the run's log lines to `listener`, but for the last, which repeats its summary."""
        self._listeners.append(listener)

    def _tell_listeners(self, level: str, text: str, is_step: bool) -> None:
        for listener in self._listeners:
            listener(level, text, is_step)

    def cancel(self, reason: str) -> None:
        if not self._cancelled.done():
            self._cancelled.set_result(Verdict(RunStatus.CANCELLED, reason))

    def progress(self, now: float) -> RunProgress | None:
        return self.state.progress(now, clock_runs=self.is_working) if self.state else None

    def save_progress(self) -> None:
        if self.state and self.is_working and not self._writer.trouble:
            self.state.items.save_open_steps()

    async def open(self) -> RunState:
        """Write the run's row. Raises NotStarted if the job is running, or its turn is taken."""
        writer, job = self._writer, self.job

        def open_row(connection: sa.Connection) -> tuple[int, float]:
            now, opened_at = writer.now(), uptime()
            return run_writes.open_run(
                connection, writer.session.owner.id, self._new, now
            ), opened_at

        number, self._opened_at = await writer.submit(open_row, step="start", lane=self)
        log = self._log.bind(run=number)
        self.state = RunState(
            id=number,
            job=job.name,
            options=self._options,
            settings=job.settings,
            config=job.config,
            pools=self._pools,
            recorder=Recorder(writer, log),
            send_news=self._send_news,
            log=log,
        )
        log.info("run started {}", self._new.describe_start())
        return self.state

    async def work(self, state: RunState) -> Verdict | None:
        """Run the job until it ends, is cancelled, or runs out of time."""
        if self._cancelled.done():
            return self._cancelled.result()
        self.is_working = True
        try:
            verdict = await self._run_under_clock(state)
        finally:
            self.is_working = False
            self._pools.stop_warm_children(state)
        # Each clean-up has a clock of its own. The run's clock and a cancel only end this wait.
        while (
            self._pools.is_cleaning_up(state) and state.time_left() and not self._cancelled.done()
        ):
            await asyncio.sleep(0.01)
        return verdict

    async def close(
        self, state: RunState, verdict: Verdict | None, also: Callable[[sa.Connection], T]
    ) -> tuple[RunSummary, T]:
        """Store the run's ending. `also` shares that transaction."""
        summary, value = await close_run(
            state, verdict, opened_at=self._opened_at, is_redo=self._new.is_redo, also=also
        )
        self._listeners.clear()
        is_clean = summary.status == RunStatus.SUCCEEDED and not summary.is_failure
        state.log.log(
            "INFO" if is_clean else "WARNING",
            f"run {summary.status} in {summary.seconds:.1f} s: {summary.describe_result()}",
        )
        return summary, value

    async def _run_under_clock(self, state: RunState) -> Verdict | None:
        timeout = self.job.run_timeout(state.options)
        state.start_clock(timeout)
        task = asyncio.create_task(self._call_job(state))
        waits: list[asyncio.Future[Any]] = [task, self._cancelled]
        left = None if timeout is None else state.time_left()
        await asyncio.wait(waits, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if not task.done() and not self._cancelled.done():
            await _wait_for_keepers(state)
        if task.done() and not task.cancelled():
            return task.result()
        if self._cancelled.done():
            verdict = self._cancelled.result()
        elif task.done():
            verdict = Verdict(RunStatus.FAILED, "the job cancelled itself")
        else:
            verdict = Verdict(RunStatus.TIMED_OUT, _describe_timeout(state, timeout or 0))
            if state.own_calls and (result := state.own_calls[0].last_result):
                state.keep_stack(result.stack)
        state.stop("the run timed out" if verdict.status is RunStatus.TIMED_OUT else verdict.reason)
        # A job that swallows its cancellation is cancelled again, and at last left behind.
        for _ in range(limits.CANCEL_ATTEMPTS):
            if task.cancel():
                await asyncio.wait([task], timeout=limits.cancel_again_after(self.job.config.grace))
        return verdict

    async def _call_job(self, state: RunState) -> Verdict | None:
        try:
            if state.cluster:
                await state.cluster.first_look()
                if fault := state.cluster.fault():
                    state.log.warning("no task can start yet: {}", fault)
            if state.options.get("failed") and not self.job._selects_in_pages:
                await state.find_failed_items()
            return await self.job.run(Run(state))
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self.job_error = error
            state.keep_stack_of(error)
            if isinstance(error, StepclockError):
                return Verdict(RunStatus.FAILED, str(error))
            state.log.stack(error, "ERROR")
            return Verdict(RunStatus.FAILED, f"{type(error).__name__}: {error}")


async def _wait_for_keepers(state: RunState) -> None:
    """At the run's deadline, wait for its keepers' reports: one may hold a finished result."""
    limit = uptime() + limits.kill_limit(state.config.grace)
    while any(trace.open_steps for trace in state.traces()) and uptime() < limit:
        await asyncio.sleep(0.005)


def _describe_timeout(state: RunState, timeout: float) -> str:
    """Name what the run was waiting for when its clock ran out (G6)."""
    caught = [
        f'"{trace.name}" in step "{last.step}"'
        for trace in state.traces()
        if (last := trace.last_result) and last.kind == "timed_out"
    ]
    if state.cluster and (fault := state.cluster.fault()):
        caught.insert(0, f"no worker to use ({fault})")
    elif waiting := state.pools.waiting_count(state):
        caught.append(f"{waiting} waiting for a slot")
    if trouble := state.recorder.writer.trouble:
        caught.append(f"the database away ({trouble})")
    where = f", with {', '.join(caught[:3])}" if caught else ""
    return f"the run's clock of {format_duration(timeout)} ran out{where}"
