"""Makes one attempt at an item, and says how it ended and in which phase."""

from typing import NamedTuple

from supervisor.errors import StepclockError
from supervisor.functions.protocol import IMPORT, OPEN_PAGE, START_STEPS, ChildUnfit, Failure
from supervisor.outcomes import Outcome
from supervisor.processes.protocol.task import Task
from supervisor.runs.item_state import ItemEnding, ItemState

# How many browsers in a row may turn out to be broken before an item has had its page.
BROKEN_BROWSERS = 3


class Attempt(NamedTuple):
    ending: ItemEnding
    value: str | None = None  # JSON
    phase: str = ""  # the outermost step in which it failed
    permanent: bool = False

    @property
    def failed_to_start(self) -> bool:
        return self.phase in START_STEPS


async def attempt(item: ItemState, task: Task) -> Attempt:
    """A warm browser may break between two items. That costs the next one no attempt (G7)."""
    for _ in range(BROKEN_BROWSERS):
        made = await _call(item, task)
        if made.phase != OPEN_PAGE:
            return made
        item.trace.log.warning("the browser gave no page, and is replaced: {}", made.ending.detail)
    return made._replace(ending=made.ending._replace(outcome=Outcome.HOST_ERROR))


async def _call(item: ItemState, task: Task) -> Attempt:
    try:
        result: str | Failure = await item.call(task)
    except ChildUnfit as error:
        result = error.failure
    except StepclockError as error:
        return _killed(item, error, task)
    if isinstance(result, str):
        return Attempt(ItemEnding(Outcome.OK), result)
    ending = ItemEnding(result.outcome, result.detail, result.step or result.phase, result.stack)
    return Attempt(ending, phase=result.phase, permanent=result.permanent)


def _killed(item: ItemState, error: StepclockError, task: Task) -> Attempt:
    """The keeper has ended the child, or it has died."""
    ending, (phase, *inner) = item.ending_for(error), item.trace.steps_left_open or [task.name]
    if inner and ending.step == phase:  # The item's own clock ran out, in a step of the user's.
        ending = ending._replace(step=inner[-1])
    made = Attempt(ending, phase=phase)
    return made._replace(permanent=phase == IMPORT and ending.outcome is not Outcome.HOST_ERROR)
