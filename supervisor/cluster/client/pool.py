"""The supervisor's way to run a task on a cluster: wait for room, and send it where Dask says."""

import asyncio
import contextlib
import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import kill_limit
from supervisor.cluster.client.failing_workers import FailingWorkers
from supervisor.cluster.client.link import LinkEvents, WorkerLink
from supervisor.cluster.client.membership import Membership
from supervisor.cluster.client.remote_task import RemoteTask, RunOfTask
from supervisor.cluster.client.unfit_workers import UnfitWorkers
from supervisor.config.cluster import ClusterSettings
from supervisor.config.sections import Limits
from supervisor.processes.linux.process_tags import new_token
from supervisor.processes.pool import semaphore
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.retries import HostErrorRetrier
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.records import ClusterReport
from supervisor.weight import Weight

LOOK_AGAIN = 0.25
# After a result, for Dask to learn that the worker has room. The next ticket then goes there.
SETTLE_LIMIT = 1.0


@dataclass(eq=False)
class _Ticket:
    task: RemoteTask
    among: frozenset[str]  # the workers that Dask may choose from
    placing: asyncio.Task[str | None]
    link: WorkerLink | None = None  # once the task is sent


class ClusterPool:
    """Runs tasks on a cluster's workers, as a `Pool` does on this host.

    Tasks wait here until the ready workers' caps have room, so that runs take turns. Each then gets
    a ticket, which Dask places. The worker offers the ticket, and gets the task.
    """

    def __init__(self, settings: ClusterSettings) -> None:
        self._settings, self._token = settings, new_token()
        events = LinkEvents(self._on_change, self._on_offer, lambda: self._database_lease)
        self._membership = Membership(settings, self._token, events)
        self._retrier = HostErrorRetrier()
        self._unfit, self._failing = UnfitWorkers(), FailingWorkers()
        self._waiting = semaphore.WaitQueue[RemoteTask]()
        self._tickets: dict[int, _Ticket] = {}
        self._numbers = itertools.count(1)
        self._ready: dict[str, Weight] = {}
        self._caps = Weight()
        self._last_caps = Limits().caps  # when any worker was last ready
        self._unready_since = uptime()
        self._first_call: dict[Hashable, float] = {}  # of each live run
        self._may_be_running: dict[str, float] = {}  # by job: until when a task given up on may
        self._database_lease = math.inf
        self._admitting = True

    def start(self) -> None:
        """Connect, and stay connected. It is done at the first need otherwise."""
        self._membership.start()

    async def first_look(self) -> None:
        """Wait until `capacity` is known. Each try that this waits for has a limit."""
        self.start()
        while not self.has_looked():
            await asyncio.sleep(0.01)

    def has_looked(self) -> bool:
        return self._membership.has_looked()

    async def call(
        self, request: TaskRequest, run: RunOfTask, observer: TaskObserver
    ) -> TaskResult:
        """Wait for room and run the task. Cancelling kills it, and waits for the worker's word."""
        self.start()
        self._first_call.setdefault(run, uptime())
        if not request.repeatable and (until := self._may_be_running.get(run.job)):
            await asyncio.sleep(until - uptime())
        failed_on = self._unfit.failed_on(observer)
        new_task = partial(RemoteTask, request, run, observer, run=run, failed_on=failed_on)
        return await self._retrier.run(lambda: self._attempt(new_task()), request, observer)

    def renew(self, until: float) -> None:
        """No worker's lease is renewed past the end of the database's."""
        self._database_lease = until
        self._admit()

    def stop_admitting(self) -> None:
        self._admitting = False

    def resume_admitting(self) -> None:
        self._admitting = True
        self._admit()

    def stop_warm_children(self, run: RunOfTask) -> None:
        self._first_call.pop(run, None)
        self._unfit.forget(run)
        for link in self._membership.links.values():
            link.end_run(run.id)

    def is_cleaning_up(self, run: RunOfTask) -> bool:
        return any(run.id in link.ending_runs for link in self._membership.links.values())

    async def close(self) -> None:
        """A worker kills what is left of a supervisor's tasks when its link closes."""
        await self._membership.close()

    def is_busy(self) -> bool:
        return any(ticket.link and not ticket.task.result for ticket in self._tickets.values())

    def waiting_count(self, run: Hashable) -> int:
        unsent = sum(not t.link and t.task.group == run for t in self._tickets.values())
        return self._waiting.count(run) + unsent

    def capacity(self) -> Weight:
        """The ready workers' caps together. With none, room for one task of the usual size.

        A task that waits for a worker has taken its allowance from this.
        """
        if not self._ready:
            children, _, processes, threads = self._last_caps
            return Weight(1, 1, processes // children, threads // children)
        return Weight(*(max(cap, 1) for cap in self._caps))

    def report(self) -> ClusterReport | None:
        return self._membership.report(self._failing.reasons(uptime()))

    def fault(self) -> str | None:
        """Why no task can start, if none can."""
        return report.fault if (report := self.report()) else None

    async def _attempt(self, task: RemoteTask) -> TaskResult:
        self._waiting.add(task)
        self._admit()
        try:
            while not task.result:
                if refusal := self._refusal(task):
                    self._withdraw(task)
                    task.resolve(refusal)
                    await asyncio.sleep(0)  # A job may fail thousands of items in a row this way.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(None if task.worker else LOOK_AGAIN):
                        await task.done.wait()
        except asyncio.CancelledError:
            await self._stop(task)
            raise
        finally:
            self._withdraw(task)
            if task.result:
                task.observer.ended(task.result)
        self._failing.note(task, task.result, uptime())
        return self._unfit.judge(task, task.result, self._ready, uptime())

    def _refusal(self, task: RemoteTask) -> TaskResult | None:
        """The result for a task that has waited long enough for any worker to be ready."""
        since = max(self._unready_since, self._first_call.get(task.run, -math.inf))
        if self._ready or task.worker or uptime() - since < self._settings.wait:
            return None
        fault = self.fault() or "no worker is ready"
        return TaskResult("host_error", fault, started=False, retry=False)

    async def _stop(self, task: RemoteTask) -> None:
        """Have the task killed. A silent worker does that by itself, at the end of its lease."""
        sent = [(n, t.link) for n, t in self._tickets.items() if t.task is task and t.link]
        for number, link in sent:
            link.stop(number)
            give_up = uptime() + kill_limit(task.request.grace)
            while not (task.result or task.kill_reason) and uptime() < give_up:
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.sleep(0.005)
            if not (task.result or task.kill_reason):
                task.outlive(uptime() + self._settings.lease)
        if task.worker and not task.result:
            self._may_be_running[task.run.job] = task.ends_by
            left = max(task.ends_by - uptime(), 0)
            task.observer.line(
                "WARNING",
                f'worker "{task.worker}" has not confirmed the kill; '
                f"its keeper ends the task within {left:.0f} s",
            )
            task.resolve(task.unconfirmed(TaskResult("stopped"), uptime()))

    # Tickets.

    def _admit(self) -> None:
        """Give a ticket to as many waiting tasks as the workers have room for."""
        client, now = self._membership.client, uptime()
        while client and self._admitting and now < self._database_lease and self._waiting:
            if len(self._tickets) >= self._caps.children:
                return
            placed = [ticket.task for ticket in self._tickets.values()]
            has_browser = sum(task.request.browser for task in placed) < self._caps.browsers
            candidates = self._waiting.candidates([task.group for task in placed], [], now)
            task = next((t for t in candidates if has_browser or not t.request.browser), None)
            if task is None:
                return
            self._waiting.remove(task)
            number, among = next(self._numbers), self._unfit.candidates(task, self._ready, now)
            placing = asyncio.create_task(
                client.place(self._token, number, browser=task.request.browser, among=among)
            )
            placing.add_done_callback(partial(self._on_ticket_end, number))
            self._tickets[number] = _Ticket(task, among, placing)

    def _on_offer(self, link: WorkerLink, number: int) -> None:
        ticket = self._tickets.get(number)
        if ticket is None or ticket.link:  # Withdrawn, or repeated by Dask.
            if number not in link.tasks:
                link.stop(number)
        elif self._admitting and uptime() < self._database_lease and not ticket.task.result:
            ticket.link = link
            link.begin(number, ticket.task)
        else:
            link.stop(number)
            self._waiting.add(self._drop(number))

    def _on_ticket_end(self, number: int, placing: asyncio.Task[str | None]) -> None:
        """A ticket that ends before its task, as when the scheduler is lost, keeps its place."""
        if (ticket := self._tickets.get(number)) is None:
            return
        if ticket.task.result:
            self._drop(number)
            self._admit()
        elif not ticket.link:
            if error := not placing.cancelled() and (placing.exception() or placing.result()):
                detail = f"Dask could not place it: {error}"
                ticket.task.resolve(TaskResult("host_error", detail, started=False))
            else:
                asyncio.get_running_loop().call_later(LOOK_AGAIN, self._requeue, number)

    def _on_change(self) -> None:
        was_ready, self._ready = bool(self._ready), self._membership.ready()
        self._caps = semaphore.total(self._ready.values())
        if self._ready:
            self._last_caps = self._caps
        elif was_ready:
            self._unready_since = uptime()
        for number, ticket in list(self._tickets.items()):
            if ticket.task.kill_reason:
                self._drop(number)
            elif not ticket.link and not ticket.among <= self._ready.keys():
                self._waiting.add(self._drop(number))  # Dask may have given it to the absentee.
        self._admit()

    def _requeue(self, number: int) -> None:
        if number in self._tickets and not self._tickets[number].link:
            self._waiting.add(self._drop(number))
            self._admit()

    def _withdraw(self, task: RemoteTask) -> None:
        """Free the place of a task that has ended or is cancelled."""
        self._waiting.remove(task)
        for number, ticket in list(self._tickets.items()):
            if ticket.task is task and ticket.link and not ticket.placing.done():
                asyncio.get_running_loop().call_later(SETTLE_LIMIT, ticket.placing.cancel)
            elif ticket.task is task:
                self._drop(number)
        self._admit()

    def _drop(self, number: int) -> RemoteTask:
        ticket = self._tickets.pop(number)
        ticket.placing.cancel()
        return ticket.task
