"""Accounts for a run's items: which were planned, which are open, and how the others ended."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from supervisor.outcomes import Outcome
from supervisor.runs.log import LabelledLog
from supervisor.runs.recorder import ROWS_AT_ONCE, Recorder
from supervisor.runs.trace import LONGEST_NAME, ItemTrace
from supervisor.store.ownership.run_writes import ItemRow

# A plan of fewer items is saved along with the run's other rows.
LARGE_PLAN = 100


class ItemLedger:
    """Gives each item of a run its position and its row, and counts the outcomes.

    At the run's end, the database must hold exactly `counts`, and `never_finished` more rows.
    """

    def __init__(self, run: int, began: float, recorder: Recorder, log: LabelledLog) -> None:
        self.counts: Counter[str] = Counter()
        self.last_position = 0
        self.has_plan = False
        self._run = run
        self._began = began
        self._recorder = recorder
        self._log = log
        self._planned: dict[str, int] = {}  # positions, until the job takes the item up
        self._reserved = 0  # items from `plan_positions` that the job has not taken up
        self._unfinished: set[int] = set()  # positions of taken-up items that have a row
        self._open: dict[ItemTrace, str | None] = {}  # with the step that was last saved

    def stored_name(self, name: str) -> str:
        return self._log.secrets.for_row(name, LONGEST_NAME) or ""

    def plan(self, names: Iterable[str]) -> None:
        self.has_plan = True
        new = [name for name in dict.fromkeys(names) if name not in self._planned]
        first = self.last_position + 1
        self.last_position += len(new)
        self._planned.update(zip(new, range(first, first + len(new)), strict=True))
        if len(new) < LARGE_PLAN:
            for row in self._blank_rows(first, new):
                self._recorder.post(row)
            return
        for offset in range(0, len(new), ROWS_AT_ONCE):
            some = new[offset : offset + ROWS_AT_ONCE]
            self._recorder.post_many(partial(self._blank_rows, first + offset, some))

    async def plan_positions(self, names: list[str]) -> None:
        """Plan items at the next positions, and wait for their rows. Only their number is kept.

        The job must take each up once, with `take_up_at`.
        """
        self.has_plan = True
        first = self.last_position + 1
        self.last_position += len(names)
        self._reserved += len(names)
        if names:
            self._recorder.post_many(partial(self._blank_rows, first, names))
            await self._recorder.drain()

    def take_up_at(self, position: int, name: str) -> ItemTrace:
        self._reserved -= 1
        self._unfinished.add(position)
        return ItemTrace(self._run, position, name, self._log, self._began)

    def _blank_rows(self, first: int, names: list[str]) -> list[ItemRow]:
        numbered = enumerate(names, first)
        return [ItemRow(self._run, position, self.stored_name(name)) for position, name in numbered]

    def take_up(self, name: str) -> ItemTrace:
        """The trace of the planned item with this name, or else of a new item."""
        if name in self._planned:
            position = self._planned.pop(name)
            self._unfinished.add(position)
        else:
            position = self.last_position = self.last_position + 1
        return ItemTrace(self._run, position, name, self._log, self._began)

    def open(self, trace: ItemTrace) -> None:
        self._open[trace] = None
        self._unfinished.add(trace.position)

    def close(self, trace: ItemTrace) -> None:
        self._open.pop(trace, None)

    def open_items(self) -> list[ItemTrace]:
        """The items whose `async with` block is running."""
        return list(self._open)

    def count(self, trace: ItemTrace, outcome: Outcome) -> None:
        self.counts[outcome.value] += 1
        self._unfinished.discard(trace.position)

    def never_finished(self) -> int:
        return len(self._planned) + self._reserved + len(self._unfinished)

    def save_open_steps(self) -> None:
        """Save each running item's step, so that an interrupted run can say where it was."""
        for trace, saved in self._open.items():
            if trace.open_steps and (step := trace.open_steps.innermost.name) != saved:
                self._recorder.post(trace.item_row(step=step))
                self._open[trace] = step

    def save_open_items(self) -> None:
        """Give a row to each item that the job has left open, so that it reads `skipped`."""
        for trace, saved in self._open.items():
            self._recorder.post(trace.item_row(step=saved))
