"""The user's proxy, from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, and its faults.

A proxy that is down, mistyped or refuses our login is this host's fault, never the site's.
"""

import os
from urllib.parse import urlsplit

import requests

from supervisor.blame import proxy_fault
from supervisor.errors import HostError
from supervisor.http.addresses import origin_of
from supervisor.http.errors import InvalidUrl, TunnelRefused, error_text
from supervisor.http.retries import TRANSIENT_STATUSES

PROXY_LOGIN_REQUIRED = 407


def proxy_for(url: str) -> str | None:
    """The proxy's URL for `url`, or None to connect directly. Raises HostError if unusable."""
    origin = origin_of(url)
    variable = _variable_for(origin.partition(":")[0])
    if variable is None or requests.utils.should_bypass_proxies(origin, None):
        return None
    proxy = os.environ[variable].strip()
    if "/" not in proxy.rstrip("/"):
        proxy = f"http://{proxy}"
    try:
        origin_of(proxy)
    except InvalidUrl:
        # The value is not quoted, as it may hold a password.
        note = ": SOCKS is not supported" if proxy.lower().startswith("socks") else ""
        message = f"{variable} must be an address such as http://HOST:PORT{note}"
        raise HostError(message, retry=False) from None
    return urlsplit(proxy).geturl()


def proxy_unreachable(error: BaseException) -> HostError:
    """The error to raise when the connection to the proxy itself fails."""
    return proxy_fault(error_text(error))


def proxy_login_refused() -> HostError:
    return HostError("the proxy wants other credentials (HTTP 407)", retry=False)


def tunnel_refusal(status: int, url: str) -> HostError | TunnelRefused:
    """The error to raise when the proxy answers CONNECT with `status`."""
    if status == PROXY_LOGIN_REQUIRED:
        return proxy_login_refused()
    return TunnelRefused(url, status, transient=status in TRANSIENT_STATUSES)


def _variable_for(scheme: str) -> str | None:
    """The variable that applies. As in curl, lower case wins, even when it is empty."""
    for lower in (f"{scheme}_proxy", "all_proxy"):
        name = lower if lower in os.environ else lower.upper()
        if os.environ.get(name):
            return name
    return None
