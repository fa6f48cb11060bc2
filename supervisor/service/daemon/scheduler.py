"""Starts each job when its schedule says that it is due."""

import asyncio
import contextlib
import heapq

from supervisor.clocks.boottime import uptime
from supervisor.errors import StepclockError
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions
from supervisor.service.daemon.database import Database, Jobs
from supervisor.service.daemon.runner import Runner
from supervisor.service.daemon.schedule import NextRun, Now, Schedule
from supervisor.store.ownership.owners import Fenced
from supervisor.store.ownership.run_writes import AlreadyStarted, NotStarted

# Before a start that met an out-of-date view of the job is tried again.
RETRY_AFTER = 0.05


class Scheduler:
    """Keeps the jobs in a heap by due time, and starts them one at a time, longest due first.

    A change to one job costs the same however many there are. Every heartbeat works out all due
    times afresh, so a change of the wall clock is noticed within one. The database's unique
    indexes, and not this class, see to it that each turn is taken once among several hosts.
    """

    def __init__(
        self, active: ActiveConfig, database: Database, runner: Runner, conditions: Conditions
    ) -> None:
        self._active = active
        self._database = database
        self._runner = runner
        self._conditions = conditions
        self._schedules: dict[str, Schedule] = {}
        self._due_at: dict[str, float] = {}  # on `uptime`'s clock
        self._not_before: dict[str, float] = {}  # after a start that failed
        self._heap: list[tuple[float, str]] = []  # may also hold times that no longer apply
        self._changed = asyncio.Event()
        database.states.subscribe(self._reschedule)

    def describe(self, job: str) -> str | None:
        return self._schedule_of(job).describe()

    def due_at(self, job: str) -> float | None:
        """When the job is due, on `uptime`. None if it has no schedule, is paused or is running."""
        return self._due_at.get(job)

    async def start_next(self) -> None:
        """Start the job that is due first, or else wait until one may be."""
        self._changed.clear()
        wait = self._heap[0][0] - uptime() if self._heap else None
        if wait is None or wait > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait):  # Python 3.11's `wait_for` can swallow a cancel.
                    await self._changed.wait()
            return
        queued_for, job = heapq.heappop(self._heap)
        if job in self._due_at and queued_for == self._start_at(job):
            next_run = self._next_run(job)
            if next_run and next_run.wait <= 0:
                await self._start(job, next_run)
            else:
                self._reschedule([job])

    async def _start(self, job: str, next_run: NextRun) -> None:
        schedule, trigger = self._schedule_of(job), next_run.start.trigger
        options = {"after_job": trigger.job, "after_run": trigger.run} if trigger else {}
        try:
            # Waiting for each start gives other hosts their chance at the rest.
            await asyncio.shield(self._runner.start(job, options, next_run.start).opened)
        except (NotStarted, Fenced) as error:
            if isinstance(error, AlreadyStarted):
                schedule.mark_started(next_run.start)
            await self._retry_with_fresh_state(job)
        except StepclockError as error:
            self._conditions.set(("start", job), f"a scheduled run cannot be started: {error}")
            self._retry(job, self._active.config.heartbeat)
        else:
            schedule.mark_started(next_run.start)
            self._not_before.pop(job, None)
            self._conditions.clear(("start", job))

    async def _retry_with_fresh_state(self, job: str) -> None:
        known = self._database.states.get(job)
        with contextlib.suppress(StepclockError):  # The heartbeat reports it.
            await self._database.transact(lambda connection: None, "refresh", changes=[job])
        was_out_of_date = self._database.states.get(job) != known
        self._retry(job, RETRY_AFTER if was_out_of_date else self._active.config.heartbeat)

    def _retry(self, job: str, after: float) -> None:
        self._not_before[job] = uptime() + after
        self._reschedule([job])

    def _reschedule(self, jobs: Jobs) -> None:
        """Work out when these jobs are due, as their states have changed."""
        if jobs is None:
            self._heap, self._due_at = [], {}
            for job in self._schedules.keys() - self._active.jobs.keys():
                del self._schedules[job]
                self._conditions.clear(("start", job))
        for job in self._active.jobs if jobs is None else jobs:
            if (next_run := self._next_run(job)) is None:
                self._due_at.pop(job, None)
            else:
                self._due_at[job] = uptime() + next_run.wait
                heapq.heappush(self._heap, (self._start_at(job), job))
        self._changed.set()

    def _start_at(self, job: str) -> float:
        due_at = self._due_at[job]
        return max(due_at, self._not_before.get(job, due_at))

    def _next_run(self, job: str) -> NextRun | None:
        state = self._database.states.get(job)
        if state is None or state.paused or state.live_run:
            return None
        if job in self._runner.live or job not in self._active.jobs:
            return None
        return self._schedule_of(job).next_run(state, Now(self._database.writer.now(), uptime()))

    def _schedule_of(self, job: str) -> Schedule:
        settings = self._active.jobs[job].settings
        if job not in self._schedules:
            self._schedules[job] = Schedule(settings)
        self._schedules[job].settings = settings  # A reload may have changed them.
        return self._schedules[job]
