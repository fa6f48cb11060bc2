"""What a supervisor holds: its jobs, its slots, its database and its live runs."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.passwords import passwords_in
from supervisor.processes.pool.pool import Pool
from supervisor.processes.pool.semaphore import Weight
from supervisor.processes.recovery import pid_records
from supervisor.runs.execution import Execution
from supervisor.runs.job import Job
from supervisor.runs.log import Log
from supervisor.runs.secrets import Secrets
from supervisor.service import state_dir
from supervisor.service.daemon.heartbeat import Watch
from supervisor.service.daemon.schedule import Now, Timetable, Turn
from supervisor.service.notifications.notifier import Notifier, webhook_of
from supervisor.store.ownership import run_writes
from supervisor.store.ownership.run_writes import NotStarted, Record, Slot
from supervisor.store.queries import history, job_state
from supervisor.store.queries.job_state import Standing
from supervisor.store.writer import Writer


@dataclass
class Live:
    execution: Execution
    opened: asyncio.Task[Any]
    finished: asyncio.Task[Record]


class Supervisor:
    def __init__(
        self, config: Config, jobs: dict[str, Job[Any]], claim: state_dir.Claim, *, service: bool
    ) -> None:
        self.claim = claim
        self.service = service
        self.secrets = Secrets()
        self.log = Log(self.secrets)
        trees = str(claim.folder / pid_records.FOLDER)
        self.pool = Pool(Weight(), records_dir=trees, warn=self.log.error)
        if swept := self.pool.sweep():
            self.log.warning("ended {} processes that an earlier supervisor left", swept)
        self.watch = Watch(Writer(config))
        self.notifier = Notifier(self.pool, self.log)
        self.live: dict[str, Live] = {}
        self.totals: Counter[tuple[str, str]] = Counter()
        self.notes: dict[str, str] = {}
        self.unclosed: list[str] = []
        self.stopping: str | None = None  # why
        self.on_change: Callable[[], None] = lambda: None
        self.timetables: dict[str, Timetable] = {}
        self.configure(config, jobs)

    def configure(self, config: Config, jobs: dict[str, Job[Any]]) -> None:
        """A live run keeps the job that it started with."""
        self.config, self.jobs = config, jobs
        self.secrets.add([*passwords_in(config.database), webhook_of(config), config.notify.ping])
        for name, job in jobs.items():
            self.secrets.add([*job.secrets(), job.settings.ping])
            self.timetables.setdefault(name, Timetable(job.settings)).settings = job.settings
        limits = config.limits
        self.pool.resize(
            Weight(limits.children, limits.browsers, limits.all_processes, limits.all_threads)
        )

    async def declare_jobs(self) -> None:
        crons = {name: job.settings.cron for name, job in self.jobs.items()}
        if self.service:
            work = partial(job_state.declare, jobs=crons, now=self.watch.writer.now())
        else:
            work = partial(job_state.introduce, jobs=list(crons))
        await self.watch.change(work, "declare")

    def standing(self, name: str) -> Standing:
        return self.watch.standings.get(name) or Standing()

    def next_turn(self, name: str) -> Turn | None:
        """None for a job that has no schedule, is paused, or is running."""
        found = self.watch.standings.get(name)
        if found is None or found.paused or found.live or name in self.live:
            return None
        return self.timetables[name].next_turn(found, Now(self.watch.writer.now(), uptime()))

    def start(self, name: str, options: Mapping[str, Any], slot: Slot | None) -> Live:
        if live := self.live.get(name):
            run = f", as run {live.execution.run.id}" if live.execution.run else ""
            owner = state_dir.name_holder(self.claim.folder)
            raise NotStarted(f'job "{name}" is already running{run}, under {owner}')
        execution = Execution(
            self.jobs[name], options, slot, pool=self.pool, writer=self.watch.writer, log=self.log
        )
        opened = asyncio.create_task(execution.open())
        finished = asyncio.create_task(self._see_through(execution, opened))
        # Whoever started it may have stopped listening.
        finished.add_done_callback(lambda task: task.cancelled() or task.exception())
        self.live[name] = Live(execution, opened, finished)
        return self.live[name]

    async def _see_through(self, execution: Execution, opened: asyncio.Task[Any]) -> Record:
        name, watch = execution.job.name, self.watch
        found: dict[str, Any] = {}

        def look_around(connection: sa.Connection) -> None:
            found["before"] = history.last_settled(connection, name, run.id)
            found["adopt"] = watch.survey(connection)

        try:
            run = await opened
            self.on_change()
            summary = await execution.carry_out(run, look_around)
            found["adopt"]()
            self._announce(summary, found["before"])
            return summary
        except StepclockError as error:
            if execution.run:
                execution.run.log.error("the run's end was not recorded: {}", error)
            raise
        finally:
            del self.live[name]
            self.on_change()

    def _announce(self, summary: Record, before: Record | None) -> None:
        self.totals[summary["job"], summary["status"]] += 1
        job = self.jobs.get(summary["job"])
        self.notifier.report(self.config, summary, before, job.settings.ping if job else None)

    async def heartbeat(self, snapshot: Callable[[], Record]) -> None:
        news = await self.watch.beat(snapshot, self.live)
        self.pool.renew(news.lease)
        for summary in news.interrupted:
            log = self.log._bind(job=summary["job"], run=summary["id"])
            log.warning("run interrupted: {}", summary["reason"])
            self._announce(summary, None)
        for live in self.live.values():
            if (run := live.execution.run) and run.id in news.cancels:
                live.execution.cancel(news.cancels[run.id])
        troubles = await asyncio.gather(*map(self._close_forsaken, news.forsaken))
        self.unclosed = list(filter(None, troubles))

    async def _close_forsaken(self, run: int) -> str | None:
        try:
            summary = await self.watch.close_forsaken(run)
        except StepclockError as error:
            return self.secrets.hide(f"run {run} cannot be closed: {error}")
        self.log._bind(job=summary["job"], run=run).warning("run failed: {}", summary["reason"])
        self._announce(summary, None)
        return None

    async def cancel_all(self, reason: str, limit: float) -> None:
        for live in self.live.values():
            live.execution.cancel(reason)
        if self.live:
            await asyncio.wait([live.finished for live in self.live.values()], timeout=limit)

    async def rejoin(self) -> None:
        """Once fenced, start again as a new owner. The old one's runs are no longer ours."""
        await self.cancel_all("the lease ran out", self.config.db_clock)
        writer = Writer(self.config)
        await writer.open()
        self.watch.writer = writer

    async def close(self) -> None:
        await self.pool.close()
        writer = self.watch.writer
        if hasattr(writer, "session") and not self.live:
            resign = partial(run_writes.resign, me=writer.session.owner, now=writer.now())
            with contextlib.suppress(StepclockError):
                await writer.submit(resign, step="resign", lane="resign", patience=2)
        writer.close()
