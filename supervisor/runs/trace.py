"""Follows one item's tasks, step by step, for the log, `status` and the run's timeline."""

from collections import deque
from collections.abc import Callable

from supervisor.outcomes import Outcome
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import LONGEST_STACK, StepBegan, TaskResult
from supervisor.processes.protocol.steps import OpenSteps
from supervisor.records import ItemProgress, StepRecord
from supervisor.runs.log import LabelledLog
from supervisor.store.ownership.run_writes import ItemRow, StepRow

LONGEST_NAME = 300
LONGEST_DETAIL = 2000
# Of a task that steps in a loop, this many steps are logged and kept. Every step keeps its clock.
MOST_STEPS = 200
LAST_PRINTED = 20  # lines, of which a program that fails gets its stack


class ItemTrace(TaskObserver):
    """What is known of one item so far, and the rows that say so. Instants are on `uptime`."""

    def __init__(
        self, run: int, position: int, name: str, run_log: LabelledLog, run_began: float
    ) -> None:
        self._for_row = run_log.secrets.for_row
        self.name = self._for_row(name, LONGEST_NAME) or ""  # as it is stored
        self.position = position
        self.log = run_log.bind(item=self.name)
        self.seconds = 0.0  # in children
        self.last_result: TaskResult | None = None
        self.open_steps: OpenSteps | None = None  # while a task runs
        self.last_printed: deque[str] = deque(maxlen=LAST_PRINTED)
        self.steps_left_open: list[str] = []  # when its last task ended, outermost first
        self.lost_seconds = 0.0  # of `seconds`, those on workers that were then lost
        self.on_start: Callable[[], None] = lambda: None  # called as each attempt's clock starts
        self.worker: str | None = None  # that has its task, or had its last
        self._failed: StepBegan | None = None
        self._run = run
        self._run_began = run_began
        self._start: float | None = None
        self._keeper = 0
        self._steps: list[StepRecord] = []

    @property
    def failed_step(self) -> str | None:
        """The innermost step that an exception left, unless another step has succeeded since."""
        return self._failed and self._failed.name

    def placed(self, worker: str) -> None:
        self.worker = worker

    def started(self, steps: OpenSteps, keeper: int) -> None:
        self.open_steps, self._keeper = steps, keeper
        self.on_start()
        if self._start is None:
            self._start = round(steps.whole.at - self._run_began, 4)

    def step_ended(self, step: StepBegan, at: float, ok: bool) -> None:
        if ok:
            self._failed = None
        elif self._failed is None or step.at > self._failed.at:  # An outer step began earlier.
            self._failed = step
        if len(self._steps) < MOST_STEPS:
            self.add_step(step.name, step.at, at, ok=ok)

    def line(self, level: str, text: str) -> None:
        if level == "OUTPUT":
            self.last_printed.append(text)
        self.log.log(level, text)

    def ended(self, result: TaskResult) -> None:
        self.last_result = result
        self.seconds += result.seconds
        self.lost_seconds += result.seconds if result.lost else 0.0
        self.steps_left_open = []
        if steps := self.open_steps:
            self.open_steps = None
            self.steps_left_open = [s.name for s in steps.open.values() if s is not steps.whole]
            ok = result.kind == "returned" or (result.kind == "exited" and result.exit_code == 0)
            for step in list(reversed(steps.open.values()))[:MOST_STEPS]:
                self.add_step(step.name, step.at, steps.whole.at + result.seconds, ok=ok)
        if result.orphans:
            self.log.info("ended {} more processes of its tree", result.orphans)

    def add_step(self, name: str, began: float, ended: float, *, ok: bool) -> None:
        start, seconds = began - self._run_began, max(ended - began, 0.0)
        self._steps.append(StepRecord(name, round(start, 4), round(seconds, 4), ok))
        self.log.step(name, seconds)

    def progress(self, now: float) -> ItemProgress | None:
        """None unless a task of the item is running."""
        if (steps := self.open_steps) is None:
            return None
        return ItemProgress(
            name=self.name,
            step=self._for_row(steps.innermost.name, LONGEST_NAME) or "",
            seconds=round(now - steps.innermost.at, 1),
            seconds_left=round(steps.deadline() - now, 1),
            keeper=self._keeper,
            worker=self.worker,
        )

    def item_row(
        self,
        outcome: Outcome | None = None,
        detail: str = "",
        step: str | None = None,
        stack: str = "",
    ) -> ItemRow:
        return ItemRow(
            run_id=self._run,
            position=self.position,
            name=self.name,
            outcome=outcome.value if outcome else None,
            start=self._start,
            seconds=round(self.seconds, 4),
            step=self._for_row(step, LONGEST_NAME),
            detail=self._for_row(detail, LONGEST_DETAIL),
            stack=self._for_row(stack, LONGEST_STACK),
            worker=self._for_row(self.worker, LONGEST_NAME),
        )

    def step_rows(self) -> list[StepRow]:
        return [
            StepRow(
                run_id=self._run,
                position=self.position,
                number=number,
                name=self._for_row(step.name, LONGEST_NAME) or "",
                start=step.start,
                seconds=step.seconds,
                ok=step.ok,
            )
            for number, step in enumerate(self._steps)
        ]
