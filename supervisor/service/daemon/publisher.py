"""Publishes the supervisor's state: the snapshot, the liveness file, the metrics and systemd."""

import asyncio
import math
import os
import socket
import time

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.pools import Pools
from supervisor.errors import HostError
from supervisor.outcomes import RunStatus
from supervisor.processes.linux.identity import identify
from supervisor.records import to_json
from supervisor.runs.log import LabelledLog
from supervisor.service import state_dir
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions, Severity
from supervisor.service.daemon.database import Database
from supervisor.service.daemon.runner import Runner
from supervisor.service.daemon.scheduler import Scheduler
from supervisor.service.daemon.stopping import StopRequest
from supervisor.service.monitoring import systemd
from supervisor.service.monitoring.cluster import cluster_faults, stuck_on_workers
from supervisor.service.monitoring.health import Health, VitalSigns, judge_health
from supervisor.service.monitoring.snapshot import VERSION, CapUse, JobSnapshot, Snapshot
from supervisor.service.notifications.notifier import Notifier
from supervisor.store.queries.job_state import JobState
from supervisor.text import iso, printable

METRICS_EVERY = 10.0
# A snapshot holds every job. After a change, the next waits this many times as long as the last
# took to make, so that publishing takes the same small share of the time however many there are.
REST_FACTOR = 40
_NO_STATE = JobState()


