"""Webhooks on failure and recovery, and pings on success. Each is sent by a child."""

import asyncio
import math
import os
import socket
from collections.abc import Mapping
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.outcomes import RunStatus
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.task import Task, request_for, unpack
from supervisor.records import RunSummary
from supervisor.runs.log import LabelledLog, Log

REMIND_AFTER = 3600.0
PAUSES = (1.0, 5.0)


def event_for(run: RunSummary, before: RunSummary | None, since_alarm: float) -> str | None:
    """A job that keeps failing is reported at first, and then once an hour at most."""
    if _went_wrong(run) and not run.redo:
        known = before is not None and _went_wrong(before) and since_alarm < REMIND_AFTER
        return None if known else "failure"
    recovered = before and _went_wrong(before) and run.success
    return "recovery" if recovered else None


def _went_wrong(run: RunSummary) -> bool:
    return run.status == RunStatus.INTERRUPTED or run.is_failure


def webhook_of(config: Config) -> str | None:
    name = config.notify.webhook_env
    return os.environ.get(name) if name else config.notify.webhook


class Notifier:
    def __init__(self, pool: Pool, log: LabelledLog) -> None:
        self.sending: dict[object, asyncio.Task[None]] = {}
        self._pool = pool
        self._log = log
        self._alarms: dict[str, float] = {}

    def report(
        self, config: Config, run: RunSummary, before: RunSummary | None, ping: str | None
    ) -> None:
        job, log = run.job, self._log.bind(job=run.job, run=run.id)
        ping = ping or config.notify.ping
        if ping and run.success:
            self._post((job, "ping"), config, log, "ping", ping, None)
        event = event_for(run, before, uptime() - self._alarms.get(job, -math.inf))
        if event and (webhook := webhook_of(config)):
            self._alarms[job] = uptime()
            host = socket.gethostname()
            body = {key: getattr(run, key) for key in ("job", "status", "reason", "counts")}
            # Chat services read markup in `text`, so it holds nothing from a page or a model.
            text = f"stepclock on {host}: {event} of job {job} (run {run.id}: {run.status})"
            body |= {"event": event, "run": run.id, "host": host, "text": text}
            self._post((job, event), config, log, "webhook", webhook, body)

    def _post(
        self,
        key: object,
        config: Config,
        log: Log,
        name: str,
        url: str,
        body: Mapping[str, Any] | None,
    ) -> None:
        # One of each waits at a time, so that a dead receiver cannot pile them up.
        if key not in self.sending:
            limit = config.notify.timeout
            target = "supervisor.service.notifications.deliver:deliver"
            task = Task(target=target, args=(url, body, float(limit)), name=name, timeout=limit)
            self.sending[key] = asyncio.create_task(self._send(task, config.grace, log))
            self.sending[key].add_done_callback(lambda _: self.sending.pop(key))

    async def _send(self, task: Task, grace: float, log: Log) -> None:
        for pause in (*PAUSES, None):
            try:
                unpack(await self._pool.call(request_for(task, grace), self, TaskObserver()))
            except Exception as error:
                log.warning("the {} was not delivered: {}", task.name, error)
                await asyncio.sleep(pause or 0)
            else:
                log.info("sent the {}", task.name)
                return
