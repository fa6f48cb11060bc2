"""The channels that the configuration names, and the secrets in their addresses."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any
from urllib.parse import unquote

from supervisor.config.sections import JobSettings, NewsSettings, Notify, split_addresses
from supervisor.passwords import passwords_in
from supervisor.runs.job import Job

# A part of an address that is this long is taken for a token, and hidden in every log line.
TOKEN_LENGTH = 16
_SCHEME = re.compile(r"([a-z][a-z0-9]{1,15})://", re.IGNORECASE)
_PARAMETER_NAME = re.compile(r"[?&][a-z_]{1,12}=")
_DELIMITERS = re.compile(r"[/:@?&=#,;\s]+")


class ChannelKind(Enum):
    WEBHOOK = "webhook"
    PING = "ping"
    APPRISE = "apprise"


@dataclass(frozen=True)
class NotifyChannel:
    """One place to send to. `name` is safe to show, and `url` is a secret."""

    kind: ChannelKind
    name: str
    url: str = field(repr=False)  # empty if its variable is not set
    variable: str | None = None  # the environment variable that holds the address
    job: str | None = None  # whose digests it gets; they never queue behind other messages


def alert_channels(notify: Notify) -> list[NotifyChannel]:
    """The channels that get failures and recoveries: the webhook, and the Apprise addresses."""
    webhook = _single(ChannelKind.WEBHOOK, notify.webhook, notify.webhook_env)
    return [*([webhook] if webhook else []), *_all_apprise_channels(notify, "notify.apprise")]


def news_channels(job: str, settings: JobSettings) -> list[NotifyChannel]:
    """The channels that get a job's own digests, if its kind sends any."""
    if not isinstance(settings, NewsSettings):
        return []
    channels = _all_apprise_channels(settings.addresses(), f"jobs.{job}.notify")
    return [replace(channel, job=job) for channel in channels]


def ping_channel(
    notify: Notify, job: str = "", own_ping: str | None = None
) -> NotifyChannel | None:
    """The dead-man ping of a job: its own if it has one, or else the one in [notify]."""
    if own_ping:
        return NotifyChannel(ChannelKind.PING, f'the ping of job "{job}"', own_ping)
    return _single(ChannelKind.PING, notify.ping, notify.ping_env)


def message_channels(notify: Notify, jobs: Mapping[str, Job[Any]]) -> list[NotifyChannel]:
    """Each channel that gets alerts or digests, once."""
    news = [channel for name, job in jobs.items() for channel in news_channels(name, job.settings)]
    return list({channel.name: channel for channel in [*alert_channels(notify), *news]}.values())


def all_channels(notify: Notify, jobs: Mapping[str, Job[Any]]) -> list[NotifyChannel]:
    """Every channel but the jobs' own pings."""
    ping = ping_channel(notify)
    return [*message_channels(notify, jobs), *([ping] if ping else [])]


def secrets_of(channels: Iterable[NotifyChannel]) -> list[str]:
    """Each address, with its password and its tokens, for the log's filter."""
    secrets = []
    for channel in channels:
        tokens = [part for part in _parts(channel.url) if "." not in part]  # A host is no token.
        secrets += [channel.url, *passwords_in(channel.url)]
        secrets += [token for token in tokens if len(token) >= TOKEN_LENGTH]
    return secrets


def hide_address(text: str, url: str) -> str:
    """Replace each part of `url` in `text` with `***`, as servers and Apprise quote them."""
    for part in sorted({*_parts(url), *passwords_in(url)}, key=len, reverse=True):
        # A short part, such as "api", is hidden only as a whole word.
        pattern = re.escape(part) if len(part) >= 6 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "***", text, flags=re.IGNORECASE)
    return text


def _parts(url: str) -> list[str]:
    """The URL's login, host, path segments and parameter values, as written and decoded."""
    address = _PARAMETER_NAME.sub("&", url.split("://", 1)[-1])
    return [
        part for form in (address, unquote(address)) for part in _DELIMITERS.split(form) if part
    ]


def _single(kind: ChannelKind, url: str | None, variable: str | None) -> NotifyChannel | None:
    if variable:
        return NotifyChannel(
            kind, f"the {kind.value}", os.environ.get(variable, "").strip(), variable
        )
    return NotifyChannel(kind, f"the {kind.value}", url) if url else None


def _all_apprise_channels(notify: Notify, key: str) -> list[NotifyChannel]:
    channels = _apprise_channels(notify.apprise_urls, key, None)
    for variable in notify.apprise_variables:
        urls = split_addresses(os.environ.get(variable, ""))
        channels += _apprise_channels(urls or [""], f"${variable}", variable)
    return channels


def _apprise_channels(urls: list[str], source: str, variable: str | None) -> list[NotifyChannel]:
    """A channel for each URL, with a name such as "slack (notify.apprise, address 2)"."""
    channels = []
    for number, url in enumerate(urls, 1):
        scheme = _SCHEME.match(url)
        place = f"{source}, address {number}" if len(urls) > 1 else source
        name = f"{scheme[1].lower() if scheme else 'Apprise'} ({place})"
        channels.append(NotifyChannel(ChannelKind.APPRISE, name, url, variable))
    return channels
