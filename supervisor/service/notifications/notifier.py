"""Decides what each ended run is reported as, and queues it for the channels."""

import math
from collections.abc import Mapping

from supervisor.clocks.boottime import uptime
from supervisor.config.file import Config
from supervisor.outcomes import RunStatus
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.task import request_for, unpack
from supervisor.records import RunSummary
from supervisor.runs.log import LabelledLog
from supervisor.service.notifications.channels import NotifyChannel, alert_channels, ping_channel
from supervisor.service.notifications.delivery import as_not_delivered, delivery_task
from supervisor.service.notifications.messages import Notification, NotifyEvent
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
    """Sends alerts and pings, each from a child of the pool. No method waits for a delivery.

    Each channel has its own `Outbox`, so one that is down delays no other. Call `configure` before
    the first report and at each reload, and `abandon` before the pool closes.
    """

    def __init__(self, pool: Pool, log: LabelledLog) -> None:
        self._pool = pool
        self._log = log
        self._outboxes: dict[NotifyChannel, Outbox] = {}
        self._alerts: list[NotifyChannel] = []
        self._pings: dict[str, NotifyChannel] = {}  # by job
        self._timeout = self._grace = 0.0

    def configure(self, config: Config, own_pings: Mapping[str, str | None]) -> None:
        """Put a configuration in force. `own_pings` has each job's `ping` key."""
        self._timeout, self._grace = config.notify.timeout, config.grace
        self._alerts = alert_channels(config.notify)
        self._pings = {
            job: channel
            for job, own_ping in own_pings.items()
            if (channel := ping_channel(config.notify, job, own_ping))
        }
        for removed in self._outboxes.keys() - {*self._alerts, *self._pings.values()}:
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

    def failures(self) -> list[str]:
        """One line for each channel whose last attempt failed."""
        return [outbox.failure for outbox in self._outboxes.values() if outbox.failure]

    def unset_variables(self) -> list[str]:
        """One line for each channel whose address is missing from the environment."""
        channels = dict.fromkeys([*self._alerts, *self._pings.values()])
        return [
            f"nothing is sent to {channel.name}: ${channel.variable} is not set"
            for channel in channels
            if not channel.url and channel.variable
        ]

    def is_sending(self) -> bool:
        """Whether a supervisor that is stopping has a delivery to wait for."""
        return any(outbox.is_sending for outbox in self._outboxes.values())

    def abandon(self) -> None:
        """Log each message that is still undelivered, and stop trying."""
        for outbox in self._outboxes.values():
            outbox.abandon("the supervisor stopped")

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
