"""Tries a task again after a host error, with back-off (G7)."""

import asyncio
from collections.abc import Awaitable, Callable

from supervisor.clocks.limits import HOST_ERROR_BACK_OFF
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import TaskRequest, TaskResult

# A task that never started goes through the whole back-off, as trying it costs nothing.
RETRIES_ONCE_STARTED = 3


def pause_before_retry(request: TaskRequest, result: TaskResult, retries: int) -> float | None:
    """The seconds to wait after this result, or None if it is final. `retries` were made so far."""
    if result.kind != "host_error" or not result.retry or retries >= len(HOST_ERROR_BACK_OFF):
        return None
    if result.started and not (request.repeatable and retries < RETRIES_ONCE_STARTED):
        return None
    return HOST_ERROR_BACK_OFF[retries]


class HostErrorRetrier:
    """Makes the attempts at each task, and knows why any task is backing off."""

    def __init__(self) -> None:
        self._reasons: list[str] = []

    def reason(self) -> str | None:
        return self._reasons[0] if self._reasons else None

    async def run(
        self,
        attempt: Callable[[], Awaitable[TaskResult]],
        request: TaskRequest,
        observer: TaskObserver,
    ) -> TaskResult:
        result, retries = await attempt(), 0
        while (pause := pause_before_retry(request, result, retries)) is not None:
            observer.line("WARNING", f"host_error: {result.detail}; trying again in {pause:g} s")
            self._reasons.append(result.detail)
            try:
                await asyncio.sleep(pause)
            finally:
                self._reasons.remove(result.detail)
            result, retries = await attempt(), retries + 1
        return result
