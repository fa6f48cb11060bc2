"""The pool's record of a task that has no result yet."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field

from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import StepBegan, StepEnded, TaskRequest, TaskResult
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

    def follow_step(self, message: StepBegan | StepEnded) -> None:
        """Keep `steps` up to date, and tell the observer."""
        if self.steps is None:
            return
        self.observer.step_changed(message)
        if isinstance(message, StepBegan):
            self.steps.open[message.id] = message
        elif (began := self.steps.open.pop(message.id, None)) and not (began.quiet and message.ok):
            self.observer.step_ended(began, message.at, message.ok)

    def resolve(self, result: TaskResult) -> None:
        self.result = result
        self.done.set()
