"""The requests adapter: sockets that go only to checked addresses, and keep to the deadline."""

import http.client
import io
import socket
import ssl
from collections.abc import Callable, Collection
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from supervisor.errors import HostError
from supervisor.http import addresses
from supervisor.http.deadline import ClockedReader, SocketClock
from supervisor.http.proxies import proxy_unreachable
from supervisor.http.tls import tls_context

# Opens a socket, given the host, the port, the hosts that may be private and a timeout.
Connect = Callable[[str, int, Collection[str] | None, float], socket.socket]


class CheckedAdapter(HTTPAdapter):
    """Keeps one connection for each origin and proxy, all under one address policy and clock."""

    def __init__(
        self, private_hosts: Collection[str] | None, clock: SocketClock, connect: Connect
    ) -> None:
        super().__init__()
        self._connect = connect
        self._private_hosts = private_hosts
        self._clock = clock
        self._pools: dict[tuple[str, str, int | None], HTTPConnectionPool] = {}

    def get_connection_with_tls_context(
        self, request: Any, verify: Any, proxies: Any = None, cert: Any = None
    ) -> HTTPConnectionPool:
        where, _ = self.build_connection_pool_key_attributes(request, True)
        scheme, host, port = key = where["scheme"], where["host"], where["port"]
        # Check the host as the connection will spell it, not as the URL did.
        addresses.check_name(host, self._private_hosts)
        if key not in self._pools:
            pool = self._new_pool(scheme, host, port, proxies["all"] if proxies else None)
            pool.ConnectionCls = _TlsConnection if pool.scheme == "https" else _Connection
            pool.conn_kw.update(
                private_hosts=self._private_hosts, clock=self._clock, connect=self._connect
            )
            self._pools[key] = pool
        return self._pools[key]

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Do nothing: the TLS context verifies. The base class reloads the store each time."""

    def close(self) -> None:
        super().close()
        for pool in self._pools.values():
            pool.close()

    def _new_pool(
        self, scheme: str, host: str, port: int | None, proxy: str | None
    ) -> HTTPConnectionPool:
        if proxy is None and scheme == "http":
            return HTTPConnectionPool(host, port)
        if proxy is None:
            return HTTPSConnectionPool(host, port, ssl_context=tls_context())
        tls_to_proxy = tls_context() if proxy.startswith("https:") else None
        manager = self.proxy_manager_for(proxy, proxy_ssl_context=tls_to_proxy)
        tls = {"ssl_context": tls_context()} if scheme == "https" or tls_to_proxy else {}
        pool: HTTPConnectionPool = manager.connection_from_host(host, port, scheme, tls)
        return pool


class _Connection(HTTPConnection):
    """A connection to a checked address. Behind a proxy, `host` and `port` are the proxy's."""

    def __init__(
        self,
        *args: Any,
        private_hosts: Collection[str] | None,
        clock: SocketClock,
        connect: Connect,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self._connect = connect
        self._private_hosts = private_hosts
        self._clock = clock

    def _new_conn(self) -> socket.socket:
        timeout = self._clock.next_timeout()
        if self.proxy is None:
            sock = self._connect(self.host, self.port, self._private_hosts, timeout)
        else:
            try:
                # Half the time, so that a silent proxy is named before the step's clock ends.
                sock = self._connect(self.host, self.port, None, timeout / 2)
            except OSError as error:
                raise proxy_unreachable(error) from None
        self.sock = sock
        sock.settimeout(self._clock.next_timeout())
        return sock

    def _tunnel(self) -> None:
        try:
            super()._tunnel()  # type: ignore[misc, unused-ignore]
        except http.client.RemoteDisconnected:
            raise  # A proxy that hangs up may be passing on what the site did.
        except http.client.HTTPException:
            raise HostError("the proxy does not speak HTTP", retry=False) from None

    def response_class(  # type: ignore[override]
        self, sock: socket.socket, *args: Any, **options: Any
    ) -> http.client.HTTPResponse:
        """http.client calls this for each response, the answer to CONNECT included."""
        response = http.client.HTTPResponse(sock, *args, **options)
        if self._clock.has_deadline:
            unclocked, response.fp = (
                response.fp,
                io.BufferedReader(ClockedReader(sock, self._clock)),
            )
            unclocked.close()
        return response


class _TlsConnection(_Connection, HTTPSConnection):
    def _connect_tls_proxy(self, hostname: str, sock: socket.socket) -> ssl.SSLSocket:
        try:
            return super()._connect_tls_proxy(hostname, sock)
        except OSError as error:
            raise proxy_unreachable(error) from None


def connect_checked(
    host: str, port: int, private_hosts: Collection[str] | None, timeout: float
) -> socket.socket:
    """Connect to the first of the host's checked addresses that answers."""
    candidates = addresses.resolve(host, port, private_hosts)
    errors = []
    for address in candidates:
        limit = timeout
        if address != candidates[-1]:
            limit = min(timeout, addresses.CONNECT_SECONDS_BEFORE_NEXT)
        try:
            sock = socket.create_connection((address, port), limit)
        except OSError as error:
            errors.append(error)
        else:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return sock
    raise errors[0]
