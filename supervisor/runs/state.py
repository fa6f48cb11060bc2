"""The internal state of one live run, behind the public `Run` and `Item`."""

import asyncio
import dataclasses
import math
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.pools import Pools
from supervisor.config.file import Config
from supervisor.config.sections import JobSettings, uses_cluster
from supervisor.errors import InputError
from supervisor.outcomes import Outcome
from supervisor.processes.protocol.messages import LONGEST_STACK, TaskRequest, TaskResult
from supervisor.processes.protocol.task import Task, request_for
from supervisor.records import RunProgress
from supervisor.runs.ledger import ItemLedger
from supervisor.runs.log import LabelledLog
from supervisor.runs.news import SendNews
from supervisor.runs.recorder import Recorder
from supervisor.runs.trace import ItemTrace
from supervisor.store.queries import history
from supervisor.success import WorkDone
from supervisor.text import suggest
from supervisor.weight import Weight

T = TypeVar("T")


class UnknownItem(InputError):
    """`--only` names an item that the job does not have."""


@dataclasses.dataclass(frozen=True)
class _ReportedProgress:
    done: float
    total: float | None
    note: str


@dataclasses.dataclass(eq=False, kw_only=True)
class RunState:
    """One live run: its clock, its items, and its way to the pool and the database.

    It is used on the event loop only. `RunLifecycle` makes it, starts its clock and stops it. The
    run keeps the `settings` and `config` that it started with, through any reload.
    """

    id: int
    job: str
    options: Mapping[str, Any]
    settings: JobSettings
    config: Config
    pools: Pools
    recorder: Recorder
    send_news: SendNews
    log: LabelledLog

    def __post_init__(self) -> None:
        self.began = uptime()
        self.cluster = self.pools.cluster if uses_cluster(self.settings) else None
        self.items = ItemLedger(self.id, self.began, self.recorder, self.log)
        self.folder_key = uuid.uuid4().hex  # names the run's folder on each worker
        self.preparation: TaskRequest | None = None  # for each worker, before its first task
        self.stop_reason: str | None = None  # set once the run is being stopped
        self.cluster_error: str | None = None  # of the last task that the cluster failed
        self.own_count: WorkDone | None = None
        self.whole_job: WorkDone | None = None  # after a redo, from a job that counts it by itself
        self.own_calls: list[ItemTrace] = []  # the tasks of `run.call`, which belong to no item
        self._failed_call: tuple[BaseException, TaskResult] | None = None
        self.stack: str | None = None  # of the call that ended the run, if one did
        self._deadline: float | None = None
        self._stopping = asyncio.Event()
        self._to_redo: set[str] | None = None
        self._reported: _ReportedProgress | None = None

    def start_clock(self, timeout: float | None) -> None:
        self._deadline = None if timeout is None else self.began + timeout

    def time_left(self) -> float:
        return math.inf if self._deadline is None else max(self._deadline - uptime(), 0.0)

    def stop(self, reason: str) -> None:
        self.stop_reason = reason
        self._stopping.set()

    async def find_failed_items(self) -> None:
        """For --failed: look up the items whose latest outcome is not `ok`."""

        def find(connection: sa.Connection) -> set[str]:
            latest = history.latest_outcomes(connection, self.job, self.id - 1).by_item()
            return {name for name, outcome in latest.items() if outcome != Outcome.OK}

        self._to_redo = await self.transact(find, "find-failed", writes=False)

    def select(self, names: Iterable[str]) -> list[str]:
        chosen = list(names)
        if only := self.options.get("only"):
            wanted = {name.casefold() for name in only}
            every, chosen = chosen, [name for name in chosen if name.casefold() in wanted]
            found = {name.casefold() for name in chosen}
            for name in only:
                if name.casefold() not in found:
                    raise UnknownItem(f'--only: no item is named "{name}"; {suggest(name, every)}')
        if self._to_redo is not None:
            chosen = [name for name in chosen if self.items.stored_name(name) in self._to_redo]
        return chosen

    def request_for(self, task: Task, time_left: float) -> TaskRequest:
        """What the pool is asked for: `task`, with the job's own allowance and the run's clock."""
        settings, need = self.settings, task.need
        processes = settings.processes or need.processes
        need = dataclasses.replace(
            need,
            processes=processes,
            # Every process is a thread too, so more processes call for more threads.
            threads=settings.threads or max(need.threads, processes),
            memory=settings.memory or need.memory,
        )
        task = dataclasses.replace(task, need=need, timeout=min(task.timeout, time_left))
        return request_for(task, self.config.grace)._replace(run_deadline=self._deadline)

    async def call(self, request: TaskRequest, trace: ItemTrace, *, portable: bool) -> TaskResult:
        """Wait for a slot, and for the task's end.

        If the run's clock ends the task, the caller is cancelled with the rest of the job. It gets
        no StepTimeout, which it would record as the item's own fault.
        """
        pool = self.cluster if self.cluster and portable else self.pools.local
        trace.worker = None
        result = await pool.call(request, self, trace)
        if pool is self.cluster and result.kind == "host_error":
            self.cluster_error = result.detail
        if result.kind == "timed_out" and result.run_timed_out:
            await self._stopping.wait()
            raise asyncio.CancelledError
        return result

    def capacity(self) -> Weight:
        """The caps that this run's portable tasks have right now."""
        return self.cluster.capacity() if self.cluster else self.config.limits.caps

    def traces(self) -> list[ItemTrace]:
        """All that may have a child running: the open items, and the run's own calls."""
        return self.items.open_items() + self.own_calls

    def note_failed_call(self, error: BaseException, trace: ItemTrace) -> None:
        if trace.last_result and isinstance(error, Exception):
            self._failed_call = error, trace.last_result

    def keep_stack_of(self, error: BaseException) -> None:
        """If `error`, which ends the run, came from its own call, keep the child's stack."""
        call_error, result = self._failed_call or (None, None)
        if result and call_error in (error, error.__cause__, error.__context__):
            self.keep_stack(result.stack)

    def keep_stack(self, stack: str) -> None:
        if stack:
            self.stack = self.log.secrets.for_row(stack, LONGEST_STACK)
            self.log.stack(stack, "WARNING")

    async def transact(
        self, work: Callable[[sa.Connection], T], step: str, *, writes: bool, logged: bool = True
    ) -> T:
        """Run a job's own `work` on the database thread. It goes ahead even if we are cancelled."""
        began, future = uptime(), self.recorder.submit(work, step, self.config.hold)
        if writes:
            future.add_done_callback(self.recorder.check_job_write)
        value = await asyncio.shield(future)
        if logged:
            self.log.step(step, uptime() - began)
        return value

    def report(self, done: float, total: float | None, note: str) -> None:
        self._reported = _ReportedProgress(done, total, note)

    def progress(self, now: float, *, clock_runs: bool) -> RunProgress:
        counts, reported = self.items.counts, self._reported
        planned = self.items.last_position if self.items.has_plan else None
        deadline = self._deadline if clock_runs else None
        return RunProgress(
            id=self.id,
            job=self.job,
            seconds=round(now - self.began, 1),
            seconds_left=None if deadline is None else round(deadline - now, 1),
            done=reported.done if reported else counts[Outcome.OK],
            ended=reported.done if reported else counts.total(),
            total=reported.total if reported else planned,
            counts=dict(counts),
            note=self.log.secrets.hide(reported.note) if reported else "",
            waiting=self.pools.waiting_count(self),
            items=[item for trace in self.traces() if (item := trace.progress(now))],
        )
