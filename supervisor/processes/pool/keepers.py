"""Starts keepers, and cleans up after those that die or are retired."""

import asyncio
import itertools
import math
import os
from collections.abc import Callable, Iterator

from supervisor.processes.linux import tmpdir
from supervisor.processes.linux.identity import ProcessStat
from supervisor.processes.pool.slot import Slot, SlotState
from supervisor.processes.protocol.messages import KeeperHello, TaskRequest, TaskResult
from supervisor.processes.recovery import pid_records
from supervisor.processes.recovery.adopt import Adopter


class KeeperSet:
    """A pool's slots. A slot is a member from its keeper's start until nothing of it is left.

    `on_free` is called whenever there may be room for another task.
    """

    def __init__(
        self,
        token: str,
        checksums: dict[str, int],
        *,
        records_dir: str | None,
        share_streams: bool,
        on_free: Callable[[], None],
        warn: Callable[[str], None],
    ) -> None:
        self.lease = math.inf
        self.stuck: dict[Slot, str] = {}  # what is wrong with each STUCK slot
        self.orphans_killed = 0
        self._token = token
        self._checksums = checksums
        self._records_dir = records_dir
        self._share_streams = share_streams
        self._on_free = on_free
        self._warn = warn
        self._slots: list[Slot] = []
        self._numbers = itertools.count()
        self._clean_ups: dict[Slot, asyncio.Task[None]] = {}
        self._adopter = Adopter(token, self._live_keepers)

    def __iter__(self) -> Iterator[Slot]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def in_state(self, state: SlotState) -> list[Slot]:
        return [slot for slot in self._slots if slot.state is state]

    def idle_slot_for(self, request: TaskRequest) -> Slot | None:
        """An idle slot, if possible one whose keeper has the task's module loaded."""
        idle = self.in_state(SlotState.IDLE)
        return max(idle, key=lambda slot: request.preload in slot.preloaded, default=None)

    def start_keeper(self) -> Slot:
        """Raises OSError if the host has no room for it."""
        token = f"{self._token}{next(self._numbers):x}-"
        path = pid_records.path_for(self._records_dir, token) if self._records_dir else None
        slot = Slot(
            KeeperHello(os.getpid(), token, path, self._checksums),
            share_streams=self._share_streams,
            on_free=self._on_free,
            on_eof=self.retire,
        )
        slot.renew(self.lease)
        self._slots.append(slot)
        return slot

    def renew(self, lease: float) -> None:
        self.lease = lease
        for slot in self._slots:
            slot.renew(lease)

    def retire(self, slot: Slot) -> None:
        """Kill a keeper that has closed its channel, does not answer, or is no longer needed."""
        if not slot.is_dead:
            result = slot.kill_keeper()
            self._clean_ups[slot] = asyncio.create_task(self._clean_up_dead_keeper(slot, result))

    def _live_keepers(self) -> list[int]:
        return [slot.keeper.pid for slot in self._slots if not slot.is_reaped]

    async def _clean_up_dead_keeper(self, slot: Slot, result: TaskResult) -> None:
        """Do what the keeper would have done (G2), and only then give the task its result."""
        await slot.reap_keeper()
        if slot.held:
            recorded = pid_records.read(slot.record_path).processes if slot.record_path else []
            killed = await self._adopter.kill_orphans(
                slot.keeper, recorded, lambda stuck: self._report_stuck(slot, stuck, result)
            )
            self.orphans_killed += killed
            for path in tmpdir.left_by(slot.token, tmpdir.bases()):
                for _ in tmpdir.remove_in_slices(path):
                    await asyncio.sleep(tmpdir.SLICE / 4)
        if slot.record_path:
            pid_records.forget(slot.record_path)
        self._slots.remove(slot)
        self.stuck.pop(slot, None)
        del self._clean_ups[slot]
        slot.finish(result)
        self._on_free()

    def _report_stuck(self, slot: Slot, processes: list[ProcessStat], result: TaskResult) -> None:
        """Let the task end (G1), while the slot goes on counting against the caps (G3)."""
        if slot.state is not SlotState.STUCK:
            slot.mark_stuck()
            names = ", ".join(f"{p.identity.pid} (state {p.state})" for p in processes[:5])
            self.stuck[slot] = f"process {names} outlives SIGKILL and keeps its slot"
            self._warn(self.stuck[slot])
            slot.finish(result)
