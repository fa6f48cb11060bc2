"""All of stepclock's use of Dask: connections, membership, and the placement of tickets.

A ticket is an empty Dask task. It holds a place on the worker that Dask gives it to, for as long as
the real task runs there. Dask may repeat a ticket unasked, which runs nothing a second time.
"""

import asyncio
import contextlib
import gc
import logging
import ssl
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from pathlib import Path
from typing import Any, NamedTuple

import dask.config
import dask.utils
import distributed
import msgspec
from distributed.comm.addressing import get_address_host, get_address_host_port
from distributed.comm.core import CommClosedError, connect, listen
from distributed.versions import VersionMismatchWarning

from supervisor.cluster.messages import Advert
from supervisor.cluster.versions import Versions
from supervisor.cluster.wire import Wire
from supervisor.config.cluster import ClusterSettings
from supervisor.errors import ConfigError
from supervisor.weight import Weight

CLOSE_LIMIT = 3.0
PROBE_LIMIT = 0.5
_ADVERT, _CHILD, _BROWSER = "stepclock", "stepclock-child", "stepclock-browser"
_SETTINGS = {
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.log-length": 8,
    "distributed.admin.low-level-log-length": 8,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.system-monitor.log-length": 8,
    "distributed.client.scheduler-info-interval": "1h",
}


class Member(NamedTuple):
    """A worker that the scheduler lists."""

    address: str
    advert: Advert | None  # None if it is not stepclock's
    last_seen: float


class _TurnedAway(ConnectionError):
    """The other end took the connection, and closed it with no greeting."""


class Dask:
    """The way to one cluster, with its certificates. Raises ConfigError if they can't be used."""

    def __init__(self, settings: ClusterSettings) -> None:
        _quieten()
        dask.config.set(_SETTINGS)
        self.address = settings.address
        self._security = _security(settings)

    async def connect(self, address: str, limit: float) -> Wire:
        if address.partition(":")[0] != self.address.partition(":")[0]:
            raise ConnectionError(f"{address} and the scheduler differ in their use of TLS")
        return Wire(await self._connect(address, "client", limit))

    async def _connect(self, address: str, role: str, limit: float) -> Any:
        try:
            return await connect(address, timeout=limit, **self._security.get_connection_args(role))
        except CommClosedError as error:
            # TLS 1.3 checks a client's certificate after the handshake, and its alert gets lost.
            of_tls = "is this host's certificate valid, and from its CA?"
            doubt = of_tls if address.startswith("tls") else "does it take tls://?"
            raise _TurnedAway(doubt) from error
        except OSError as error:
            # Dask reports its last try, which the limit may cut short even if all were refused.
            if isinstance(error.__cause__, TimeoutError):
                reaching = asyncio.open_connection(*get_address_host_port(address))
                (await asyncio.wait_for(reaching, PROBE_LIMIT))[1].close()
            raise

    async def listen(
        self, host: str, port: int, serve: Callable[[Wire], Coroutine[Any, Any, None]]
    ) -> str:
        """Take links for as long as the process lives. Returns the address to connect to."""
        self._listener = await listen(
            f"{self.address.partition(':')[0]}://{_bracketed(host)}:{port}",
            lambda comm: serve(Wire(comm)),
            **self._security.get_listen_args("worker"),
        )
        return str(self._listener.contact_address)

    @contextlib.asynccontextmanager
    async def client(self, limit: float) -> AsyncIterator["Client"]:
        """Connect to the scheduler. Each of the client's calls waits `limit` seconds at most."""
        (await self._connect(self.address, "client", limit)).abort()  # It names a refusal's cause.
        gc.collect()  # The last one's objects are in cycles, which would pile up for hours.
        client = distributed.Client(
            self.address,
            timeout=limit,
            set_as_default=False,
            asynchronous=True,
            security=self._security,
            name="stepclock",
        )
        try:
            await asyncio.wait_for(client, 2 * limit)
            yield Client(client, limit)
        finally:
            stream = client.scheduler_comm
            await _close(client.close(), stream)

    async def ask(self, limit: float) -> Versions:
        """The scheduler's versions. Raises OSError if it does not answer."""
        comm = await self._connect(self.address, "worker", limit)
        try:
            answer = distributed.core.send_recv(comm, op="versions")
            return _versions(await asyncio.wait_for(answer, limit))
        finally:
            comm.abort()

    @contextlib.asynccontextmanager
    async def worker(
        self,
        caps: Weight,
        *,
        host: str | None,
        port: int,
        folder: Path,
        advertise: Callable[[str], Awaitable[Advert]],
        hold: Callable[[str, int], Awaitable[None]],
        limit: float,
    ) -> AsyncIterator["Worker"]:
        """Join the scheduler. `advertise` gets this host's address, and `hold` each ticket."""
        # With no host, Dask would listen on every interface, even for a scheduler on loopback.
        host = host or _own_ip(get_address_host(self.address))
        gc.collect()  # as for a client
        worker = distributed.Worker(
            self.address,
            host=_bracketed(host),
            port=port,
            nthreads=caps.children,
            resources={_CHILD: caps.children, _BROWSER: caps.browsers},
            memory_limit=0,
            data={},
            local_directory=str(folder),
            security=self._security,
            dashboard_address="127.0.0.1:0",
            startup_information={_ADVERT: lambda worker: advert},
        )
        worker.hold_for_stepclock = hold  # type: ignore[attr-defined]
        try:
            advert = msgspec.to_builtins(await advertise(host))
            await asyncio.wait_for(worker.start(), limit)
            yield Worker(worker, limit)
        finally:
            await _close(worker.close(timeout=1, executor_wait=False), worker.batched_stream)


