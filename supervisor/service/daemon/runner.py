"""Starts runs, holds them while they live, and announces how they ended."""

import asyncio
import os
import socket
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.pools import Pools
from supervisor.errors import StepclockError
from supervisor.outcomes import RunStatus
from supervisor.records import RunSummary
from supervisor.runs.lifecycle import RunLifecycle
from supervisor.runs.log import LabelledLog
from supervisor.runs.state import RunState
from supervisor.service import state_dir
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.database import Database, StatesRead
from supervisor.service.notifications.notifier import Notifier
from supervisor.store.ownership.owners import Fenced
from supervisor.store.ownership.run_writes import NotStarted, ScheduledStart
from supervisor.store.queries import history
from supervisor.text import iso


@dataclass(frozen=True)
class LiveRun:
    lifecycle: RunLifecycle
    opened: asyncio.Task[RunState]
    finished: asyncio.Task[RunSummary]


class Runner:
    """The live runs of this supervisor, at most one for each job.

    A job is in `live` from before its run's row is written until after that row is closed.
    """

    def __init__(
        self,
        active: ActiveConfig,
        database: Database,
        pools: Pools,
        notifier: Notifier,
        log: LabelledLog,
    ) -> None:
        self._live: dict[str, LiveRun] = {}
        self.live: Mapping[str, LiveRun] = self._live
        self.totals: Counter[tuple[str, str]] = Counter()  # runs ended, by job and status
        self._active = active
        self._database = database
        self._pools = pools
        self._notifier = notifier
        self._log = log
        self._announced_unclosed: set[int] = set()

    def start(self, job: str, options: Mapping[str, Any], turn: ScheduledStart | None) -> LiveRun:
        """Start a run of the job. Raises NotStarted, and so may the result's `opened`."""
        if live := self._live.get(job):
            run = f", as run {live.lifecycle.state.id}" if live.lifecycle.state else ""
            holder = state_dir.describe_holder(self._active.config.state_dir)
            raise NotStarted(f'job "{job}" is already running{run}, under {holder}')
        if outdated := self._pools.local.outdated():
            raise NotStarted(outdated)
        lifecycle = RunLifecycle(
            self._active.jobs[job],
            options,
            turn,
            pools=self._pools,
            writer=self._database.writer,
            send_news=self._notifier.send_news,
            log=self._log,
        )
        opened = asyncio.create_task(lifecycle.open())
        finished = asyncio.create_task(self._run_to_end(lifecycle, opened))
        # Marks an error as seen, since whoever started the run may have stopped listening.
        finished.add_done_callback(lambda task: task.cancelled() or task.exception())
        self._live[job] = LiveRun(lifecycle, opened, finished)
        return self._live[job]

    def find(self, run: int) -> LiveRun | None:
        for live in self._live.values():
            if live.lifecycle.state and live.lifecycle.state.id == run:
                return live
        return None

    def working_jobs(self) -> list[str]:
        """The jobs whose own code is running."""
        return [job for job, live in self._live.items() if live.lifecycle.is_working]

    def cancel_all(self, reason: str) -> None:
        for live in self._live.values():
            live.lifecycle.cancel(reason)

    def announce(self, run: RunSummary, previous: RunSummary | None = None) -> None:
        """Count a run that has ended, and send its notifications."""
        if run.id in self._announced_unclosed:
            self._announced_unclosed.remove(run.id)
            return
        self.totals[run.job, run.status] += 1
        self._notifier.report(run, previous)

    async def _run_to_end(
        self, lifecycle: RunLifecycle, opened: asyncio.Task[RunState]
    ) -> RunSummary:
        job, states = lifecycle.job.name, self._database.states
        changed = [job, *self._active.followers.get(job, ())]

        def read_context(connection: sa.Connection) -> tuple[RunSummary | None, StatesRead]:
            return history.previous_run(connection, job, state.id), states.read(connection, changed)

        try:
            state = await opened
            states.announce_change([job])
            verdict = await lifecycle.work(state)
            summary, (previous, read) = await lifecycle.close(state, verdict, read_context)
            self.announce(summary, previous)
            states.adopt(read)
            return summary
        except StepclockError as error:
            if lifecycle.state:
                lifecycle.state.log.error("the run's end was not recorded: {}", error)
                # A fenced owner's runs are announced by whoever closes them as `interrupted`.
                if not isinstance(error, Fenced):
                    self._announce_unclosed(lifecycle.state, error)
            raise
        finally:
            del self._live[job]
            states.announce_change([job])

    def _announce_unclosed(self, state: RunState, error: StepclockError) -> None:
        """Announce a run whose row could not be closed.

        The heartbeat may never manage to close it.
        """
        now, seconds = state.recorder.writer.now(), round(uptime() - state.began, 3)
        failed = RunSummary(
            id=state.id,
            job=state.job,
            status=RunStatus.FAILED.value,
            reason=state.log.secrets.hide(f"the database did not keep its end: {error}"),
            kind=state.settings.kind,
            counts={},
            success=False,
            redo=False,
            scheduled=False,
            started_at=iso(now - seconds),
            ended_at=iso(now),
            seconds=seconds,
            host=socket.gethostname(),
            pid=os.getpid(),
        )
        self.announce(failed)
        self._announced_unclosed.add(state.id)
