"""The life of one run: its row is opened, its job runs under the clock, and its row is closed."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import format_duration
from supervisor.errors import StepclockError
from supervisor.outcomes import Outcome, RunStatus, Verdict, describe_result
from supervisor.processes.pool.pool import Pool
from supervisor.runs.item import LONGEST_DETAIL, Item
from supervisor.runs.job import Job
from supervisor.runs.log import Listener, Log
from supervisor.runs.recorder import Recorder
from supervisor.runs.run import Run
from supervisor.store.ownership import run_writes
from supervisor.store.ownership.run_writes import Record
from supervisor.store.queries import history
from supervisor.store.writer import Writer

# A job that swallows its cancellation is cancelled again, and at last left behind.
CANCEL_AGAIN_AFTER = 3.0
CANCEL_ATTEMPTS = 4
# At the run's deadline, the keepers' reports are waited for: one may hold a finished result.
REPORTS_WITHIN = 5.0


class Execution:
    def __init__(
        self,
        job: Job[Any],
        options: Mapping[str, Any],
        slot: run_writes.Slot | None,
        *,
        pool: Pool,
        writer: Writer,
        log: Log,
    ) -> None:
        self.job = job
        self.run: Run | None = None
        self.listeners: list[Listener] = []
        self.error: Exception | None = None  # what the job raised, if it did
        self._options = options
        self._slot = slot
        self._pool = pool
        self._log = log._bind(self._tell, job=job.name)
        self._recorder = Recorder(writer, lambda error: self._log.error("rows lost: {}", error))
        self._stop: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self.working = False
        self._saved_steps: dict[Item, str] = {}

    def _tell(self, level: str, text: str) -> None:
        for listener in self.listeners:
            listener(level, text)

    def cancel(self, reason: str) -> None:
        if not self._stop.done():
            self._stop.set_result(Verdict(RunStatus.CANCELLED, reason))

    async def open(self) -> Run:
        """Raises NotStarted if the job is running already, or its slot is taken."""
        writer, job = self._recorder.writer, self.job
        row: Record = {"job": job.name, "kind": job.settings.kind, "options": dict(self._options)}
        row["redo"] = bool(self._options.get("only") or self._options.get("failed"))
        number = await self._recorder.submit(
            lambda connection: run_writes.start_run(
                connection, writer.session.owner, {**row, "started_at": writer.now()}, self._slot
            ),
            "start",
            None,
        )
        self._log = self._log._bind(run=number)
        self.run = Run(
            number, job, self._options, pool=self._pool, recorder=self._recorder, log=self._log
        )
        self._log.info("run started {}", "on schedule" if self._slot else "by hand")
        return self.run

    async def carry_out(self, run: Run, and_then: Callable[[Any], None]) -> Record:
        """Run the job to its end. `and_then` shares the transaction that closes the row."""
        self.working = True
        verdict = self._stop.result() if self._stop.done() else await self._work(run)
        self.working = False
        self._pool.stop_warm_children(run)
        writer = self._recorder.writer
        ended_at = writer.now()
        if verdict:
            verdict = Verdict(
                verdict.status, run._secrets.for_row(verdict.reason, LONGEST_DETAIL) or ""
            )
        await self._recorder.drain()

        def close(connection: Any) -> Record:
            run_writes.finish_run(connection, writer.session.owner.id, run.id, verdict, ended_at)
            and_then(connection)
            return history.summary(connection, run.id)

        summary = await self._recorder.submit(close, "finish", None)
        self.listeners.clear()  # They are given the summary itself.
        level = "INFO" if summary["status"] == RunStatus.SUCCEEDED else "WARNING"
        result = describe_result(summary)
        run.log.log(level, "run {} in {:.1f} s: {}", summary["status"], summary["seconds"], result)
        return summary

    async def _work(self, run: Run) -> Verdict | None:
        timeout = self.job.run_timeout(self._options)
        run._deadline = None if timeout is None else run._began + timeout
        task = asyncio.create_task(self._call_job(run))
        waits: list[asyncio.Future[Any]] = [task, self._stop]
        left = None if timeout is None else run.time_left()
        await asyncio.wait(waits, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if not task.done() and not self._stop.done():
            await self._hear_keepers(run)
        if task.done() and not task.cancelled():
            return task.result()
        if self._stop.done():
            verdict = self._stop.result()
        elif task.done():
            verdict = Verdict(RunStatus.FAILED, "the job cancelled itself")
        else:
            verdict = Verdict(RunStatus.TIMED_OUT, self._name_stall(run, timeout or 0))
        run._stopping = (
            "the run timed out" if verdict.status is RunStatus.TIMED_OUT else verdict.reason
        )
        for _ in range(CANCEL_ATTEMPTS):
            if task.cancel():
                await asyncio.wait([task], timeout=CANCEL_AGAIN_AFTER)
        return verdict

    async def _call_job(self, run: Run) -> Verdict | None:
        try:
            if self._options.get("failed"):
                find = partial(history.not_ok, job=run.job, before=run.id)
                run._to_redo = await run.read(find, "find-failed")
            return await self.job.run(run)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self.error = error
            if isinstance(error, StepclockError):
                return Verdict(RunStatus.FAILED, str(error))
            run.log._stack(error, "ERROR")
            return Verdict(RunStatus.FAILED, f"{type(error).__name__}: {error}")

    async def _hear_keepers(self, run: Run) -> None:
        limit = uptime() + REPORTS_WITHIN + self.job.config.grace
        while any(item._trace.live for item in run._open_items) and uptime() < limit:
            await asyncio.sleep(0.005)

    def _name_stall(self, run: Run, timeout: float) -> str:
        caught = [
            f'"{item.name}" in step "{last.step}"'
            for item in run._open_items
            if (last := item._trace.last) and last.kind == "timed_out"
        ]
        if waiting := self._pool.waiting_count(run):
            caught.append(f"{waiting} waiting for a slot")
        if trouble := self._recorder.writer.trouble:
            caught.append(f"the database away ({trouble})")
        where = f", with {', '.join(caught[:3])}" if caught else ""
        return f"the run's clock of {format_duration(timeout)} ran out{where}"

    def save_progress(self) -> None:
        """Note each live item's step, so that a run that is interrupted can say where it was."""
        if self.run and not self._recorder.writer.trouble:
            open_items = (item for item in self.run._open_items if item.outcome is None)
            steps = {item: live.innermost.name for item in open_items if (live := item._trace.live)}
            for item, step in steps.items() - self._saved_steps.items():
                self._recorder.post(item._row(step))
            self._saved_steps = steps

    def progress(self, now: float) -> Record | None:
        """The run as `status` and progress bars show it. `now` is on the monotonic clock."""
        if (run := self.run) is None:
            return None
        items = [
            {
                "name": run._stored_name(item.name),
                "step": run._stored_name(live.innermost.name),
                "seconds": round(now - live.innermost.at, 1),
                "seconds_left": round(live.deadline() - now, 1),
                "keeper": item._trace.keeper,
            }
            for item in run._open_items
            if (live := item._trace.live)
        ]
        planned = run._positions if run._has_plan else None
        done, total, note = run._reported or (run._counts[Outcome.OK], planned, "")
        clocked = self.working and run._deadline is not None
        return {
            "id": run.id,
            "job": run.job,
            "seconds": round(now - run._began, 1),
            "seconds_left": round((run._deadline or 0) - now, 1) if clocked else None,
            "done": done,
            "ended": done if run._reported else run._counts.total(),
            "total": total,
            "counts": dict(run._counts),
            "note": run._secrets.hide(note),
            "waiting": self._pool.waiting_count(run),
            "items": items,
        }