class Client:
    """A supervisor's connection to the scheduler."""

    def __init__(self, client: distributed.Client, limit: float) -> None:
        self._client, self._limit = client, limit
        self._stream = client.scheduler_comm

    async def versions(self) -> Versions:
        return _versions(await asyncio.wait_for(self._scheduler().versions(), self._limit))

    async def members(self) -> list[Member]:
        identity = await asyncio.wait_for(self._scheduler().identity(n_workers=-1), self._limit)
        return [
            Member(address, msgspec.convert(its.get(_ADVERT), Advert | None), its["last_seen"])
            for address, its in identity["workers"].items()
        ]

    async def place(
        self, token: str, ticket: int, *, browser: bool, among: Collection[str]
    ) -> str | None:
        """Have Dask place a ticket, and wait until it ends. Returns its error, if it raised one."""

        # Defined here so that it is pickled by value, and the scheduler needs no stepclock.
        async def hold(token: str, ticket: int) -> Any:
            from distributed import get_worker

            return await get_worker().hold_for_stepclock(token, ticket)  # type: ignore[attr-defined]

        if self._is_lost():
            return None
        future = self._client.submit(
            hold,
            token,
            ticket,
            key=(f"stepclock-{token}", ticket),
            resources={_CHILD: 1, _BROWSER: 1} if browser else {_CHILD: 1},
            workers=list(among),
        )
        try:
            error = await future.exception()
        finally:
            future.release()
        is_own = future.status == "error" and not isinstance(error, distributed.KilledWorker)
        return repr(error) if is_own else None

    def _is_lost(self) -> bool:
        # Dask reconnects by itself, perhaps to a scheduler of another version.
        return self._client.scheduler_comm is not self._stream or self._client.status != "running"

    def _scheduler(self) -> Any:
        if self._is_lost():
            raise ConnectionError("it closed the connection")
        return self._client.scheduler


class Worker:
    """A worker's membership of the scheduler."""

    def __init__(self, worker: distributed.Worker, limit: float) -> None:
        self.address: str = worker.address
        self._worker, self._limit = worker, limit

    async def check(self) -> None:
        """Raises OSError unless the scheduler still answers. Dask alone would wait minutes."""
        self._forget_old_tickets()
        if self._worker.status != distributed.Status.running:
            raise ConnectionError("it closed the connection")
        await asyncio.wait_for(self._worker.scheduler.identity(n_workers=0), self._limit)

    def _forget_old_tickets(self) -> None:
        """Dask would keep the keys of 100,000, and the timings of every burst of them."""
        dask.utils.key_split.cache_clear()
        self._worker.digests_total.clear()
        self._worker.digests_max.clear()


def describe(error: BaseException) -> str:
    """Why a connection failed, in a few words. Dask wraps the cause in errors of its own."""
    if isinstance(error, _TurnedAway):  # Its causes differ from try to try.
        return f"it closed the connection at once; {error}"
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    text = " ".join(map(str, causes))
    if tls := next((e for e in causes if isinstance(e, ssl.SSLError)), None):
        reason = getattr(tls, "verify_message", None) or getattr(tls, "reason", None) or tls
        return f"TLS failed ({reason}); both ends need a certificate from the same CA"
    if "ConnectionRefusedError" in text or isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    if isinstance(error, CommClosedError):
        return "it closed the connection"
    if isinstance(error, TimeoutError) or isinstance(error.__cause__, TimeoutError):
        return "it does not answer"
    return str(causes[-1]) or repr(causes[-1])


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _own_ip(scheduler: str) -> str:
    """The address of this host by which it reaches the scheduler."""
    find = distributed.utils.get_ipv6 if ":" in scheduler else distributed.utils.get_ip
    return str(find(scheduler))


def _versions(answer: dict[str, Any]) -> Versions:
    packages = answer["packages"]
    python = ".".join(packages["python"].split(".")[:2])
    return Versions({"Python": python, "Dask": packages["distributed"]})


def _security(settings: ClusterSettings) -> Any:
    if not settings.uses_tls:
        return distributed.Security(require_encryption=False)
    files = {"tls_ca_file": settings.tls_ca}
    for role in ("client", "worker"):
        files |= {f"tls_{role}_cert": settings.tls_cert, f"tls_{role}_key": settings.tls_key}
    given = {key: str(path) for key, path in files.items() if path}
    for path in given.values():
        try:
            Path(path).open().close()
        except OSError as error:
            raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    security: Any = distributed.Security(require_encryption=True, **given)
    if not security.tls_ca_file or not (security.tls_client_cert or security.tls_worker_cert):
        raise ConfigError(f"{settings.address} takes a CA's file, a certificate and its key")
    for role, other in (("client", "worker"), ("worker", "client")):
        if not getattr(security, f"tls_{role}_cert"):
            for part in ("cert", "key"):
                setattr(security, f"tls_{role}_{part}", getattr(security, f"tls_{other}_{part}"))
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise ConfigError(
            f"the TLS files are not a CA, a certificate and its key: {error}"
        ) from None
    return security


async def _close(closing: Awaitable[Any], stream: Any) -> None:
    """Close a client or a worker, and its stream too if the scheduler is silent."""
    with contextlib.suppress(Exception):
        await asyncio.wait_for(closing, CLOSE_LIMIT)
    if stream:
        stream.abort()


def _quieten() -> None:
    """Dask logs a traceback for each lost connection. We say what it means for the work."""
    warnings.simplefilter("ignore", VersionMismatchWarning)
    for name in ["distributed", "tornado", *logging.root.manager.loggerDict]:
        if name.partition(".")[0] in ("distributed", "tornado"):  # Some have their own handlers.
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False
