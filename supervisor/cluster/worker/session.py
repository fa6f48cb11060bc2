"""A worker's end of one supervisor's link: runs its tasks for as long as its lease lasts."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from functools import partial

from supervisor.clocks.boottime import uptime
from supervisor.cluster import messages
from supervisor.cluster.wire import Wire
from supervisor.cluster.worker.run_folders import RunFolder
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.messages import (
    LEASE_ENDED,
    LogLine,
    StepBegan,
    StepEnded,
    TaskResult,
)
from supervisor.processes.protocol.steps import OpenSteps

LEASE_RAN_OUT = "the supervisor's lease on it ran out"
# Removes the worker's own secrets from a text. The supervisor does not know them.
Hide = Callable[[str], str]


class _Relay(TaskObserver):
    """Passes one task's reports on to its supervisor."""

    def __init__(self, wire: Wire, begin: messages.Begin, hide: Hide) -> None:
        self._hide = hide
        self.result = TaskResult("stopped", started=False)
        self.stopped_because: str | None = None  # if it was not the supervisor that stopped it
        self._wire, self._ticket, self._run = wire, begin.ticket, begin.run

    def send(self, report: messages.Report) -> None:
        self._wire.send(messages.Progress(self._ticket, self._run, report))

    def started(self, steps: OpenSteps, keeper: int) -> None:
        self.send(messages.Started(steps.whole.at, keeper))

    def step_changed(self, message: StepBegan | StepEnded) -> None:
        self.send(message)

    def line(self, level: str, text: str) -> None:
        self.send(LogLine(level, self._hide(text)))

    def ended(self, result: TaskResult) -> None:
        self.result = result

    def send_result(self) -> None:
        """A task that this worker had to stop is its fault, and may be tried on another."""
        result, why = self.result, self.stopped_because
        if (result.kind, result.detail) == (LEASE_ENDED.kind, LEASE_ENDED.detail):
            result = result._replace(detail=LEASE_RAN_OUT, retry=True, lost=True)
        elif result.kind == "stopped" and why:
            result = result._replace(kind="host_error", detail=why, retry=True, lost=True)
        self.send(result._replace(detail=self._hide(result.detail), stack=self._hide(result.stack)))


class Session:
    """`on_lease` is called whenever `lease_ends` has moved or passed."""

    def __init__(
        self,
        wire: Wire,
        pool: Pool,
        on_lease: Callable[[], None],
        hide: Hide,
        folder_users: Counter[str],
    ) -> None:
        self.wire = wire
        self.lease_ends = -math.inf
        self.last_heard = uptime()
        self._pool, self._on_lease, self._hide = pool, on_lease, hide
        self._held: dict[int, asyncio.Event] = {}  # by ticket; set when its place is free again
        self._running: dict[int, tuple[asyncio.Task[None], _Relay]] = {}
        self._runs: set[int] = set()
        self._folders: dict[int, RunFolder] = {}  # by run
        self._folder_users = folder_users
        self._endings: set[asyncio.Task[None]] = set()
        self._expiry: asyncio.TimerHandle | None = None

    async def read(self) -> None:
        """Carry out the supervisor's messages. Raises OSError when the link closes."""
        while True:
            received = await self.wire.receive()
            self.last_heard = uptime()
            for message in received:
                self._handle(message)

    async def hold(self, ticket: int) -> None:
        """Offer a ticket, and wait until its task has ended or the supervisor declines."""
        if ticket not in self._held:
            self._held[ticket] = asyncio.Event()
            self.wire.send(messages.Offer(ticket))
        await self._held[ticket].wait()

    def stop_tasks(self, why: str) -> None:
        for task, relay in self._running.values():
            relay.stopped_because = why
            task.cancel()

    def is_busy(self) -> bool:
        return bool(self._running)

    def close(self) -> None:
        """The link is gone, and with it any use for the supervisor's work."""
        self.wire.abort()
        self._renew(-math.inf)
        for ticket in self._held.keys() - self._running.keys():
            self._release(ticket)
        for run in list(self._runs):
            self._end_run(run)

    def _handle(self, message: object) -> None:
        if isinstance(message, messages.Renew):
            self._renew(message.until)
        elif isinstance(message, messages.Prepare):
            self._runs.add(message.run)
            group = self, message.run
            self._folders[message.run] = RunFolder(message, self._pool, group, self._folder_users)
        elif isinstance(message, messages.Begin):
            self._begin(message)
        elif isinstance(message, messages.Stop) and message.ticket in self._running:
            self._running[message.ticket][0].cancel()
        elif isinstance(message, messages.Stop):
            self._release(message.ticket)
        elif isinstance(message, messages.EndRun):
            self._end_run(message.run)

    def _renew(self, until: float) -> None:
        if self._expiry:
            self._expiry.cancel()
        if (left := until - uptime()) > 0:
            self.lease_ends = until
            self._expiry = asyncio.get_running_loop().call_later(left, self._renew, -math.inf)
        else:
            self.lease_ends = -math.inf
            self.stop_tasks(LEASE_RAN_OUT)
        self._on_lease()

    def _begin(self, begin: messages.Begin) -> None:
        relay = _Relay(self.wire, begin, self._hide)
        task = asyncio.create_task(self._call(begin, relay))
        task.add_done_callback(partial(self._finish, begin.ticket))
        self._running[begin.ticket] = task, relay
        self._runs.add(begin.run)
        if uptime() >= self.lease_ends:  # It was long on its way, or this process was frozen.
            self.stop_tasks(LEASE_RAN_OUT)

    async def _call(self, begin: messages.Begin, relay: _Relay) -> None:
        if (folder := self._folders.get(begin.run)) and (refusal := await folder.prepared()):
            relay.ended(refusal)
        else:
            await self._pool.call_once(begin.request, (self, begin.run), relay)

    def _finish(self, ticket: int, task: asyncio.Task[None]) -> None:
        _, relay = self._running.pop(ticket)
        if not task.cancelled() and (error := task.exception()):
            relay.result = TaskResult("host_error", repr(error))
        relay.send_result()
        self._release(ticket)

    def _release(self, ticket: int) -> None:
        if freed := self._held.pop(ticket, None):
            freed.set()

    def _end_run(self, run: int) -> None:
        self._runs.discard(run)
        ending = asyncio.create_task(self._clean_up(run))
        self._endings.add(ending)
        ending.add_done_callback(self._endings.discard)

    async def _clean_up(self, run: int) -> None:
        """Each clean-up has a clock of its own."""
        self._pool.stop_warm_children((self, run))
        while self._pool.is_cleaning_up((self, run)):
            await asyncio.sleep(0.01)
        if folder := self._folders.pop(run, None):
            await folder.remove()
        self.wire.send(messages.RunEnded(run))
