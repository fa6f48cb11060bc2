"""The pool's record of a task that has no result yet."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field

from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.processes.protocol.steps import OpenSteps


@dataclass(eq=False)
class PendingTask:
    """One attempt at a task, from the queue to its result."""

    request: TaskRequest
    group: Hashable
    observer: TaskObserver
    done: asyncio.Event = field(default_factory=asyncio.Event)
    result: TaskResult | None = None
    admitted_at: float = 0.0
    steps: OpenSteps | None = None  # from the keeper's `TaskStarted` on
    kill_reason: TaskResult | None = None  # from the keeper's `KillBegan`

    def resolve(self, result: TaskResult) -> None:
        self.result = result
        self.done.set()
