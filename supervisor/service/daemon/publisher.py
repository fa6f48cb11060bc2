"""Showing the world how the supervisor is: the snapshot, the pulse, the metrics and systemd."""

import json
import math
import os
import socket
import time
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux.identity import identify
from supervisor.service import state_dir
from supervisor.service.daemon.supervisor import Supervisor
from supervisor.service.monitoring import systemd
from supervisor.service.monitoring.health import Health, Signs, judge
from supervisor.service.notifications.notifier import webhook_of
from supervisor.text import iso, printable

Record = dict[str, Any]
METRICS_EVERY = 10.0


class Publisher:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._fixed = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "identity": list(identify(os.getpid())),
            "service": supervisor.service,
            "started_at": iso(time.time()),
        }
        self._disk_trouble: str | None = None
        self._metrics_at, self._metrics_runs = -math.inf, 0

    def snapshot(self) -> Record:
        supervisor, now = self._supervisor, uptime()
        pool, wall = supervisor.pool, supervisor.watch.writer.now()
        jobs = [self._job(name, wall) for name in supervisor.jobs]
        return {
            **self._fixed,
            "at": uptime(),
            "time": wall,
            "db_clock": supervisor.config.db_clock,
            "grace": supervisor.config.grace,
            "jobs": jobs,
            "live": [
                run for live in supervisor.live.values() if (run := live.execution.progress(now))
            ],
            "caps": self._caps(),
            "orphans": pool.orphan_count(),
            "held_back": pool.held_back(),
            "stuck": [*pool.stuck_processes(), *supervisor.unclosed],
            "notes": self._notes(jobs),
            "totals": [[*key, count] for key, count in supervisor.totals.items()],
            "hosts": [[other, uptime() - made] for other, made in supervisor.watch.hosts],
        }

    def _job(self, name: str, wall: float) -> Record:
        supervisor = self._supervisor
        standing, turn = supervisor.standing(name), supervisor.next_turn(name)
        run = live.execution.run if (live := supervisor.live.get(name)) else None
        return {
            "name": name,
            "kind": supervisor.jobs[name].settings.kind,
            "schedule": supervisor.timetables[name].describe(),
            "paused": standing.paused,
            "running": run.id if run else standing.live and standing.live["id"],
            "last": standing.last,
            "judged": standing.judged,
            "interruptions": standing.interruptions,
            "last_success": standing.last_success,
            "next_run": iso(wall + turn.wait) if turn else None,
            "due_in": round(turn.wait, 1) if turn else None,
        }

    def _caps(self) -> Record:
        pool = self._supervisor.pool
        held, usage = pool.held(), pool.usage()
        used = held._replace(processes=usage.processes, threads=usage.threads)
        return {
            name: {"used": use, "reserved": reserved, "limit": limit}
            for name, use, reserved, limit in zip(
                held._fields, used, held, pool.caps_in_force(), strict=True
            )
        }

    def _notes(self, jobs: list[Record]) -> list[str]:
        supervisor = self._supervisor
        notes = list(supervisor.notes.values())
        if not supervisor.service:
            notes.append("this supervisor was started by hand, and follows no schedule")
        if supervisor.stopping:
            notes.append(f"stopping: {supervisor.stopping}")
        if (name := supervisor.config.notify.webhook_env) and not webhook_of(supervisor.config):
            notes.append(f"no webhook is sent: ${name} is not set")
        return notes + [
            f'run {last["id"]} of "{job["name"]}" was interrupted: {last["reason"]}'
            for job in jobs
            if (last := job["last"]) and last["status"] == "interrupted"
        ]

    def look(self) -> tuple[Record, Health]:
        snapshot, writer = self.snapshot(), self._supervisor.watch.writer
        signs = Signs(0, uptime() - writer.flowed_at(), 0, writer.trouble, self._disk_trouble)
        return snapshot, judge(snapshot, signs)

    def publish(self) -> None:
        supervisor = self._supervisor
        snapshot, health = self.look()
        self._disk_trouble = next(iter(supervisor.log._trouble), None)
        try:
            state_dir.replace_file(
                supervisor.claim.folder / state_dir.SNAPSHOT, json.dumps(snapshot).encode()
            )
        except OSError as error:
            self._disk_trouble = f"cannot write in state_dir: {error.strerror}"
        self._write_metrics(snapshot, health)
        writer = supervisor.watch.writer
        supervisor.claim.beat(
            wrote=writer.flowed_at(),
            database_trouble=writer.trouble,
            disk_trouble=self._disk_trouble,
        )
        if supervisor.service:
            systemd.tell("WATCHDOG=1", f"STATUS={_one_line(snapshot, health)}")

    def _write_metrics(self, snapshot: Record, health: Health) -> None:
        supervisor = self._supervisor
        path, runs = supervisor.config.metrics.textfile, supervisor.totals.total()
        if path and (runs != self._metrics_runs or uptime() - self._metrics_at > METRICS_EVERY):
            from supervisor.service.monitoring.metrics import render

            self._metrics_at, self._metrics_runs = uptime(), runs
            try:
                state_dir.replace_file(path, render(snapshot, health))
                supervisor.notes.pop("metrics", None)
            except OSError as error:
                supervisor.notes["metrics"] = f"cannot write {path}: {error.strerror}"


def _one_line(snapshot: Record, health: Health) -> str:
    runs = [f"{run['job']} {run['done']:g}/{run['total'] or '?'}" for run in snapshot["live"]]
    verdict = ": ".join([health.verdict, *health.reasons[:1]])
    return printable(f"{verdict}; " + (f"running {', '.join(runs)}" if runs else "idle"))[:300]
