"""Keeps a supervisor connected to the scheduler, and linked to each worker that it lists."""

import asyncio
import importlib
import socket
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.link import LinkEvents, WorkerLink, answer_limit
from supervisor.cluster.messages import SupervisorHello
from supervisor.cluster.versions import difference, own_versions
from supervisor.config.cluster import ClusterSettings
from supervisor.errors import ConfigError
from supervisor.records import ClusterReport, WorkerReport
from supervisor.weight import Weight

if TYPE_CHECKING:
    from supervisor.cluster.dask import Client, Dask, Member

LOOK_EVERY = 1.0
NOT_OURS = "it is a plain Dask worker; start it with `stepclock worker`"


def cluster_fault(scheduler: str, away: str | None, workers: Sequence[WorkerReport]) -> str | None:
    """Why no task can start, if none can."""
    if away:
        return f"the scheduler at {scheduler} {away}"
    if not workers:
        return f"the scheduler at {scheduler} has no worker"
    if any(worker.takes_tasks for worker in workers):
        return None
    states = [f'"{w.name}" is {w.state}, as {w.reason}' for w in workers[:3]]
    return f"no worker of the scheduler at {scheduler} is ready: {'; '.join(states)}"


class Membership:
    """`client` is None while the scheduler is away. Dask decides who is a member."""

    def __init__(self, settings: ClusterSettings, token: str, events: LinkEvents) -> None:
        self.client: Client | None = None
        self.links: dict[str, WorkerLink] = {}  # by the worker's instance
        self._settings, self._token, self._events = settings, token, events
        self._away: str | None = None  # None before the first try too
        self._members: list[Member] = []
        self._keeping: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._keeping = self._keeping or asyncio.create_task(self._keep())

    async def close(self) -> None:
        if self._keeping:
            self._keeping.cancel()
            await asyncio.gather(*(link.close() for link in list(self.links.values())))
            await asyncio.wait([self._keeping])

    def has_looked(self) -> bool:
        """Whether the scheduler, and each worker that it lists, has been tried once."""
        tried = all(link.status or link.trouble for link in self.links.values())
        return bool(self._away or (self.client and tried))

    def ready(self) -> dict[str, Weight]:
        """The caps of each worker that can take a task, by its address in Dask."""
        now, listed = uptime(), {member.address for member in self._members}
        return {
            status.address: status.caps
            for link in self.links.values()
            if (status := link.status) and status.address and status.address in listed
            if link.state(now)[0] == "ready"
        }

    def report(self, failing: Mapping[str, str]) -> ClusterReport | None:
        """None if nothing has asked for the cluster yet. `failing` has reasons, by instance."""
        if self._keeping is None:
            return None
        now, address = uptime(), self._settings.address
        workers = [link.report(now, failing.get(key)) for key, link in self.links.items()] + [
            WorkerReport(
                name=member.address,
                address=member.address,
                host="",
                version="",
                state="refused",
                reason=NOT_OURS,
            )
            for member in self._members
            if member.advert is None
        ]
        workers.sort(key=lambda worker: (worker.name, worker.address))
        away = None if self.client else self._away or "has not answered yet"
        fault = cluster_fault(address, away, workers)
        return ClusterReport(scheduler=address, fault=fault, workers=workers)

    async def _keep(self) -> None:
        try:
            # It takes a second, which the loop's other duties must not wait.
            module = await asyncio.to_thread(importlib.import_module, "supervisor.cluster.dask")
        except Exception as error:
            return self._leave(f"can't be used without the extra `cluster`: {error}")
        while True:
            try:
                await self._follow(module.Dask(self._settings))
            except ConfigError as error:
                self._leave(f"can't be used: {error}")
            except Exception as error:
                self._leave(f"is away: {module.describe(error)}")
            await asyncio.sleep(LOOK_EVERY)

    async def _follow(self, dask: "Dask") -> None:
        async with dask.client(answer_limit(self._settings.lease)) as client:
            if differs := difference(await client.versions(), own_versions()):
                raise ConfigError(f"it has {differs}")
            while True:
                try:
                    self._members = await client.members()
                except OSError:
                    self._leave("is away: it does not answer")  # Closing may take a while.
                    raise
                self.client, self._away = client, None
                self._link_to_members(dask)
                await asyncio.sleep(LOOK_EVERY)

    def _link_to_members(self, dask: "Dask") -> None:
        hello = SupervisorHello(
            host=socket.gethostname(),
            token=self._token,
            lease=float(self._settings.lease),
            versions=own_versions(),
        )
        # Dask lists a worker that was cut off for minutes, perhaps beside its successor.
        by_age = sorted(self._members, key=lambda member: member.last_seen)
        newest = {m.advert.link: m.advert for m in by_age if m.advert}
        listed = {advert.instance: advert for advert in newest.values()}
        self.links = {key: it for key, it in self.links.items() if key in listed or it.is_open()}
        for instance, advert in listed.items():
            if instance not in self.links:
                self.links[instance] = WorkerLink(advert, hello, self._events)
            self.links[instance].open(dask)
        self._events.changed()

    def _leave(self, why: str) -> None:
        self.client, self._away, self._members = None, why, []
        self.links = {key: link for key, link in self.links.items() if link.is_open()}
        self._events.changed()
