"""Decides what each ended run is reported as, and queues it for the channels."""

import asyncio
import math
from collections.abc import Mapping
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.outcomes import RunStatus
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.task import request_for, unpack
from supervisor.records import RunSummary
from supervisor.runs.job import Job
from supervisor.runs.log import LabelledLog
from supervisor.runs.news import Digest
from supervisor.service.notifications.channels import (
    NotifyChannel,
    alert_channels,
    news_channels,
    ping_channel,
)
from supervisor.service.notifications.delivery import as_not_delivered, delivery_task
from supervisor.service.notifications.messages import Notification, NotifyEvent
from supervisor.service.notifications.news import NewsMessage
from supervisor.service.notifications.outbox import Outbox

REMIND_AFTER = 3600.0


def event_for(run: RunSummary, before: RunSummary | None, since_alarm: float) -> NotifyEvent | None:
    """The alert for `run`, if any. A job that keeps failing is reported once an hour at most."""
    was_failing = before is not None and _went_wrong(before)
    if _went_wrong(run) and not run.redo:
        return None if was_failing and since_alarm < REMIND_AFTER else NotifyEvent.FAILURE
    return NotifyEvent.RECOVERY if was_failing and run.success else None


def _went_wrong(run: RunSummary) -> bool:
    return run.status == RunStatus.INTERRUPTED or run.is_failure


class Notifier:
    """Sends alerts, pings and digests from children of the pool. Only `send_news` waits.

    Each channel has its own `Outbox`, so one that is down delays no other. Call `configure` before
    the first report and at each reload, and `abandon` before the pool closes.
    """

    def __init__(self, pool: Pool, log: LabelledLog) -> None:
        self._pool = pool
        self._log = log
        self._outboxes: dict[NotifyChannel, Outbox] = {}
        self._alerts: list[NotifyChannel] = []
        self._pings: dict[str, NotifyChannel] = {}  # by job
        self._news: dict[tuple[str, str], NotifyChannel] = {}  # by job and name
        self._timeout = self._grace = 0.0

    def configure(self, config: Config, jobs: Mapping[str, Job[Any]]) -> None:
        """Put a configuration in force."""
        self._timeout, self._grace = config.notify.timeout, config.grace
        self._alerts = alert_channels(config.notify)
        self._pings = {
            name: channel
            for name, job in jobs.items()
            if (channel := ping_channel(config.notify, name, job.settings.ping))
        }
        self._news = {
            (name, channel.name): channel
            for name, job in jobs.items()
            for channel in news_channels(name, job.settings)
        }
        for removed in self._outboxes.keys() - self._channels():
            self._outboxes.pop(removed).abandon("a reload has changed or removed its address")

    def report(self, run: RunSummary, before: RunSummary | None) -> None:
        """Queue what is due for a run that has ended. `before` is the job's previous result."""
        if run.success and (ping := self._pings.get(run.job)):
            self._outbox(ping).put(_notification(NotifyEvent.SUCCESS, run))
        for outbox in map(self._outbox, self._alerts):
            since_alarm = uptime() - outbox.alarmed_at.get(run.job, -math.inf)
            if event := event_for(run, before, since_alarm):
                outbox.put(_notification(event, run))
            elif _went_wrong(run):
                outbox.hurry()  # This job's alarm may still be waiting for a retry.

    async def send_news(self, job: str, run: int, channel_name: str, digest: Digest) -> str | None:
        """Send a job's digest, with the quick retries only. Returns why it failed, or None."""
        if (channel := self._news.get((job, channel_name))) is None:
            return "a reload has changed or removed its address"
        fate: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        message = NewsMessage(event=NotifyEvent.NEWS, job=job, run=run, digest=digest)
        self._outbox(channel).put(message, fate)
        return await asyncio.shield(fate)

    def failures(self) -> list[str]:
        """One line for each channel whose last attempt failed."""
        return [outbox.failure for outbox in self._outboxes.values() if outbox.failure]

    def unset_variables(self) -> list[str]:
        """One line for each channel whose address is missing from the environment."""
        return [
            f"nothing is sent to {channel.name}: ${channel.variable} is not set"
            for channel in self._channels()
            if not channel.url and channel.variable
        ]

    def is_sending(self) -> bool:
        """Whether a supervisor that is stopping has a delivery to wait for."""
        return any(outbox.is_sending for outbox in self._outboxes.values())

    def abandon(self) -> None:
        """Log each message that is still undelivered, and stop trying."""
        for outbox in self._outboxes.values():
            outbox.abandon("the supervisor stopped")

    def _channels(self) -> list[NotifyChannel]:
        return list(dict.fromkeys([*self._alerts, *self._pings.values(), *self._news.values()]))

    def _outbox(self, channel: NotifyChannel) -> Outbox:
        if channel not in self._outboxes:
            self._outboxes[channel] = Outbox(channel, self._send, self._log)
        return self._outboxes[channel]

    async def _send(self, channel: NotifyChannel, message: Notification) -> None:
        try:
            request = request_for(delivery_task(channel, message, self._timeout), self._grace)
            unpack(await self._pool.call(request, self, TaskObserver()))
        except Exception as error:
            raise as_not_delivered(error, channel) from None


def _notification(event: NotifyEvent, run: RunSummary) -> Notification:
    return Notification(
        event=event,
        job=run.job,
        run=run.id,
        status=run.status,
        reason=run.reason,
        counts=run.counts,
    )
