"""Connections: the trust store, the proxy, and sockets that go only to checked addresses."""

import errno
import os
import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from scrapers.fetch import addresses
from supervisor import HostError

# An address that drops packets must leave time for the host's next one.
CONNECT_SECONDS_BEFORE_NEXT = 3.0


def own_bundle() -> str | None:
    """The certificates that the user trusts in place of the usual ones."""
    return os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or None


@cache
def _context_for(bundle: str) -> ssl.SSLContext:
    try:
        if os.path.isdir(bundle):
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        raise HostError(f"can't read the certificates in {bundle}: {error}", retry=False) from None


def tls_context() -> ssl.SSLContext:
    return _context_for(own_bundle() or requests.utils.DEFAULT_CA_BUNDLE_PATH)


def proxy_for(url: str) -> str | None:
    """The proxy that the environment sets for `url`, NO_PROXY counted."""
    if not any(
        f"{kind}_proxy" in os.environ or f"{kind.upper()}_PROXY" in os.environ
        for kind in ("http", "https", "all")
    ):
        return None  # the full search costs as much as a request on a fast network
    proxy = requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url))
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def host_fault(error: BaseException) -> HostError | None:
    """The error to raise if a failed connection is this machine's fault and not the site's."""
    if isinstance(error, socket.gaierror):
        # A name that doesn't exist is an answer. This is the lack of one.
        ours = error.errno == socket.EAI_AGAIN
    else:
        ours = isinstance(error, OSError) and error.errno in _OUR_ERRORS
    return HostError(f"this machine can't use the network: {error}") if ours else None


_OUR_ERRORS = {
    errno.EADDRNOTAVAIL,
    errno.EMFILE,
    errno.ENETDOWN,
    errno.ENETUNREACH,
    errno.ENFILE,
    errno.ENOBUFS,
    errno.ENOMEM,
}


def connect(host: str, port: int, named_host: str, timeout: float) -> socket.socket:
    """Resolve once, check, and connect to what was checked, so a second answer can't differ."""
    candidates = addresses.resolve(host, port, named_host)
    errors = []
    for address in candidates:
        limit = timeout if address == candidates[-1] else min(timeout, CONNECT_SECONDS_BEFORE_NEXT)
        try:
            sock = create_connection((address, port), limit, None, _SOCKET_OPTIONS)
        except OSError as error:
            errors.append(error)
        else:
            sock.settimeout(timeout)
            return sock
    raise errors[0]


_SOCKET_OPTIONS: list[tuple[int, int, int | bytes]] = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]


class _Checked(HTTPConnection):
    def __init__(self, *args: Any, named_host: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._named_host = named_host

    def _new_conn(self) -> socket.socket:
        assert isinstance(self.timeout, float | int)
        return connect(self.host, self.port, self._named_host, self.timeout)


class _CheckedTLS(_Checked, HTTPSConnection):
    pass


class Adapter(HTTPAdapter):
    """Sends one request, with the trust store that is already loaded."""

    def __init__(self, named_host: str) -> None:
        super().__init__()
        self._named_host = named_host
        self._pools: dict[tuple[str, str, int | None], HTTPConnectionPool] = {}

    def get_connection_with_tls_context(
        self, request: Any, verify: Any, proxies: Any = None, cert: Any = None
    ) -> HTTPConnectionPool:
        where, _ = self.build_connection_pool_key_attributes(request, True)
        scheme, host, port = key = where["scheme"], where["host"], where["port"]
        # The host is checked as the connection will spell it, not as the page did.
        addresses.check_name(host, self._named_host)
        tls: dict[str, Any] = {"ssl_context": tls_context()} if scheme == "https" else {}
        if proxies:
            manager = self.proxy_manager_for(proxies["all"], proxy_ssl_context=tls_context())
            proxied: HTTPConnectionPool = manager.connection_from_host(host, port, scheme, tls)
            return proxied
        if key not in self._pools:
            kind = HTTPSConnectionPool if tls else HTTPConnectionPool
            self._pools[key] = pool = kind(host, port, named_host=self._named_host, **tls)
            pool.ConnectionCls = _CheckedTLS if tls else _Checked
        return self._pools[key]

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The context verifies. The base class would have each connection load the store anew."""

    def close(self) -> None:
        super().close()
        for pool in self._pools.values():
            pool.close()


# Loading the store takes longer than a request, so it is done once, before the fork. A bad
# bundle is reported by the request that needs it.
with suppress(HostError):
    tls_context()
