"""Lowers the user's caps to what the host has room for (G3)."""

import math

from supervisor.processes.linux import host_limits
from supervisor.processes.pool.semaphore import weigh
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.weight import Weight

MEASURE_EVERY = 2.0
# Left to the host for the supervisor's own threads, and for a keeper that must be replaced.
SPARE_THREADS = 4


def within_host(limits: Weight, room: int) -> Weight:
    """The caps in force where the host has `room` for that many processes and threads of ours."""
    room = max(room - SPARE_THREADS, 2)
    children = min(limits.children, room // 2)  # Each child comes with a keeper.
    threads = min(limits.threads, room - children)
    return Weight(children, limits.browsers, min(limits.processes, threads), threads)


class HostCaps:
    """`limits` are the caps that the user set. `in_force` are never above them."""

    def __init__(self, limits: Weight) -> None:
        self.limits = self.in_force = limits
        self._measured_at = -math.inf

    def is_stale(self, now: float) -> bool:
        return now - self._measured_at > MEASURE_EVERY

    def measure(self, now: float, ours: int) -> None:
        """Ask the host for its room. Our keepers and trees hold `ours` threads already."""
        self._measured_at = now
        plenty = self.limits.threads + 2 * self.limits.children + SPARE_THREADS
        self.in_force = within_host(self.limits, host_limits.room(if_below=plenty) + ours)

    def reblame(self, request: TaskRequest, result: TaskResult) -> TaskResult:
        """Turn `over_limit` into a host error if it was we who cut the task's allowance."""
        if result.kind != "over_limit":
            return result
        if weigh(request, self.in_force) == weigh(request, self.limits):
            return result
        detail = f"the host has no room for its whole allowance: {result.detail}"
        return result._replace(kind="host_error", detail=detail, retry=False, remedy=None)
