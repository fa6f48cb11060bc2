"""One attempt at a delivery: the child's task, and the ways that it fails."""

import importlib.util

from supervisor.errors import HostError, StepclockError
from supervisor.http.addresses import host_of
from supervisor.http.errors import InvalidUrl
from supervisor.processes.protocol.task import Task
from supervisor.service.notifications.channels import ChannelKind, NotifyChannel, hide_address
from supervisor.service.notifications.messages import Notification
from supervisor.text import printable, shorten

LONGEST_QUOTE = 200
# The request's deadline, as a share of the child's clock, so that the child can name a timeout.
DEADLINE_SHARE = 0.9
_SEND_HTTP = "supervisor.service.notifications.send_http"
_SEND_APPRISE = "supervisor.service.notifications.send_apprise"


class NotDelivered(StepclockError):
    """A message did not arrive. `reason` has no secret. If `transient`, a retry may work."""

    def __init__(self, reason: str, transient: bool = False) -> None:
        super().__init__(reason, transient)
        self.reason = reason
        self.transient = transient

    def __str__(self) -> str:
        return self.reason


def delivery_task(channel: NotifyChannel, message: Notification, timeout: float) -> Task:
    """The task that sends `message` once. Raises NotDelivered if the channel is unusable."""
    require_usable(channel)
    deadline = DEADLINE_SHARE * timeout
    args: tuple[object, ...]
    if channel.kind is ChannelKind.APPRISE:
        target, args = f"{_SEND_APPRISE}:send", (channel.url, message)
    elif channel.kind is ChannelKind.WEBHOOK:
        target, args = f"{_SEND_HTTP}:send_webhook", (channel.url, message, deadline)
    else:
        target, args = f"{_SEND_HTTP}:send_ping", (channel.url, deadline)
    # The caller retries, so the pool must not.
    return Task(
        target=target, args=args, name=channel.kind.value, timeout=timeout, repeatable=False
    )


def validation_task(channel: NotifyChannel, timeout: float) -> Task:
    """The task that has Apprise parse the channel's address. It sends nothing."""
    target = f"{_SEND_APPRISE}:validate"
    return Task(target=target, args=(channel.url,), name=channel.kind.value, timeout=timeout)


def require_usable(channel: NotifyChannel) -> None:
    """Raise NotDelivered for what can be seen to be wrong without starting a child."""
    if not channel.url and channel.variable:
        raise NotDelivered(f"${channel.variable} is not set")
    if channel.kind is ChannelKind.APPRISE:
        if importlib.util.find_spec("apprise") is None:
            raise NotDelivered("Apprise is not installed; pip install 'stepclock[notify]'")
        return
    try:
        host_of(channel.url)
    except InvalidUrl:
        raise NotDelivered("its address is not a valid http:// or https:// URL") from None


def as_not_delivered(error: Exception, channel: NotifyChannel) -> NotDelivered:
    """What a delivery task's error means: a timeout, a crash and a host's fault are transient."""
    if isinstance(error, NotDelivered):
        return error
    if isinstance(error, HostError):
        return NotDelivered(f"host_error: {quote(str(error), channel.url)}", error.retry)
    if isinstance(error, StepclockError):
        return NotDelivered(quote(str(error), channel.url), transient=True)
    # Another library's message could hold the address in any spelling.
    return NotDelivered(f"the child raised {type(error).__name__}")


def quote(text: str, url: str) -> str:
    """Someone else's words as one short line. The address is hidden first, so no cut splits it."""
    return shorten(printable(hide_address(text.strip(), url)), LONGEST_QUOTE)
