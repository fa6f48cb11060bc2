"""A supervisor's link to one worker: sends it tasks, follows them, and renews its lease."""

import asyncio
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import format_duration
from supervisor.cluster import messages
from supervisor.cluster.client.remote_task import RemoteTask
from supervisor.cluster.versions import difference
from supervisor.cluster.wire import Wire
from supervisor.processes.protocol.messages import TaskResult
from supervisor.records import WorkerReport, WorkerState

if TYPE_CHECKING:
    from supervisor.cluster.dask import Dask

# How far two hosts' clocks may drift apart between two beats.
DRIFT = 0.001


class LinkEvents(NamedTuple):
    changed: Callable[[], None]  # a worker may have become ready, or ceased to be
    offered: Callable[["WorkerLink", int], None]  # a ticket
    database_lease: Callable[[], float]  # no task may outlive it


def answer_limit(lease: float) -> float:
    """How long the scheduler or a worker may be silent before it gets no further task."""
    return max(lease / 3, 2.0)


class WorkerLink:
    """One worker process, for as long as the scheduler lists it or its connection lasts.

    The connection does not pass the scheduler, so running tasks outlast an outage of that.
    """

    def __init__(
        self, advert: messages.Advert, hello: messages.SupervisorHello, events: LinkEvents
    ) -> None:
        self.advert = advert
        self.status: messages.Status | None = None  # while it is connected
        self.trouble: str | None = None  # why it is not connected; None before the first try
        self.is_refused = False
        self.tasks: dict[int, RemoteTask] = {}  # by ticket
        self.ending_runs: set[int] = set()
        self._hello, self._events = hello, events
        self._wire: Wire | None = None
        self._connection: asyncio.Task[None] | None = None
        self._last_of_run: dict[int, RemoteTask] = {}  # its log takes the clean-up's lines
        self._version = ""
        self._offset = self._last_heard = self.lease_ends = -math.inf

    def is_open(self) -> bool:
        return bool(self._connection and not self._connection.done())

    def open(self, dask: "Dask") -> None:
        if not self.is_open() and not self.is_refused:
            self._connection = asyncio.create_task(self._keep(dask))

    async def close(self) -> None:
        if self._connection:
            self._connection.cancel()
            await asyncio.wait([self._connection])

    def state(self, now: float) -> tuple[WorkerState, str | None]:
        if self.status is None:
            return "refused" if self.is_refused else "silent", self.trouble or "it is new"
        if now - self._last_heard > answer_limit(self._hello.lease):
            return "silent", "it does not answer"
        if self.status.refusal:
            return "refused", self.status.refusal
        if self.status.address is None:
            return "silent", "it has lost the scheduler"
        return "ready", None

    def report(self, now: float, failing: str | None) -> WorkerReport:
        (state, reason), status = self.state(now), self.status
        if state == "ready" and failing:
            state, reason = "failing", failing
        return WorkerReport(
            name=self.advert.name,
            address=self.advert.link,
            host=self.advert.host,
            version=self._version,
            state=state,
            reason=reason,
            tasks=len(self.tasks),
            caps=status.caps._asdict() if status else {},
            reserved=status.reserved._asdict() if status else {},
            used=status.usage._asdict() if status else {},
            stuck=status.stuck if status else [],
        )

    def begin(self, ticket: int, task: RemoteTask) -> None:
        if task.run.preparation and task.run.id not in self._last_of_run:
            self._send(messages.Prepare(task.run.id, task.run.folder_key, task.run.preparation))
        task.address = self.status.address if self.status else None
        self.tasks[ticket] = self._last_of_run[task.run.id] = task
        task.worker, task.clock_offset = self.advert.name, self._offset
        task.instance = self.advert.instance
        task.observer.placed(self.advert.name)
        deadline = task.request.run_deadline
        request = task.request._replace(run_deadline=deadline and deadline + self._offset)
        self._send(messages.Begin(ticket, task.run.id, request))

    def stop(self, ticket: int) -> None:
        self._send(messages.Stop(ticket))

    def end_run(self, run: int) -> None:
        if run in self._last_of_run:
            self.ending_runs.add(run)
            self._send(messages.EndRun(run))

    def _send(self, message: object) -> None:
        if self._wire:
            self._wire.send(message)

    async def _keep(self, dask: "Dask") -> None:
        from supervisor.cluster.dask import describe

        limit, why = answer_limit(self._hello.lease), "the supervisor stopped"
        try:
            wire = self._wire = await dask.connect(self.advert.link, limit)
            async with asyncio.timeout(limit):
                await wire.send_hello(self._hello)
                versions = (await wire.receive_hello(messages.WorkerHello)).versions
            self._version = versions.named.get("stepclock", "")
            if differs := difference(versions, self._hello.versions):
                self.is_refused, why = True, f"it has {differs}"
            else:
                await self._follow(wire)
        except Exception as error:
            why = describe(error)
        finally:
            self._lose(why)

    async def _follow(self, wire: Wire) -> None:
        lease, reading = self._hello.lease, asyncio.create_task(self._read(wire))
        self._last_heard, late, state = uptime(), 0, self.state(uptime())
        try:
            # Twice, since a supervisor that was itself frozen has yet to read what came meanwhile.
            while late < 2:
                await asyncio.wait([reading], timeout=messages.beat_for(lease) / 4)
                if reading.done():
                    return reading.result()
                late = late + 1 if uptime() - self._last_heard > lease else 0
                if state != (state := self.state(uptime())):
                    self._events.changed()
        finally:
            reading.cancel()
        raise ConnectionError(f"it was silent for {format_duration(lease)}")

    async def _read(self, wire: Wire) -> None:
        while True:
            received = await wire.receive()
            self._last_heard = uptime()
            for message in received:
                self._handle(message)

    def _handle(self, message: object) -> None:
        if isinstance(message, messages.Progress):
            ended = isinstance(message.report, TaskResult)
            task = self.tasks.pop(message.ticket) if ended else self.tasks.get(message.ticket)
            # One that was given up on has had its result, and its run may be over.
            if task and not task.result:
                task.follow(message.report)
            elif not task and (last := self._last_of_run.get(message.run)):
                last.follow(message.report)
        elif isinstance(message, messages.Offer):
            self._events.offered(self, message.ticket)
        elif isinstance(message, messages.Status):
            self._renew(message)
        elif isinstance(message, messages.RunEnded):
            self.ending_runs.discard(message.run)
            self._last_of_run.pop(message.run, None)

    def _renew(self, status: messages.Status) -> None:
        """The lease counts from when the worker spoke, so it ends there before it ends here."""
        now, before, self.status = self._last_heard, self.status, status
        self._offset = max(status.at - now, self._offset - DRIFT)
        seconds = min(self._hello.lease, self._events.database_lease() - now)
        self.lease_ends = max(self.lease_ends, now + seconds)
        if self._wire:
            self._wire.send_beat(messages.Renew(status.at + seconds))
        if before is None or before.readiness != status.readiness:
            self._events.changed()

    def _lose(self, why: str) -> None:
        if self._wire:
            self._wire.abort()
        self._wire, self.status, self.trouble, self._offset = None, None, why, -math.inf
        for task in self.tasks.values():
            if not task.result:
                task.lose(why, last_heard=self._last_heard, lease_ends=self.lease_ends)
        for held in (self.tasks, self.ending_runs, self._last_of_run):
            held.clear()
        self._events.changed()
