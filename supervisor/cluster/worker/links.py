"""Takes supervisors' links, and keeps each alive with heartbeats until it falls silent."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import ANSWER_LIMIT
from supervisor.cluster import messages
from supervisor.cluster.versions import difference, own_versions
from supervisor.cluster.wire import Wire
from supervisor.cluster.worker.session import Hide, Session
from supervisor.processes.pool.pool import Pool

UPGRADE_LOOK_EVERY = 5.0


class Links:
    """All of a worker's sessions. They share its pool, and so its caps."""

    def __init__(self, pool: Pool, warn: Callable[[str], None], hide: Hide) -> None:
        self._pool, self._warn, self._hide = pool, warn, hide
        self._sessions: dict[str, Session] = {}  # by the supervisor's token
        self._folder_users = Counter[str]()
        self._address: str | None = None
        self._refusal: str | None = None

    async def serve(self, wire: Wire) -> None:
        """Follow one connection from its hello to its end."""
        try:
            async with asyncio.timeout(ANSWER_LIMIT):
                hello = await wire.receive_hello(messages.SupervisorHello)
                await wire.send_hello(messages.WorkerHello(versions=own_versions()))
        except OSError:
            return wire.abort()
        if differs := difference(hello.versions, own_versions()):
            self._warn(f"refused the supervisor on {hello.host}: it has {differs}")
            return await wire.close(ANSWER_LIMIT)
        session = Session(wire, self._pool, self._pass_on_lease, self._hide, self._folder_users)
        self._sessions[hello.token] = session
        try:
            await self._beat(session, hello.lease)
        finally:
            if session.is_busy():
                self._warn(f"lost the supervisor on {hello.host}, and killed its tasks")
            session.close()
            if self._sessions.get(hello.token) is session:
                del self._sessions[hello.token]

    async def hold(self, token: str, ticket: int) -> None:
        """Keep a Dask task, and so its place, until the ticket's own task has ended."""
        if session := self._sessions.get(token):
            await session.hold(ticket)

    def set_address(self, address: str | None) -> None:
        """This worker's address in Dask, or None while it has lost the scheduler."""
        self._address = address
        self._send_status()

    def refuse(self, why: str) -> None:
        self._refusal = why
        self._send_status()

    def is_busy(self) -> bool:
        return any(session.is_busy() for session in self._sessions.values())

    def stop_tasks(self, why: str) -> None:
        for session in self._sessions.values():
            session.stop_tasks(why)

    async def close(self) -> None:
        await asyncio.gather(*(it.wire.close(ANSWER_LIMIT) for it in self._sessions.values()))

    async def _beat(self, session: Session, lease: float) -> None:
        reading, late = asyncio.create_task(session.read()), 0
        try:
            # Twice, since a worker that was itself frozen has yet to read what came meanwhile.
            while late < 2 and not reading.done():
                session.wire.send_beat(self._status())
                await asyncio.wait([reading], timeout=messages.beat_for(lease))
                late = late + 1 if uptime() - session.last_heard > lease else 0
        finally:
            if not reading.cancel() and not isinstance(error := reading.exception(), OSError):
                self._warn(f"a supervisor's link failed: {error!r}")

    def _pass_on_lease(self) -> None:
        """The keepers get the earliest lease, so that it holds while this process is frozen."""
        leases = [it.lease_ends for it in self._sessions.values() if it.lease_ends > -math.inf]
        if leases:
            self._pool.renew(min(leases) + messages.KEEPERS_MARGIN)

    def _send_status(self) -> None:
        for session in self._sessions.values():
            session.wire.send_beat(self._status())

    def _status(self) -> messages.Status:
        pool = self._pool
        return messages.Status(
            at=uptime(),
            address=self._address,
            refusal=self._refusal or pool.outdated(max_age=UPGRADE_LOOK_EVERY),
            caps=pool.caps_in_force(),
            reserved=pool.held(),
            usage=pool.usage(),
            stuck=pool.stuck_processes(),
        )
