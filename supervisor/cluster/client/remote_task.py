"""The supervisor's record of one attempt at a task on a worker."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Protocol

from supervisor.clocks.boottime import uptime
from supervisor.cluster.messages import KEEPERS_MARGIN, Report, Started
from supervisor.processes.pool.pending import PendingTask
from supervisor.processes.protocol.messages import (
    LogLine,
    StepBegan,
    StepEnded,
    TaskRequest,
    TaskResult,
)
from supervisor.processes.protocol.steps import OpenSteps


class RunOfTask(Protocol):
    id: int
    folder_key: str
    job: str
    preparation: TaskRequest | None

    def __hash__(self) -> int: ...


@dataclass(eq=False, kw_only=True)
class RemoteTask(PendingTask):
    """It turns a worker's reports into calls of its observer, as a `Slot` does for a keeper's."""

    run: RunOfTask
    # The addresses at which it has met a host error. All attempts at an item share the set.
    failed_on: set[str] = field(default_factory=set)
    worker: str | None = None  # from when its request is sent
    address: str | None = None  # that worker's, in Dask
    instance: str | None = None  # and its process's
    clock_offset: float = 0.0  # the worker's `uptime` less ours
    ends_by: float = -math.inf  # if its worker is lost: when the lease has ended its tree

    def follow(self, report: Report) -> None:
        if isinstance(report, LogLine):
            self.observer.line(report.level, report.text)
        elif isinstance(report, Started):
            self.steps = OpenSteps(self.request, report.at - self.clock_offset)
            self.observer.started(self.steps, report.keeper)
        elif isinstance(report, StepBegan | StepEnded):
            self.follow_step(report._replace(at=report.at - self.clock_offset))
        elif report.kind == "host_error":
            self.resolve(report._replace(detail=f'on worker "{self.worker}": {report.detail}'))
        else:
            self.resolve(report)

    def lose(self, why: str, *, last_heard: float, lease_ends: float) -> None:
        """Its worker is lost. One that is not repeatable ends only once it can't be running.

        A retry that the user has asked for therefore never overlaps it.
        """
        self.outlive(lease_ends)
        self.kill_reason = self.unconfirmed(
            TaskResult("host_error", f'worker "{self.worker}" was lost: {why}', lost=True),
            last_heard,
        )
        wait = 0 if self.request.repeatable else self.ends_by - uptime()
        asyncio.get_running_loop().call_later(wait, self.resolve, self.kill_reason)

    def outlive(self, lease_ends: float) -> None:
        """No word may come of its end, but its tree can't last much past `lease_ends`."""
        self.ends_by = lease_ends + 2 * KEEPERS_MARGIN + self.request.grace

    def unconfirmed(self, result: TaskResult, at: float) -> TaskResult:
        """`result`, with the step that the task was last known to be in."""
        if self.steps is None:
            return result
        seconds = max(at - self.steps.whole.at, 0.0)
        return result._replace(step=self.steps.innermost.name, seconds=seconds)
