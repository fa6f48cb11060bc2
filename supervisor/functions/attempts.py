"""Makes one attempt at an item, and says how it ended and in which phase."""

from collections.abc import Sequence
from typing import NamedTuple

from supervisor.errors import StepclockError
from supervisor.functions.packing import PackedFile
from supervisor.functions.protocol import (
    IMPORT,
    OPEN_PAGE,
    START_STEPS,
    ChildUnfit,
    Failure,
    WithFiles,
)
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
    files: Sequence[PackedFile] = ()  # that a worker has sent back
    lost: bool = False  # with its worker, which says nothing of the item or the code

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
        reply: str | Failure | WithFiles = await item.call(task)
    except ChildUnfit as error:
        reply = WithFiles(error.failure, error.files)
    except StepclockError as error:
        return _killed(item, error, task)
    result, files = reply if isinstance(reply, WithFiles) else (reply, [])
    if isinstance(result, str):
        return Attempt(ItemEnding(Outcome.OK), result, files=files)
    ending = ItemEnding(result.outcome, result.detail, result.step or result.phase, result.stack)
    return Attempt(ending, phase=result.phase, permanent=result.permanent, files=files)


def _killed(item: ItemState, error: StepclockError, task: Task) -> Attempt:
    """The keeper has ended the child, or it has died."""
    ending, (phase, *inner) = item.ending_for(error), item.trace.steps_left_open or [task.name]
    last, failed_step = item.trace.last_result, item.trace.failed_step
    if last and not last.started and failed_step in START_STEPS:  # Every worker lacks something.
        return Attempt(ending._replace(step=failed_step), phase=failed_step)
    if last and last.lost and last.started:
        detail = f"{ending.detail}; the function may have run, in part or to its end"
        return Attempt(ending._replace(detail=detail), lost=True)
    if inner and ending.step == phase:  # The item's own clock ran out, in a step of the user's.
        ending = ending._replace(step=inner[-1])
    made = Attempt(ending, phase=phase)
    return made._replace(permanent=phase == IMPORT and ending.outcome is not Outcome.HOST_ERROR)
