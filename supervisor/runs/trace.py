"""What an item's children do, step by step, for the log and the timeline."""

from typing import NamedTuple

from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import StepBegan, TaskResult
from supervisor.processes.protocol.steps import OpenSteps
from supervisor.runs.log import Log

# Of a task that steps in a loop, this many are logged and kept. Every step keeps its clock.
MOST_STEPS = 200


class Step(NamedTuple):
    name: str
    start: float  # seconds into the run
    seconds: float
    ok: bool


class Trace(TaskObserver):
    def __init__(self, log: Log, run_began: float) -> None:
        self.steps: list[Step] = []
        self.start: float | None = None
        self.seconds = 0.0
        self.last: TaskResult | None = None
        self.live: OpenSteps | None = None
        self.keeper = 0
        self._log = log
        self._run_began = run_began

    def started(self, steps: OpenSteps, keeper: int) -> None:
        self.live, self.keeper = steps, keeper
        if self.start is None:
            self.start = round(steps.whole.at - self._run_began, 4)

    def step_ended(self, step: StepBegan, at: float, ok: bool) -> None:
        if len(self.steps) < MOST_STEPS:
            self.note(step.name, step.at, at, ok=ok)

    def line(self, level: str, text: str) -> None:
        self._log.log(level, text)

    def ended(self, result: TaskResult) -> None:
        self.last = result
        self.seconds += result.seconds
        if live := self.live:
            self.live = None
            ok = result.kind == "returned" or (result.kind == "exited" and result.exit_code == 0)
            for step in list(reversed(live.open.values()))[:MOST_STEPS]:
                self.note(step.name, step.at, live.whole.at + result.seconds, ok=ok)
        if result.orphans:
            self._log.info("ended {} more processes of its tree", result.orphans)

    def note(self, name: str, began: float, ended: float, *, ok: bool) -> None:
        seconds = max(ended - began, 0.0)
        self.steps.append(Step(name, round(began - self._run_began, 4), round(seconds, 4), ok))
        self._log.info("step={} ms={}", name, round(seconds * 1000))