class Publisher:
    """Gathers a `Snapshot` from the supervisor's parts, and writes it where `status` reads it.

    It publishes at every tick, and soon after any change to a job's state or to a condition.
    """

    def __init__(
        self,
        lock: state_dir.StateDirLock,
        active: ActiveConfig,
        database: Database,
        runner: Runner,
        scheduler: Scheduler,
        pools: Pools,
        notifier: Notifier,
        conditions: Conditions,
        stop: StopRequest,
        log: LabelledLog,
        *,
        is_service: bool,
    ) -> None:
        self._lock = lock
        self._active = active
        self._database = database
        self._runner = runner
        self._scheduler = scheduler
        self._pool, self._cluster = pools.local, pools.cluster
        self._notifier = notifier
        self._conditions = conditions
        self._stop = stop
        self._log = log
        self._is_service = is_service
        self._identity, self._started_at = identify(os.getpid()), iso(time.time())
        self._other_hosts: list[tuple[Snapshot, float]] = []  # with when each was made
        self._state_dir_error: str | None = None
        self._metrics_at, self._metrics_runs = -math.inf, 0
        self._rest_until = math.inf  # Nothing is published before the first `publish`.
        self._timer: asyncio.TimerHandle | None = None
        database.states.subscribe(lambda jobs: self.publish_soon())
        conditions.subscribe(self.publish_soon)

    def show_other_hosts(self, hosts: list[tuple[Snapshot, float]]) -> None:
        """Keep their snapshots, with their ages, for when `status` can't reach the database."""
        self._other_hosts = [(snapshot, uptime() - age) for snapshot, age in hosts]

    def snapshot(self) -> Snapshot:
        config, pool = self._active.config, self._pool
        now, wall = uptime(), self._database.writer.now()
        jobs = [self._job(name, now, wall) for name in self._active.jobs]
        runs = (live.lifecycle.progress(now) for live in self._runner.live.values())
        cluster, texts = self._cluster.report() if self._cluster else None, self._conditions.texts
        return Snapshot(
            version=VERSION,
            host=socket.gethostname(),
            pid=self._identity.pid,
            identity=self._identity,
            service=self._is_service,
            started_at=self._started_at,
            at=now,
            time=wall,
            db_clock=config.db_clock,
            grace=config.grace,
            heartbeat=config.heartbeat,
            jobs=jobs,
            live=list(filter(None, runs)),
            caps=self._caps(),
            orphans=pool.orphan_count(),
            held_back=pool.held_back(),
            stuck=[*pool.stuck_processes(), *stuck_on_workers(cluster), *texts(Severity.STALL)],
            faults=[*cluster_faults(cluster), *texts(Severity.FAULT), *self._notifier.failures()],
            notes=self._notes(jobs),
            totals=[(job, status, count) for (job, status), count in self._runner.totals.items()],
            hosts=[(snapshot, now - made_at) for snapshot, made_at in self._other_hosts],
            cluster=cluster,
        )

    def snapshot_and_health(self) -> tuple[Snapshot, Health]:
        snapshot, writer = self.snapshot(), self._database.writer
        since_write = uptime() - writer.last_progress()
        signs = VitalSigns(0, since_write, writer.trouble, self._disk_trouble())
        return snapshot, judge_health(snapshot, signs)

    def publish_soon(self) -> None:
        if self._timer is None and self._rest_until < math.inf:
            wait = max(self._rest_until - uptime(), 0)
            self._timer = asyncio.get_running_loop().call_later(wait, self.publish)

    def publish(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, began = None, time.thread_time()
        if not self._lock.is_intact():
            return  # The folder may be another supervisor's by now.
        snapshot, health = self.snapshot_and_health()
        try:
            state_dir.replace_file(
                self._lock.folder / state_dir.SNAPSHOT, to_json(snapshot).encode()
            )
            self._state_dir_error = None
        except OSError as error:
            self._state_dir_error = f"cannot write in state_dir: {error.strerror}"
        self._rest_until = uptime() + REST_FACTOR * (time.thread_time() - began)
        self._write_metrics(snapshot, health)
        writer = self._database.writer
        self._lock.liveness.write(
            wrote=writer.last_progress(),
            database_trouble=writer.trouble,
            disk_trouble=self._disk_trouble(),
        )
        if self._is_service:
            systemd.notify("WATCHDOG=1", f"STATUS={_one_line(snapshot, health)}")

    def _disk_trouble(self) -> str | None:
        return self._state_dir_error or self._log.write_error()

    def _job(self, name: str, now: float, wall: float) -> JobSnapshot:
        state, due_at = self._database.states.get(name) or _NO_STATE, self._scheduler.due_at(name)
        run = live.lifecycle.state if (live := self._runner.live.get(name)) else None
        # The state is read again only at the next heartbeat, and the live run has taken a trigger.
        taken = bool(run and state.trigger and run.options.get("after_run") == state.trigger.run)
        return JobSnapshot(
            name=name,
            kind=self._active.jobs[name].settings.kind,
            schedule=self._scheduler.describe(name),
            paused=state.paused,
            running=run.id if run else state.live_run,
            last=state.last,
            judged=state.judged,
            interruptions=state.interruptions,
            last_success=state.last_success,
            next_run=None if due_at is None else iso(round(wall + due_at - now)),
            after=self._active.after[name],
            runs_owed=state.triggers - taken,
            due_in=None if due_at is None else round(due_at - now, 1),
        )

    def _caps(self) -> dict[str, CapUse]:
        reserved, usage = self._pool.held(), self._pool.usage()
        used = reserved._replace(processes=usage.processes, threads=usage.threads)
        figures = zip(used, reserved, self._pool.caps_in_force(), strict=True)
        return {name: CapUse(*its) for name, its in zip(reserved._fields, figures, strict=True)}

    def _notes(self, jobs: list[JobSnapshot]) -> list[str]:
        notes = self._conditions.texts(Severity.NOTE)
        if not self._is_service:
            notes.append("this supervisor was started by hand, and follows no schedule")
        if self._stop.reason:
            notes.append(f"stopping: {self._stop.reason}")
        notes += self._notifier.unset_variables()
        return notes + [
            f'run {job.last.id} of "{job.name}" was interrupted: {job.last.reason}'
            for job in jobs
            if job.last and job.last.status == RunStatus.INTERRUPTED
        ]

    def _write_metrics(self, snapshot: Snapshot, health: Health) -> None:
        path, runs = self._active.config.metrics.textfile, self._runner.totals.total()
        if path and (runs != self._metrics_runs or uptime() - self._metrics_at > METRICS_EVERY):
            self._metrics_at, self._metrics_runs = uptime(), runs
            try:
                from supervisor.service.monitoring.metrics import render

                state_dir.replace_file(path, render(snapshot, health))
                self._conditions.clear("metrics")
            except (OSError, HostError) as error:  # After an upgrade, the import is refused.
                note = f"cannot write {path}: {getattr(error, 'strerror', error)}"
                self._conditions.set("metrics", note, Severity.NOTE)


def _one_line(snapshot: Snapshot, health: Health) -> str:
    runs = [f"{run.job} {run.done:g}/{run.total or '?'}" for run in snapshot.live[:20]]
    verdict = ": ".join([health.verdict, *health.reasons[:1]])
    return printable(f"{verdict}; " + (f"running {', '.join(runs)}" if runs else "idle"))[:300]
