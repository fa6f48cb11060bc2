"""The callbacks by which a caller of `Pool.call` follows its task."""

from supervisor.processes.protocol.messages import StepBegan, StepEnded, TaskResult
from supervisor.processes.protocol.steps import OpenSteps


class TaskObserver:
    """Told what a task does while it runs. This base class ignores everything.

    Each method is called on the event loop, and must neither block nor raise. A task that is tried
    again after a host error is reported once for each attempt. Instants are on `uptime`'s clock.
    """

    def placed(self, worker: str) -> None:
        """The attempt goes to this worker of a cluster. Its keeper is a process of that host."""

    def started(self, steps: OpenSteps, keeper: int) -> None:
        """The task's clock has started. `steps` stays up to date; `keeper` is a pid."""

    def step_changed(self, message: StepBegan | StepEnded) -> None:
        """The child's own report of a step, for an observer that passes it on to another host."""

    def step_ended(self, step: StepBegan, at: float, ok: bool) -> None:
        """The child has left a `step` block, without an exception if `ok`."""

    def line(self, level: str, text: str) -> None:
        """The child logged or printed a line."""

    def ended(self, result: TaskResult) -> None:
        """The attempt is over, also when it was cancelled."""
