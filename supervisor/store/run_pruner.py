"""Feeds the steps of a pruning pass to the writer, one at a time."""

import asyncio
from functools import partial

from supervisor.errors import DatabaseError, StepTimeout
from supervisor.store.ownership.owners import Fenced
from supervisor.store.queries.pruning import PruneStep, prune
from supervisor.store.writer import Writer

STEP_SIZES = (500, 20, 1)  # runs in a step: at first, and after each failure
PAUSE = 0.05  # between steps, so that other programs can take SQLite's lock


class RunPruner:
    """Removes old runs without holding up other writes.

    A step that overruns `clocks.db`, or is refused, is tried again at a smaller size. If it fails
    at the smallest, the pass ends and `problem` says why. The next pass starts at that size, so a
    lasting fault costs one step in each pass.
    """

    def __init__(self) -> None:
        self.problem: str | None = None  # why the last pass ended early
        self._failures = 0

    async def remove_ended_before(self, writer: Writer, before: float) -> int:
        """Make one pass. Returns the number of runs removed."""
        step, removed = PruneStep(0, None), 0
        while not step.done:
            work = partial(
                prune, before=before, cursor=step.cursor, size=STEP_SIZES[self._failures]
            )
            try:
                # Without a patience, the writer would try an overrunning step again for ever.
                patience = 2 * writer.config.db_clock
                step = await writer.submit(work, step="prune", lane="prune", patience=patience)
            except Fenced:
                raise
            except (StepTimeout, DatabaseError) as error:
                if self._failures == len(STEP_SIZES) - 1:
                    self.problem = f"old runs are not being pruned: {error}"
                    return removed
                self._failures += 1
            else:
                removed += step.removed
                if self.problem and step.removed:  # The fault has gone.
                    self.problem, self._failures = None, 0
            await asyncio.sleep(PAUSE)
        self.problem, self._failures = None, 0
        return removed
