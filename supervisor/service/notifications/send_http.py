"""Runs in a child: sends one webhook or ping, and decides from the response whether it arrived."""

import dataclasses
import json
import re
from typing import Any

from supervisor.http.client import HttpClient, HttpRequest, HttpResponse
from supervisor.http.errors import HttpError, InvalidUrl, TooManyRedirects
from supervisor.http.retries import TRANSIENT_STATUSES
from supervisor.http.tls import preload_tls
from supervisor.service.notifications.delivery import NotDelivered, quote
from supervisor.service.notifications.messages import Notification

MAX_REDIRECTS = 10
BODY_BYTES_READ = 16 << 10
# Without a further /slack or /github, these take only Discord's own JSON.
_DISCORD = re.compile(
    r"https://(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/[\w-]+/?(?:\?.*)?",
    re.IGNORECASE,
)
# Healthchecks answers 200 with "OK (not found)" or "OK (rate limited)" to a ping that it ignores.
_IGNORED = re.compile(r"OK \([^()]+\)")

preload_tls()


def send_webhook(url: str, message: Notification, deadline: float) -> None:
    """POST the message as JSON. Raises NotDelivered, or HostError."""
    document: dict[str, Any] = {**dataclasses.asdict(message), "text": message.text}
    if _DISCORD.fullmatch(url):
        document = {"content": message.text, "allowed_mentions": {"parse": []}}
    _send(HttpRequest(url, json=document), deadline)


def send_ping(url: str, deadline: float) -> None:
    """GET the dead-man URL. Raises NotDelivered, or HostError."""
    _send(HttpRequest(url), deadline)


def _send(request: HttpRequest, deadline: float) -> None:
    def keep_the_message(following: HttpRequest) -> HttpRequest | None:
        """Follow no redirect that would turn the POST into an empty GET."""
        return following if following.json == request.json else None

    try:
        with (
            HttpClient(deadline) as client,
            client.open(
                request, deadline=deadline, redirects=MAX_REDIRECTS, on_redirect=keep_the_message
            ) as response,
        ):
            _require_accepted(response, request.url)
    except HttpError as error:
        transient = not isinstance(error, InvalidUrl | TooManyRedirects)
        raise NotDelivered(quote(error.reason, request.url), transient) from None


def _require_accepted(response: HttpResponse, url: str) -> None:
    status = response.status
    if 300 <= status < 400:
        raise NotDelivered(
            f"HTTP {status}, a redirect that would lose the message; set the final address"
        )
    body = response.head(BODY_BYTES_READ).decode(errors="replace").strip()
    if 200 <= status < 300 and not _says_not_ok(body):
        return
    reason = f"HTTP {status}"
    if body and not body.startswith("<"):  # An error page's HTML explains nothing.
        reason += f": {quote(body, url)}"
    raise NotDelivered(reason, transient=status in TRANSIENT_STATUSES)


def _says_not_ok(body: str) -> bool:
    """Whether the body of a 2xx response says that the message was not taken."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return bool(_IGNORED.fullmatch(body))
    return isinstance(document, dict) and document.get("ok") is False
