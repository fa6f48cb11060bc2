"""Examines channels for `check`, `doctor` and `notify test`, outside any supervisor."""

from collections.abc import Iterable

from supervisor.errors import ConfigError
from supervisor.processes.executor.api import run_task
from supervisor.runs.job import Finding
from supervisor.service.notifications.channels import ChannelKind, NotifyChannel
from supervisor.service.notifications.delivery import (
    as_not_delivered,
    delivery_task,
    require_usable,
    validation_task,
)
from supervisor.service.notifications.messages import Notification, NotifyEvent

VALIDATION_LIMIT = 30.0


def check_channels(channels: Iterable[NotifyChannel]) -> list[str]:
    """Raise ConfigError for a bad address in the file, and return warnings about the variables.

    Those are only warnings, because the service may have another environment than this command.
    """
    warnings = []
    for channel in channels:
        if problem := address_problem(channel):
            message = f"nothing can be sent to {channel.name}: {problem}"
            if channel.variable is None:
                raise ConfigError(message)
            warnings.append(message)
    return warnings


def examine_channels(channels: Iterable[NotifyChannel]) -> list[Finding]:
    """`doctor`'s finding for each channel."""
    findings = []
    for channel in channels:
        problem = address_problem(channel)
        subject = channel.name if channel.kind is ChannelKind.APPRISE else channel.kind.value
        remedy = "set it in the environment file" if channel.variable else "correct it in the file"
        detail = problem or "its address is valid; nothing was sent to it"
        findings.append(Finding(subject, problem is None, detail, remedy))
    return findings


def address_problem(channel: NotifyChannel) -> str | None:
    """Why nothing could be sent to the channel, or None. Nothing is sent to find out."""
    try:
        require_usable(channel)
        if channel.kind is ChannelKind.APPRISE:
            run_task(validation_task(channel, VALIDATION_LIMIT))
    except Exception as error:
        return as_not_delivered(error, channel).reason
    return None


def send_test(channel: NotifyChannel, timeout: float) -> str | None:
    """Send a test message, once. Returns why it was not delivered, or None if it was."""
    try:
        run_task(delivery_task(channel, Notification(event=NotifyEvent.TEST), timeout))
    except Exception as error:
        return as_not_delivered(error, channel).reason
    return None
