"""An HTTP proxy inside the child, through which Chromium makes every connection.

It holds the browser to the HTTP client's rules for private addresses and for the user's proxy.
Playwright's `route()` can't do that, as it sees neither redirects nor sockets.
"""

import asyncio
import base64
import socket
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from supervisor.errors import HostError
from supervisor.http import addresses, proxies
from supervisor.http.errors import HttpError, InvalidUrl, connection_failure
from supervisor.http.tls import tls_context

CHUNK = 1 << 16
RESOLVER_THREADS = 8
_END_OF_HEAD = b"\r\n\r\n"
_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


@dataclass
class _ContextPolicy:
    """What one browser context may reach, and why its connections failed, by origin."""

    private_hosts: Collection[str] | None
    errors: dict[str, HttpError | HostError] = field(default_factory=dict)


class FilteringProxy:
    """Listens on loopback, in a thread that lasts as long as the child.

    It serves one browser context at a time, between `open` and `shut`, and drops any connection
    that comes outside that time.
    """

    def __init__(self) -> None:
        self._policy: _ContextPolicy | None = None
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=asyncio.run, args=[self._listen(listener)], daemon=True).start()

    def open(self, private_hosts: Collection[str] | None) -> None:
        self._policy = _ContextPolicy(private_hosts)

    def shut(self) -> None:
        self._policy = None

    def error_for(self, url: str) -> HttpError | HostError | None:
        """Why a connection for `url` failed. The browser learns only that it did."""
        return self._policy.errors.get(addresses.origin_of(url)) if self._policy else None

    async def _listen(self, listener: socket.socket) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(RESOLVER_THREADS))
        await (await asyncio.start_server(self._serve, sock=listener)).serve_forever()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(InvalidUrl, *_BROKEN):
                head = await reader.readuntil(_END_OF_HEAD)
                if policy := self._policy:
                    await _forward(head, (reader, writer), policy)
        finally:
            writer.close()


async def _forward(head: bytes, browser: _Streams, policy: _ContextPolicy) -> None:
    """Carry out one proxy request: a CONNECT tunnel, or a plain request with an absolute URL."""
    line, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    method, target, version = line.split(" ")
    tunnel = method == "CONNECT"
    url = f"https://{target}/" if tunnel else target
    origin = addresses.origin_of(url)
    try:
        site, upstream = await _connect(url, policy.private_hosts, tunnel)
    except (HttpError, HostError) as error:
        policy.errors[origin] = error
        return
    try:
        if tunnel:
            browser[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            # One request for each connection, or the next could be for an unchecked host.
            path = target if upstream else "/" + target.partition("//")[2].partition("/")[2]
            kept = [h for h in headers if not h.lower().startswith(("proxy-", "connection:"))]
            kept += ["Connection: close", *_credentials(upstream)]
            site[1].write(_head(f"{method} {path} {version}", *kept))
        await _exchange(browser, site, last_answer=not tunnel)
    finally:
        site[1].close()


async def _connect(
    url: str, private_hosts: Collection[str] | None, tunnel: bool
) -> tuple[_Streams, SplitResult | None]:
    """Connect to the site or to the user's proxy. Returns the streams, and that proxy if used."""
    host, parts = addresses.host_of(url), urlsplit(url)
    port = parts.port or addresses.DEFAULT_PORTS[parts.scheme]
    addresses.check_name(host, private_hosts)
    if proxy_url := proxies.proxy_for(url):
        upstream = urlsplit(proxy_url)
        streams = await _connect_to_upstream(upstream)
        if tunnel:
            authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            await _open_tunnel(streams, authority, upstream)
        return streams, upstream
    try:
        *others, last = await asyncio.to_thread(addresses.resolve, host, port, private_hosts)
        for address in others:
            with suppress(OSError):
                async with asyncio.timeout(addresses.CONNECT_SECONDS_BEFORE_NEXT):
                    return await asyncio.open_connection(address, port), None
        return await asyncio.open_connection(last, port), None
    except OSError as error:
        raise connection_failure(url, error) from None


async def _connect_to_upstream(proxy: SplitResult) -> _Streams:
    tls = tls_context() if proxy.scheme == "https" else None
    try:
        port = proxy.port or addresses.DEFAULT_PORTS[proxy.scheme]
        return await asyncio.open_connection(proxy.hostname, port, ssl=tls)
    except OSError as error:
        raise proxies.proxy_unreachable(error) from None


async def _open_tunnel(streams: _Streams, authority: str, proxy: SplitResult) -> None:
    reader, writer = streams
    writer.write(_head(f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *_credentials(proxy)))
    status = int((await reader.readuntil(_END_OF_HEAD))[9:12])
    if status != 200:
        writer.close()
        raise proxies.tunnel_refusal(status, f"https://{authority}/")


async def _exchange(browser: _Streams, site: _Streams, *, last_answer: bool) -> None:
    """Copy both ways until either side ends."""
    header = b"Connection: close\r\n" if last_answer else b""
    copies = [
        asyncio.create_task(_copy(browser[0], site[1])),
        asyncio.create_task(_copy(site[0], browser[1], header)),
    ]
    try:
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for copy in copies:
            copy.cancel()


async def _copy(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, header: bytes = b""
) -> None:
    """Copy to the end, adding `header` after the first line."""
    with suppress(*_BROKEN):
        if header:
            sink.write(await source.readline() + header)
        while chunk := await source.read(CHUNK):
            sink.write(chunk)
            await sink.drain()


def _head(*lines: str) -> bytes:
    return "\r\n".join(lines).encode("latin-1") + _END_OF_HEAD


def _credentials(proxy: SplitResult | None) -> list[str]:
    if not (proxy and proxy.username):
        return []
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"]
