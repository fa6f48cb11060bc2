"""The heartbeat: renews the lease, closes dead owners' runs, and hears from other hosts."""

import asyncio
import gc
import math
from functools import partial
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.pools import Pools
from supervisor.errors import DatabaseError, StepclockError
from supervisor.outcomes import RunStatus
from supervisor.records import RunSummary, to_json
from supervisor.runs.log import LabelledLog
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions, Severity
from supervisor.service.daemon.database import Database
from supervisor.service.daemon.publisher import Publisher
from supervisor.service.daemon.remote_requests import RemoteRequests
from supervisor.service.daemon.runner import Runner
from supervisor.service.monitoring.snapshot import Snapshot, read_snapshot
from supervisor.store.ownership import owners, run_writes, takeover
from supervisor.store.ownership.owners import Fenced
from supervisor.store.queries import history, job_state
from supervisor.store.queries.remote_requests import TakenRequest
from supervisor.success import RunEnding

# Between the end of our children and the end of the lease, for the kill itself.
KILL_MARGIN = 0.5
# A heartbeat that takes this long is in trouble, which `status` then gets to see at once.
SLOW = 0.2
FILE_INCIDENT = "database file"  # the key of a condition that only a reload or a restart clears
_UNCLOSED = RunEnding(RunStatus.FAILED, "the database did not keep its end; see the log")


class HeartbeatResult(NamedTuple):
    interrupted: list[RunSummary]  # dead owners' runs that were closed
    unclosed: list[int]  # our own runs that are over, but still read `running`
    cancels: dict[int, str]  # asked for on other hosts, with their reasons
    hosts: list[tuple[Snapshot, float]]  # other supervisors' snapshots, with their ages
    requests: list[TakenRequest]  # from web processes on other hosts


