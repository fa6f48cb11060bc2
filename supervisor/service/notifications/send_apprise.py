"""Runs in a child: sends one message through Apprise. No other module may import Apprise."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import apprise

from supervisor.http.errors import error_text
from supervisor.service.notifications.delivery import NotDelivered, quote
from supervisor.service.notifications.messages import Notification, NotifyEvent

_TYPES = {
    NotifyEvent.FAILURE: apprise.NotifyType.FAILURE,
    NotifyEvent.RECOVERY: apprise.NotifyType.SUCCESS,
}
# Apprise allows ntfy 7,800 characters, where its servers take 4,096 bytes by default.
_SHORT_MESSAGE, _LONG_MESSAGE, _FRAMING = 4096, 32768, 16
_BAD_ADDRESS = "Apprise does not accept its address"


def send(url: str, message: Notification) -> None:
    """Send the message. Raises NotDelivered unless the service took it."""
    with _collected_log() as log:
        service = _service_for(url)
        delivered = service.notify(
            body=message.body_within(_room_in(service) - len(message.title.encode())),
            title=message.title,
            notify_type=_TYPES.get(message.event, apprise.NotifyType.INFO),
            body_format=apprise.NotifyFormat.TEXT,
        )
    if not delivered:
        # Apprise does not say whether a failure is transient.
        raise NotDelivered(quote(log.reason(), url), transient=True)


def validate(url: str) -> None:
    """Raises NotDelivered if Apprise refuses the address, or drops a part of it."""
    with _collected_log() as log:
        _service_for(url)
    if log.warnings:
        raise NotDelivered(f"Apprise warns of its address: {quote(log.warnings[0], url)}")


def _room_in(service: apprise.NotifyBase) -> int:
    """The bytes that one message may have, less some for Apprise's own framing."""
    limit = service.body_maxlen
    return (limit if limit >= _LONG_MESSAGE else min(limit, _SHORT_MESSAGE)) - _FRAMING


def _service_for(url: str) -> apprise.NotifyBase:
    asset = apprise.AppriseAsset(
        app_id="stepclock",
        app_desc="stepclock",
        image_url_mask="",
        image_url_logo="",
        # A redirected POST becomes an empty GET, whose 200 would read as a delivery.
        http_redirects=False,
    )
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        raise NotDelivered(_BAD_ADDRESS)  # Apprise's own message quotes parts of the address.
    return service


class _LogCollector(logging.Handler):
    """Keeps Apprise's warnings, which are its only account of a failure, and the error behind."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self._cause: OSError | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warnings.append(record.getMessage().rstrip("."))
        # A warning says only "connection error", but Apprise logs while it handles the real one.
        error = sys.exception()
        while error and (inner := error.__cause__ or error.__context__):
            error = inner
        if isinstance(error, OSError) and self._cause is None:
            self._cause = error

    def reason(self) -> str:
        warning = self.warnings[-1] if self.warnings else "Apprise reported a failure"
        return f"{warning}: {error_text(self._cause)}" if self._cause else warning


@contextmanager
def _collected_log() -> Iterator[_LogCollector]:
    """Divert Apprise's log, which quotes addresses, from the child's output."""
    logger, collector = logging.getLogger("apprise"), _LogCollector()
    logger.propagate = False
    logger.setLevel(logging.DEBUG)
    logger.addHandler(collector)
    try:
        yield collector
    finally:
        logger.removeHandler(collector)


# The first address loads all of Apprise's services. Here that happens in the keeper, and not under
# the child's clock.
with _collected_log():
    apprise.Apprise.instantiate("json://localhost")
