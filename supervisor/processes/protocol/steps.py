"""The clocks of one order, as its steps begin and end."""

import math

from supervisor.clocks.durations import format_duration
from supervisor.processes.protocol.messages import StepBegan, TaskRequest, TaskResult

RUN_CLOCK = "the run's clock ran out"


class OpenSteps:
    def __init__(self, order: TaskRequest, started: float) -> None:
        self.whole = StepBegan(0, order.name, started, order.timeout)
        self.open: dict[int, StepBegan] = {0: self.whole}
        self._not_after = order.run_deadline or math.inf

    @property
    def innermost(self) -> StepBegan:
        return next(reversed(self.open.values()))

    def deadline(self) -> float:
        return min(self._not_after, *map(_due, self.open.values()))

    def timed_out(self) -> TaskResult:
        """The ending for whichever clock runs out first."""
        first, inner = min(self.open.values(), key=_due), self.innermost
        if self._not_after < _due(first):
            note = RUN_CLOCK
        elif first is self.whole and inner is not first:
            note = f'the {format_duration(_due(first) - first.at)} of "{first.name}" ran out'
        else:
            note = "" if inner is first else f'it was in "{inner.name}"'
            return TaskResult("timed_out", note, step=first.name, limit=first.timeout or 0.0)
        # A clock around the whole order says little. The step that it caught names the stall.
        limit, by_run = max(self.deadline() - inner.at, 0), self._not_after < _due(first)
        return TaskResult("timed_out", note, step=inner.name, limit=limit, run_timed_out=by_run)


def _due(step: StepBegan) -> float:
    return math.inf if step.timeout is None else step.at + step.timeout
