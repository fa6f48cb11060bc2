"""Counts one worker's host errors in a row, so that `status` can say that it is failing (G8)."""

import math

from supervisor.cluster.client.unfit_workers import ERRORS_IN_A_ROW
from supervisor.processes.protocol.messages import TaskResult

# A worker that has been mended may get no task for days. After this long, it is no longer named.
REMEMBER = 3600.0


class ErrorStreak:
    """The other workers take over such a worker's tasks, so its runs may all be successes."""

    def __init__(self) -> None:
        self._errors = self._run = 0
        self._last_at = -math.inf

    def note(self, result: TaskResult, run: int, now: float) -> None:
        if result.kind == "host_error":
            self._errors, self._run, self._last_at = self._errors + 1, run, now
        elif result.kind != "stopped":
            self._errors = 0

    def reason(self, now: float) -> str | None:
        """It quotes no error, as only a run knows which secrets to take out of one."""
        if self._errors < ERRORS_IN_A_ROW or now - self._last_at > REMEMBER:
            return None
        return f"its last tasks were all host errors; see `stepclock logs --run {self._run}`"
