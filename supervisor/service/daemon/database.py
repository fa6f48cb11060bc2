"""The supervisor's connection to its database, and its copy of each job's state."""

import contextlib
import itertools
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from supervisor.clocks.limits import DEREGISTER_LIMIT
from supervisor.errors import StepclockError
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.store.ownership import owners, run_writes
from supervisor.store.queries import job_state, triggers
from supervisor.store.queries.job_state import JobState
from supervisor.store.writer import Writer

T = TypeVar("T")
Jobs = Collection[str] | None  # None is all of them


class StatesRead(NamedTuple):
    """Job states, as one transaction saw them."""

    number: int  # a later read has a higher one
    jobs: Jobs
    states: dict[str, JobState]


class JobStates:
    """The latest known `JobState` of each job.

    A write that changes a job's state reads it again in the same transaction. Only the heartbeat
    reads them all, so a run costs the same however many jobs there are.
    """

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._latest: dict[str, tuple[int, JobState | None]] = {}
        self._subscribers: list[Callable[[Jobs], None]] = []

    def get(self, job: str) -> JobState | None:
        """The job's state, or None if it has no schedule row."""
        return self._latest[job][1] if job in self._latest else None

    def read(self, connection: sa.Connection, jobs: Jobs) -> StatesRead:
        """Read states, on the database thread. Pass the result to `adopt` after the commit."""
        return StatesRead(next(self._numbers), jobs, job_state.load_job_states(connection, jobs))

    def adopt(self, read: StatesRead) -> None:
        for job in read.jobs if read.jobs is not None else {*self._latest, *read.states}:
            if job not in self._latest or self._latest[job][0] < read.number:
                self._latest[job] = read.number, read.states.get(job)
        self.announce_change(read.jobs)

    def subscribe(self, on_change: Callable[[Jobs], None]) -> None:
        self._subscribers.append(on_change)

    def announce_change(self, jobs: Jobs) -> None:
        for on_change in self._subscribers:
            on_change(jobs)


class Database:
    """This supervisor's `Writer`, which is replaced whenever it joins again as a new owner."""

    def __init__(self, active: ActiveConfig, *, schedules_jobs: bool) -> None:
        self.writer = Writer(active.config)
        self.states = JobStates()
        self._active = active
        self.schedules_jobs = schedules_jobs

    async def transact(
        self,
        work: Callable[[sa.Connection], T],
        step: str,
        *,
        changes: Jobs = (),
        patience: float | None = None,
    ) -> T:
        """Run `work` in a transaction, and refresh the states of the jobs that it `changes`."""
        if changes == ():
            return await self.writer.submit(work, step=step, lane=step, patience=patience)
        value, read = await self.writer.submit(
            lambda connection: (work(connection), self.states.read(connection, changes)),
            step=step,
            lane=step,
            patience=patience,
        )
        self.states.adopt(read)
        return value

    async def declare_jobs(self) -> None:
        """Give each job of the file its schedule row, and its links to the jobs it runs after."""
        crons = {name: job.settings.cron for name, job in self._active.jobs.items()}
        after, now = self._active.after, self.writer.now()

        def declare(connection: sa.Connection) -> None:
            if self.schedules_jobs:
                job_state.sync_schedules(connection, crons, now)
            else:
                job_state.ensure_rows(connection, crons)
            triggers.declare_links(connection, after, replace=self.schedules_jobs)

        await self.transact(declare, "declare", changes=None)

    async def rejoin(self) -> None:
        """After being fenced, register as a new owner. The old owner's runs are no longer ours."""
        writer = Writer(self._active.config)
        await writer.open()
        self.writer = writer

    async def close(self) -> None:
        if self.writer.is_open():
            with contextlib.suppress(StepclockError):
                await self.transact(self._deregister, "deregister", patience=DEREGISTER_LIMIT)
        self.writer.close()

    def _deregister(self, connection: sa.Connection) -> None:
        # An owner that leaves a run open stays listed, so that the next one finds it dead.
        me = self.writer.session.owner.id
        if not run_writes.open_runs(connection, me):
            owners.end(connection, me, self.writer.now())
