"""The browser's only way out. It sees every address, redirects and sockets included."""

import asyncio
import base64
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import SplitResult, unquote, urlsplit

from scrapers.fetch import addresses, transport
from scrapers.fetch.client import status_failure
from scrapers.protocol import FetchFailure, ScrapeError
from supervisor import HostError

CHUNK = 1 << 16
RESOLVERS = 8
_END_OF_HEAD = b"\r\n\r\n"
_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


class Proxy:
    """Serves one page at a time, from a thread that lasts as long as the child."""

    def __init__(self) -> None:
        self._named_host: str | None = None
        self._refusals: dict[str, ScrapeError | HostError] = {}
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        threading.Thread(target=asyncio.run, args=[self._listen(listener)], daemon=True).start()

    @contextmanager
    def serving(self, named_host: str) -> Iterator[None]:
        self._named_host, self._refusals = named_host, {}
        try:
            yield
        finally:
            self._named_host = None

    def refusal(self, url: str) -> ScrapeError | HostError | None:
        """Why a connection for `url` failed. The browser hears only that it did."""
        return self._refusals.get(addresses.origin_of(url))

    async def _listen(self, listener: socket.socket) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(RESOLVERS))
        await (await asyncio.start_server(self._serve, sock=listener)).serve_forever()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(*_BROKEN):
                await self._pass_on(await reader.readuntil(_END_OF_HEAD), (reader, writer))
        finally:
            writer.close()

    async def _pass_on(self, head: bytes, browser: _Streams) -> None:
        line, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
        method, target, version = line.split(" ")
        tunnel = method == "CONNECT"
        url = f"https://{target}/" if tunnel else target
        named_host, refusals = self._named_host, self._refusals
        if named_host is None:
            return
        try:
            origin = addresses.origin_of(url)
        except ScrapeError:
            return
        try:
            site, proxy = await _connect(url, named_host, tunnel)
        except (ScrapeError, HostError) as error:
            refusals[origin] = error
            return
        try:
            if tunnel:
                browser[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                # One request for each connection, or the next could be for an unchecked host.
                path = target if proxy else "/" + target.partition("//")[2].partition("/")[2]
                kept = [h for h in headers if not h.lower().startswith(("proxy-", "connection:"))]
                kept += ["Connection: close", *_credentials(proxy)]
                site[1].write(_head(f"{method} {path} {version}", *kept))
            await _exchange(browser, site, last_answer=not tunnel)
        finally:
            site[1].close()


async def _connect(url: str, named_host: str, tunnel: bool) -> tuple[_Streams, SplitResult | None]:
    """A way to the site, and the user's proxy if that is what it leads to."""
    host, parts = addresses.host_of(url), urlsplit(url)
    port = parts.port or addresses.DEFAULT_PORTS[parts.scheme]
    addresses.check_name(host, named_host)
    if upstream := transport.proxy_for(url):
        proxy = urlsplit(upstream)
        streams = await _connect_to_proxy(proxy)
        if tunnel:
            await _open_tunnel(
                streams, f"[{host}]:{port}" if ":" in host else f"{host}:{port}", proxy
            )
        return streams, proxy
    try:
        *others, last = await asyncio.to_thread(addresses.resolve, host, port, named_host)
        for address in others:
            with suppress(OSError):
                async with asyncio.timeout(transport.CONNECT_SECONDS_BEFORE_NEXT):
                    return await asyncio.open_connection(address, port), None
        return await asyncio.open_connection(last, port), None
    except OSError as error:
        detail = f"can't connect to {host}: {error.strerror}"
        failure = FetchFailure(detail, transient=isinstance(error, ConnectionError))
        raise transport.host_fault(error) or ScrapeError(failure) from None


async def _connect_to_proxy(proxy: SplitResult) -> _Streams:
    tls = transport.tls_context() if proxy.scheme == "https" else None
    try:
        port = proxy.port or addresses.DEFAULT_PORTS[proxy.scheme]
        return await asyncio.open_connection(proxy.hostname, port, ssl=tls)
    except OSError as error:
        raise HostError(f"can't reach the proxy: {error.strerror}") from None


async def _open_tunnel(streams: _Streams, authority: str, proxy: SplitResult) -> None:
    reader, writer = streams
    writer.write(_head(f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *_credentials(proxy)))
    status = int((await reader.readuntil(_END_OF_HEAD))[9:12])
    if status != 200:
        writer.close()
        raise ScrapeError(status_failure(status, f"the proxy for {authority}", {}))


async def _exchange(browser: _Streams, site: _Streams, *, last_answer: bool) -> None:
    """Copy both ways until either side ends."""
    copies = [
        asyncio.create_task(_copy(browser[0], site[1])),
        asyncio.create_task(_copy(site[0], browser[1], b"Connection: close\r\n" * last_answer)),
    ]
    try:
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for copy in copies:
            copy.cancel()


async def _copy(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, header: bytes = b""
) -> None:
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
