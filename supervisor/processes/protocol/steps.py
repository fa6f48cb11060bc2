"""Computes a task's deadline from its open steps, and names the step that timed out."""

import math

from supervisor.clocks.durations import format_duration
from supervisor.processes.protocol.messages import StepBegan, TaskRequest, TaskResult


class OpenSteps:
    """The steps that a task has begun and not ended, outermost first.

    The task itself is the outermost, `whole`, and is always open. The keeper enforces `deadline`.
    The supervisor keeps a copy from the same messages, for `status` and for its watchdog.
    """

    def __init__(self, request: TaskRequest, started: float) -> None:
        self.whole = StepBegan(0, request.name, started, request.timeout)
        self.open: dict[int, StepBegan] = {0: self.whole}
        self._run_deadline = request.run_deadline or math.inf

    @property
    def innermost(self) -> StepBegan:
        return next(reversed(self.open.values()))

    def deadline(self) -> float:
        """The earliest deadline of any open step, or of the run."""
        return min(self._run_deadline, *map(_deadline_of, self.open.values()))

    def timed_out(self) -> TaskResult:
        """The task's result once `deadline` has passed."""
        first = min(self.open.values(), key=_deadline_of)
        run_timed_out = self._run_deadline < _deadline_of(first)
        inner = self.innermost if run_timed_out or first is self.whole else self._inside(first)
        if run_timed_out:
            note = "the run's clock ran out"
        elif first is self.whole and inner is not first:
            note = f'the {format_duration(first.timeout or 0)} of "{first.name}" ran out'
        else:
            note = "" if inner is first else f'it was in "{inner.name}"'
            return TaskResult("timed_out", note, step=first.name, limit=first.timeout or 0.0)
        # The run's or the whole task's name says little, so name the step that was open.
        limit = max(self.deadline() - inner.at, 0)
        return TaskResult(
            "timed_out", note, step=inner.name, limit=limit, run_timed_out=run_timed_out
        )

    def _inside(self, outer: StepBegan) -> StepBegan:
        """The innermost step in `outer`. Those of other threads and asyncio tasks only overlap."""
        inside = {outer.id: outer}
        for step in self.open.values():
            if step.parent in inside:
                inside[step.id] = step
        return next(reversed(inside.values()))


def _deadline_of(step: StepBegan) -> float:
    return math.inf if step.timeout is None else step.at + step.timeout
