"""The supervisor's slots: admits calls under the caps, and stands behind each keeper."""

import asyncio
import contextlib
import itertools
import math
import signal
from collections.abc import Callable, Hashable

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux import host_limits, process_tags, tmpdir
from supervisor.processes.linux.identity import Stat
from supervisor.processes.pool import semaphore
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.semaphore import Weight
from supervisor.processes.pool.slot import Call, Slot
from supervisor.processes.protocol.messages import Lease, TaskRequest, TaskResult, Usage
from supervisor.processes.recovery import pid_records
from supervisor.processes.recovery.adopt import Adopter

ROUND = 0.25
# Counted in our own rounds, not on the clock: after a freeze, the keeper's report may be unread.
SILENT_ROUNDS = 8
MEASURE_HOST_EVERY = 2.0
# Waits after a host error. A call that never started is tried for longer: that costs nothing.
BACK_OFF = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
RETRIES_ONCE_STARTED = 3
CLOSE_LIMIT = 10.0


class Pool:
    def __init__(
        self,
        limits: Weight,
        *,
        token: str | None = None,
        records_dir: str | None = None,
        keep_idle: float = 10.0,
        share_streams: bool = False,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.limits = self.caps = limits
        self.slots: list[Slot] = []
        self.waiting = semaphore.Queue[Call]()
        self.orphans = 0
        self.stuck: dict[Slot, str] = {}
        self.admitting = True
        self._backing_off: dict[object, str] = {}
        self._token = token or process_tags.new_token()
        self._numbers = itertools.count()
        self._records_dir = records_dir
        self._keep_idle = keep_idle
        self._share_streams = share_streams
        self._warn = warn
        self._lease = math.inf
        self._measured = -math.inf
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._burials: dict[Slot, asyncio.Task[None]] = {}
        self._adopter = Adopter(
            lambda: [slot.process.pid for slot in self.slots if slot.process.returncode is None]
        )

    async def call(self, order: TaskRequest, group: Hashable, watcher: TaskObserver) -> TaskResult:
        """Wait for a slot and carry the order out. Cancelling returns once the tree is empty."""
        for attempt, pause in enumerate(BACK_OFF):
            ended = await self._attempt(order, group, watcher)
            again = not ended.started or (order.repeatable and attempt < RETRIES_ONCE_STARTED)
            if not (ended.kind == "host_error" and ended.retry and again):
                return ended
            watcher.line("WARNING", f"host_error: {ended.detail}; trying again in {pause:g} s")
            key = object()
            self._backing_off[key] = ended.detail
            try:
                await asyncio.sleep(pause)
            finally:
                del self._backing_off[key]
        return await self._attempt(order, group, watcher)

    async def _attempt(
        self, order: TaskRequest, group: Hashable, watcher: TaskObserver
    ) -> TaskResult:
        call = Call(order, group, watcher, self._loop.create_future())
        self.waiting.add(call)
        self.admit()
        cancelled = None
        while not call.done.done():
            try:
                await asyncio.shield(call.done)
            except asyncio.CancelledError as error:
                cancelled = error
                if self.waiting.remove(call):
                    self.admit()
                    raise
                for slot in self.slots:
                    if slot.call is call:
                        slot.stop()
        ended = self._blame_host(order, call.done.result())
        watcher.ended(ended)
        if cancelled:
            raise cancelled
        return ended

    def _blame_host(self, order: TaskRequest, ended: TaskResult) -> TaskResult:
        if ended.kind == "over_limit" and semaphore.weigh(order, self.caps) != semaphore.weigh(
            order, self.limits
        ):
            detail = f"the host has no room for its whole allowance: {ended.detail}"
            return ended._replace(kind="host_error", detail=detail, retry=False)
        return ended

    def renew(self, until: float) -> None:
        """Let children live until then, on `uptime`'s clock."""
        self._lease = until
        for slot in self.slots:
            slot.channel.send(Lease(until))
        self.admit()

    def resize(self, limits: Weight) -> None:
        self.limits, self._measured = limits, -math.inf
        self._measure_host()
        self.admit()

    def stop_warm_children(self, group: Hashable) -> None:
        """End the warm children of a group that has no more work."""
        for slot in self.slots:
            if slot.warm and slot.warm.group == group:
                slot.stop()

    def stop_admitting(self) -> None:
        self.admitting = False

    def resume_admitting(self) -> None:
        self.admitting = True
        self.admit()

    def is_busy(self) -> bool:
        return any(slot.call for slot in self.slots)

    def stuck_processes(self) -> list[str]:
        return list(self.stuck.values())

    def orphan_count(self) -> int:
        return self.orphans

    def waiting_count(self, group: Hashable) -> int:
        return self.waiting.count(group)

    def caps_in_force(self) -> Weight:
        return self.caps

    def sweep(self) -> int:
        assert self._records_dir
        ended = pid_records.sweep_folder(self._records_dir, self._warn)
        self.orphans += ended
        return ended

    def held(self) -> Weight:
        return semaphore.total(slot.held for slot in self.slots if slot.held)

    def _held_since(self, instant: float) -> Weight:
        old = (slot.held for slot in self.slots if slot.call and slot.call.since < instant)
        return semaphore.total(filter(None, old))

    def usage(self) -> Usage:
        return Usage(*map(sum, zip(*(slot.usage for slot in self.slots), strict=True)))

    def held_back(self) -> str | None:
        """Why the host is keeping work from starting, if it is."""
        if reason := next(iter(self._backing_off.values()), None):
            return reason
        if self.waiting and self.caps != self.limits:
            held = self.held()
            for call in self.waiting.firsts():
                if semaphore.fits(call.order, held, self.limits):
                    return f"it has room for only {self.caps.threads} processes and threads"
        return None

    def admit(self) -> None:
        if self.waiting:
            self._measure_host()
        while self.waiting and self.admitting and uptime() < self._lease:
            warm, now = [slot for slot in self.slots if slot.warm], uptime()
            call, index = semaphore.choose(
                # What is past its run's clock is about to be withdrawn, and reads as never started.
                [c for c in self.waiting.firsts() if now < (c.order.run_deadline or math.inf)],
                [slot.warm for slot in warm if slot.warm],
                [slot.call.group for slot in self.slots if slot.call],
                held=self.held(),
                lasting=self._held_since(now - semaphore.LASTING),
                caps=self.caps,
                now=now,
            )
            if call is None:
                # One at a time: the room that is about to come free may be enough.
                if index is not None and not any(s.stop_sent and not s.call for s in self.slots):
                    warm[index].stop()
                break
            self.waiting.remove(call)
            self._begin(call, None if index is None else warm[index])
        if self._timer is None and (self.slots or self.waiting):
            self._timer = self._loop.call_later(ROUND, self._round)

    def _measure_host(self) -> None:
        if uptime() - self._measured > MEASURE_HOST_EVERY:
            self._measured = uptime()
            ours = len(self.slots) + self.usage().threads
            plenty = self.limits.threads + 2 * self.limits.children + semaphore.SPARE_TASKS
            self.caps = semaphore.within_host(self.limits, host_limits.room(if_below=plenty) + ours)

    def _begin(self, call: Call, slot: Slot | None) -> None:
        try:
            slot = slot or self._idle_slot(call.order) or self._new_slot()
        except OSError as error:
            detail = f"cannot start a keeper: {error}"
            call.done.set_result(TaskResult("host_error", detail, started=False))
        else:
            slot.begin(call, slot.held or semaphore.weigh(call.order, self.caps))

    def _idle_slot(self, order: TaskRequest) -> Slot | None:
        idle = [slot for slot in self.slots if not slot.held and not slot.leaving]
        return max(idle, key=lambda slot: order.preload in slot.modules, default=None)

    def _new_slot(self) -> Slot:
        slot = Slot(
            f"{self._token}{next(self._numbers):x}-",
            self._records_dir,
            share_streams=self._share_streams,
            on_change=self._changed,
            on_death=self._died,
        )
        slot.channel.send(Lease(self._lease))
        self.slots.append(slot)
        return slot

    def _changed(self, ended: TaskResult | None) -> None:
        self.orphans += ended.orphans if ended else 0
        self.admit()

    def _round(self) -> None:
        self._timer = None
        now = uptime()
        for slot in self.slots:
            if slot.leaving:
                continue
            if slot.call and (slot.call.steps is None or uptime() >= self._lease):
                # No clock of the call's would tell us in time if this keeper has been stopped.
                slot.process.send_signal(signal.SIGCONT)
            due = slot.answer_due()
            slot.silent_rounds = slot.silent_rounds + 1 if due and now > due else 0
            if slot.silent_rounds > SILENT_ROUNDS or (
                not slot.held and now - slot.idle_since > self._keep_idle
            ):
                self._died(slot)
        self.admit()

    def _died(self, slot: Slot) -> None:
        """The keeper has gone, does not answer, or is no longer needed."""
        if not slot.leaving:
            slot.leaving, slot.warm = True, None
            slot.channel.close()
            slot.process.kill()
            self._burials[slot] = self._loop.create_task(self._bury(slot))

    async def _bury(self, slot: Slot) -> None:
        ended = slot.ending_without_keeper(uptime())

        def on_stuck(processes: list[Stat]) -> None:
            if slot not in self.stuck:
                names = ", ".join(f"{p.identity.pid} (state {p.state})" for p in processes[:5])
                self.stuck[slot] = f"process {names} outlives SIGKILL and keeps its slot"
                self._warn(self.stuck[slot])
                slot.finish(ended)

        while slot.process.poll() is None:
            await asyncio.sleep(0.005)
        if slot.held:
            self.orphans += await self._adopter.end_orphans(slot.identity, on_stuck)
            for path in tmpdir.left_by(slot.token, tmpdir.bases()):
                for _ in tmpdir.removing(path):
                    await asyncio.sleep(tmpdir.SLICE / 4)
        if slot.ledger:
            pid_records.forget(slot.ledger)
        self.slots.remove(slot)
        self.stuck.pop(slot, None)
        del self._burials[slot]
        slot.finish(ended)
        self.admit()

    async def close(self) -> None:
        """End every keeper and tree. A process that will not die stays in its ledger."""
        self.admitting = False
        for slot in self.slots:
            if slot.held:
                slot.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_LIMIT):
                while remaining := [slot for slot in self.slots if slot not in self.stuck]:
                    for slot in remaining:
                        if not slot.held:
                            self._died(slot)
                    await asyncio.sleep(0.002)
        if self._timer:
            self._timer.cancel()
