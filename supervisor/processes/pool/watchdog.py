"""Kills a keeper that does not report in time, so that a deadline holds even then (G1)."""

import asyncio
from collections import Counter
from collections.abc import Callable

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import WATCHDOG_INTERVAL, WATCHDOG_ROUNDS
from supervisor.processes.pool.keepers import KeeperSet
from supervisor.processes.pool.slot import Slot, SlotState


class KeeperWatchdog:
    """Looks at every keeper once a round, and retires those that are silent or long idle.

    Silence is counted in rounds and not in seconds. After a freeze or a suspend of the supervisor
    every report looks overdue, though it may only be unread.
    """

    def __init__(
        self, keepers: KeeperSet, *, keep_idle: float, after_round: Callable[[], None]
    ) -> None:
        self._keepers = keepers
        self._keep_idle = keep_idle
        self._after_round = after_round
        self._silent_rounds: Counter[Slot] = Counter()
        self._last_round = uptime()
        self._timer: asyncio.TimerHandle | None = None

    def schedule_round(self) -> None:
        """Each round has to be asked for, so an idle supervisor is not woken."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(WATCHDOG_INTERVAL, self._round)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _round(self) -> None:
        self._timer, now = None, uptime()
        slots = [slot for slot in self._keepers if not slot.is_dead]
        self._silent_rounds = Counter(
            {slot: self._silent_rounds[slot] + 1 for slot in slots if self._is_silent(slot, now)}
        )
        self._last_round = now
        for slot in slots:
            if slot.task and (slot.task.steps is None or now >= self._keepers.lease):
                # No deadline of the task's would show in time that this keeper has had SIGSTOP.
                slot.wake_keeper()
            unused = slot.state is SlotState.IDLE and now - slot.state_since > self._keep_idle
            if unused or self._silent_rounds[slot] > WATCHDOG_ROUNDS:
                self._keepers.retire(slot)
        self._after_round()

    def _is_silent(self, slot: Slot, now: float) -> bool:
        """Whether a report is overdue, and nothing has come since the last round."""
        due = slot.report_due()
        return due is not None and now > due and slot.last_heard < self._last_round
