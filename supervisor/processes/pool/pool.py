"""The supervisor's way to run a task: wait for room under the caps, then hand it to a keeper."""

import asyncio
import contextlib
from collections.abc import Callable, Hashable

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import pool_close_limit
from supervisor.processes.linux import process_tags
from supervisor.processes.pool import semaphore
from supervisor.processes.pool.caps import HostCaps
from supervisor.processes.pool.keepers import KeeperSet
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pending import PendingTask
from supervisor.processes.pool.retries import HostErrorRetrier
from supervisor.processes.pool.slot import Slot, SlotState
from supervisor.processes.pool.upgrades import UpgradeCheck
from supervisor.processes.pool.watchdog import KeeperWatchdog
from supervisor.processes.protocol.messages import TaskRequest, TaskResult, Usage
from supervisor.processes.recovery.sweep import sweep_folder
from supervisor.processes.versions.installed import CodeVersion, running_version
from supervisor.weight import Weight


class Pool:
    """Runs tasks in keepers' children, no more at once than the caps allow (G3).

    A task's result comes only after its tree is empty, unless its child stays warm or a process of
    it is reported as stuck. A `group` is the tasks of one run: groups take turns, and a warm child
    serves only its own.

    Make one for each process, on its event loop, and use it from there. It makes the process a
    subreaper, and guards its imports against upgrades.
    """

    def __init__(
        self,
        limits: Weight,
        *,
        token: str | None = None,
        records_dir: str | None = None,
        version: CodeVersion | None = None,
        keep_idle: float = 10.0,
        share_streams: bool = False,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        version = version or running_version()
        self._keepers = KeeperSet(
            token or process_tags.new_token(),
            version.checksums,
            records_dir=records_dir,
            share_streams=share_streams,
            on_free=self._admit,
            warn=warn,
        )
        self._watchdog = KeeperWatchdog(self._keepers, keep_idle=keep_idle, after_round=self._admit)
        self._caps = HostCaps(limits)
        self._retrier = HostErrorRetrier()
        self._upgrades = UpgradeCheck(version)
        self._waiting = semaphore.WaitQueue[PendingTask]()
        self._records_dir, self._warn = records_dir, warn
        self._admitting = True
        self._orphans = 0
        self._longest_grace = 0.0

    async def call(
        self, request: TaskRequest, group: Hashable, observer: TaskObserver
    ) -> TaskResult:
        """Wait for a slot and run the task. Cancelling kills it, and returns once it is gone."""
        return await self._retrier.run(
            lambda: self.call_once(request, group, observer), request, observer
        )

    def sweep(self) -> int:
        """Kill what an earlier supervisor left. Call it first, holding the state_dir's lock."""
        killed = sweep_folder(self._records_dir, self._warn) if self._records_dir else 0
        self._orphans += killed
        return killed

    def renew(self, until: float) -> None:
        """Let children live until the lease's end, on `uptime`'s clock. None starts after it."""
        self._keepers.renew(until)
        self._admit()

    def resize(self, limits: Weight) -> None:
        """Set new caps. Running tasks keep what they hold."""
        self._caps = HostCaps(limits)
        self._refresh_caps()
        self._admit()

    def stop_admitting(self) -> None:
        """Start no further task. Running ones go on, and waiting ones go on waiting."""
        self._admitting = False

    def resume_admitting(self) -> None:
        self._admitting = True
        self._admit()

    def stop_warm_children(self, group: Hashable) -> None:
        """End the warm children of a group that has no more work."""
        for slot in self._keepers.in_state(SlotState.WARM):
            if slot.warm_child().group == group:
                slot.evict()

    def has_children(self, group: Hashable) -> bool:
        """Whether a tree of the group may be alive. One that outlives SIGKILL does not count."""
        return any(s.serves(group) and s.state is not SlotState.STUCK for s in self._keepers)

    def is_cleaning_up(self, group: Hashable) -> bool:
        """Whether a warm child of the group has yet to finish its `at_warm_end` callback."""
        return any(slot.owes_clean_up(group) for slot in self._keepers)

    async def close(self) -> None:
        """End every keeper and tree. A process that will not die stays in its pid record."""
        self.stop_admitting()
        for slot in self._keepers:
            slot.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(pool_close_limit(self._longest_grace)):
                while any(slot.state is not SlotState.STUCK for slot in self._keepers):
                    for slot in self._keepers.in_state(SlotState.IDLE):
                        self._keepers.retire(slot)
                    await asyncio.sleep(0.002)
        self._watchdog.close()

    # What `status` and the metrics show.

    def is_busy(self) -> bool:
        """Whether any task has a slot."""
        return any(slot.task for slot in self._keepers)

    def waiting_count(self, group: Hashable) -> int:
        return self._waiting.count(group)

    def stuck_processes(self) -> list[str]:
        """A sentence for each slot with a process that outlives SIGKILL."""
        return list(self._keepers.stuck.values())

    def orphan_count(self) -> int:
        """How many processes have had to be killed beside the children themselves."""
        return self._orphans + self._keepers.orphans_killed

    def caps_in_force(self) -> Weight:
        return self._caps.in_force

    def held(self) -> Weight:
        """What running tasks and warm children have reserved."""
        return semaphore.total(slot.held for slot in self._keepers if slot.held)

    def usage(self) -> Usage:
        """What their trees really used at the last census."""
        return Usage(*map(sum, zip(*(slot.usage for slot in self._keepers), strict=True)))

    def held_back(self) -> str | None:
        """Why the host is keeping work from starting, if it is."""
        if reason := self._retrier.reason():
            return reason
        limits, in_force, held = self._caps.limits, self._caps.in_force, self.held()
        waiting = self._waiting.candidates([], [], uptime())
        if in_force != limits and any(semaphore.fits(t.request, held, limits) for t in waiting):
            return f"it has room for only {in_force.threads} processes and threads"
        return None

    def outdated(self, *, max_age: float = 0.0) -> str | None:
        """Why this process needs a restart, if stepclock or a plug-in has changed on disk.

        A look costs one `stat` for each module. One that is under `max_age` seconds old will do.
        """
        return self._upgrades.reason(max_age)

    # Admission.

    async def call_once(
        self, request: TaskRequest, group: Hashable, observer: TaskObserver
    ) -> TaskResult:
        """`call`, with no second attempt after a host error."""
        self._longest_grace = max(self._longest_grace, request.grace)
        self._refresh_caps()
        request = semaphore.fit_template(request, self._caps.in_force)
        task = PendingTask(request, group, observer)
        self._waiting.add(task)
        self._admit()
        cancelled = None
        while task.result is None:
            try:
                await task.done.wait()
            except asyncio.CancelledError as error:
                if self._waiting.remove(task):
                    self._admit()
                    raise
                cancelled = error
                for slot in self._keepers:
                    if slot.task is task:
                        slot.stop()
        result = self._upgrades.reblame(self._caps.reblame(request, task.result))
        self._orphans += result.orphans
        observer.ended(result)
        if cancelled:
            raise cancelled
        return result

    def _admit(self) -> None:
        """Start as many waiting tasks as fit. Called after anything that could make room."""
        if self._waiting:
            self._refresh_caps()
        while self._waiting and self._admitting and uptime() < self._keepers.lease:
            warm = self._keepers.in_state(SlotState.WARM)
            children = sum(slot.held is not None for slot in self._keepers)
            if not warm and children >= self._caps.in_force.children:
                break  # The usual case under load, and so worth the short cut.
            task, index = self._choose(warm)
            if task is None:
                # Evict one at a time: the room that is about to come free may be enough.
                if index is not None and not self._keepers.in_state(SlotState.EVICTING):
                    warm[index].evict()
                break
            self._waiting.remove(task)
            self._begin(task, None if index is None else warm[index])
        if self._keepers or self._waiting:
            self._watchdog.schedule_round()

    def _choose(self, warm: list[Slot]) -> tuple[PendingTask | None, int | None]:
        now = uptime()
        running = [(slot.task, slot.held) for slot in self._keepers if slot.task and slot.held]
        long_ago = now - semaphore.LONG_HELD_AFTER
        children, working = [slot.warm_child() for slot in warm], [t.group for t, _ in running]
        return semaphore.choose(
            self._waiting.candidates(working, children, now),
            children,
            working,
            held=self.held(),
            long_held=semaphore.total(held for t, held in running if t.admitted_at < long_ago),
            caps=self._caps.in_force,
            now=now,
        )

    def _begin(self, task: PendingTask, warm: Slot | None) -> None:
        slot = warm or self._keepers.idle_slot_for(task.request)
        if refusal := self._upgrades.refusal(new_keeper=slot is None):
            task.resolve(refusal)
            return
        try:
            slot = slot or self._keepers.start_keeper()
        except OSError as error:
            detail = f"cannot start a keeper: {error}"
            task.resolve(TaskResult("host_error", detail, started=False))
        else:
            slot.begin(task, slot.held or semaphore.weigh(task.request, self._caps.in_force))

    def _refresh_caps(self) -> None:
        if self._caps.is_stale(now := uptime()):
            self._caps.measure(now, ours=len(self._keepers) + self.usage().threads)