class Heartbeat:
    """One transaction every `config.heartbeat`, which also refreshes every job's state.

    If it finds this owner fenced, it stops the live runs and joins again as a new owner.
    """

    def __init__(
        self,
        active: ActiveConfig,
        database: Database,
        runner: Runner,
        pools: Pools,
        publisher: Publisher,
        remote: RemoteRequests,
        conditions: Conditions,
        log: LabelledLog,
    ) -> None:
        self._active = active
        self._database = database
        self._runner = runner
        self._pools = pools
        self._publisher = publisher
        self._remote = remote
        self._conditions = conditions
        self._log = log
        self._skipping: set[asyncio.Task[None]] = set()

    async def wait_and_beat(self) -> None:
        await asyncio.sleep(self._active.config.heartbeat)
        slow = asyncio.get_running_loop().call_later(SLOW, self._publisher.publish_soon)
        try:
            await self.beat()
        except Fenced as error:
            await self._rejoin(error)
        finally:
            slow.cancel()
        if any(self._database.states.get(job) is None for job in self._active.jobs):
            await self._database.declare_jobs()  # Someone has deleted a job's row.

    async def beat(self) -> None:
        config, sent_at = self._active.config, uptime()
        snapshot = self._snapshot_for_others() if config.shared else None
        work = partial(self._beat_in_database, snapshot)
        result = await self._database.transact(work, "heartbeat", changes=None)
        # Counted from before the request, so the lease ends here before it ends in the database.
        lease_ends = sent_at + config.lease - config.grace - min(KILL_MARGIN, config.heartbeat)
        self._pools.renew(lease_ends if config.shared else math.inf)
        self._publisher.show_other_hosts(result.hosts)
        for run in result.interrupted:
            self._log.bind(job=run.job, run=run.id).warning("run interrupted: {}", run.reason)
            self._runner.announce(run)
            self._skip_its_items(run)
        for number, reason in result.cancels.items():
            if live := self._runner.find(number):
                live.lifecycle.cancel(reason)
        self._remote.answer(result.requests, self._snapshot_for_others)
        await self._close_unclosed(result.unclosed)
        if (file := self._database.writer.session.file) and (incident := file.take_incident()):
            self._report_file_incident(incident)

    def _snapshot_for_others(self) -> str:
        return to_json(msgspec.structs.replace(self._publisher.snapshot(), hosts=[]))

    def _beat_in_database(self, snapshot: str | None, connection: sa.Connection) -> HeartbeatResult:
        me, now = self._database.writer.session.owner, self._database.writer.now()
        ours = run_writes.open_runs(connection, me.id)
        unclosed = [run for job, run in ours.items() if job not in self._runner.live]
        interrupted = takeover.interrupt_dead(connection, me, now)
        if snapshot is None:
            return HeartbeatResult(interrupted, unclosed, {}, [], [])
        owners.store_snapshot(connection, me, snapshot)
        hosts = [
            (theirs, now - other.seen_at)
            for other in owners.others(connection, me)
            if other.snapshot and (theirs := read_snapshot(other.snapshot))
        ]
        cancels = job_state.cancels_requested(connection)
        requests = self._remote.take(connection, now)
        return HeartbeatResult(interrupted, unclosed, cancels, hosts, requests)

    async def _close_unclosed(self, runs: list[int]) -> None:
        """Mark runs `failed` after their final UPDATE was rejected, to unblock their jobs."""
        errors = await asyncio.gather(*map(self._close_as_failed, runs))
        if error := next(filter(None, errors), None):
            self._conditions.set("unclosed", error, Severity.STALL)
        else:
            self._conditions.clear("unclosed")

    async def _close_as_failed(self, run: int) -> str | None:
        """Close a run as `failed`. Returns why that was not possible, or None."""
        writer = self._database.writer

        def close(connection: sa.Connection, *, items_readable: bool) -> RunSummary:
            me, now = writer.session.owner.id, writer.now()
            if items_readable:
                run_writes.close_abandoned_run(connection, me, run, _UNCLOSED, now)
            else:
                run_writes.close_run(connection, me, run, _UNCLOSED, {}, now=now)
            return history.summary(connection, run)

        transact = partial(
            self._database.transact, step="finish", changes=None, patience=writer.config.heartbeat
        )
        try:
            try:
                summary = await transact(partial(close, items_readable=True))
            except DatabaseError:  # The table of items may be what is damaged.
                summary = await transact(partial(close, items_readable=False))
        except StepclockError as error:
            return f"run {run} cannot be closed: {error}"
        self._log.bind(job=summary.job, run=run).warning("run failed: {}", summary.reason)
        self._runner.announce(summary)
        self._skip_its_items(summary)
        return None

    def _skip_its_items(self, run: RunSummary) -> None:
        """Mark the unfinished items of a large run that was closed, beside the heartbeat."""

        async def skip() -> None:
            submit = partial(self._database.writer.submit, step="skip", lane=("skip", run.id))
            try:
                await run_writes.skip_in_steps(submit, run.id, run.seconds or 0)
            except StepclockError as error:
                log = self._log.bind(job=run.job, run=run.id)
                log.warning("not all of its unfinished items read `skipped`: {}", error)

        if sum(run.counts.values()) > run_writes.ITEMS_AT_ONCE:
            self._skipping.add(task := asyncio.create_task(skip()))
            task.add_done_callback(self._skipping.discard)

    async def _rejoin(self, fenced: Fenced) -> None:
        self._log.error("{}; joining again as a new owner", fenced)
        if not self._active.config.shared:
            self._report_file_incident(str(fenced))
        self._runner.cancel_all("its supervisor is no longer its owner")
        if finishing := [live.finished for live in self._runner.live.values()]:
            await asyncio.wait(finishing, timeout=self._active.config.db_clock)
        if outdated := self._pools.local.outdated():
            raise StepclockError(outdated)  # Joining would run the new release's migrations.
        await self._database.rejoin()
        await self.beat()
        # The old connection's caches are cycles in the oldest generation, and could stay for days.
        asyncio.get_running_loop().call_soon(gc.collect)

    def _report_file_incident(self, incident: str) -> None:
        self._conditions.set(FILE_INCIDENT, f"{incident}; a reload clears this")
