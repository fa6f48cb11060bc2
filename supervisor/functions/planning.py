"""Lists a run's items in a child, and gives a row to each that the run will do."""

import pickle
from functools import partial
from typing import NamedTuple

from supervisor.errors import StepclockError
from supervisor.files.spool import Spool, new_spool
from supervisor.functions.protocol import ChildUnfit, ListedItem, Listing, Program
from supervisor.functions.selection import start_selection
from supervisor.functions.tasks import TaskFactory
from supervisor.runs.params import without_secrets
from supervisor.runs.run import Run
from supervisor.runs.state import RunState
from supervisor.store.queries import results


class Plan(NamedTuple):
    total: int  # items in the list
    done: int  # of those left out, how many have a good value already
    is_redo: bool


def only_item(program: Program) -> ListedItem:
    """The item of a job that has no `items`. It is named after the function."""
    return ListedItem(program.function.partition(":")[2], pickle.dumps(None))


async def plan_items(
    state: RunState, tasks: TaskFactory, chosen: Spool[ListedItem], *, resume: bool
) -> Plan:
    """Write the run's items to `chosen`, in the order of their positions in the run."""
    read_runs = partial(results.earlier_runs, job=state.job, before=state.id)
    earlier = await state.transact(read_runs, "history", writes=False, logged=False)
    options = without_secrets(state.options, state.log.secrets)
    selection = start_selection(earlier, options, resume=resume)
    with new_spool(state.config.state_dir) as listed:
        total = await _list(state, tasks, listed)
        seen = 0
        for page in listed.pages():
            seen += len(page)
            if not selection.takes_all:
                look_up = partial(results.histories, job=state.job, names=[i.name for i in page])
                known = await state.transact(look_up, "history", writes=False, logged=False)
                page = selection.choose(page, known)
            chosen.append(page)
            if not state.options.get("only"):
                await state.items.plan_positions([item.name for item in page])
    if seen != total:
        raise StepclockError(f"{total:,} items were listed, but {seen:,} could be read back")
    if state.options.get("only"):  # A mistyped name must leave no item behind for --failed.
        selection.require_all_found()
        for page in filter(None, chosen.pages()):
            await state.items.plan_positions([item.name for item in page])
    if selection.done and not selection.is_redo:
        state.log.info("going on from run {}: {:,} items are done", selection.since, selection.done)
    return Plan(total, selection.done, selection.is_redo)


async def _list(state: RunState, tasks: TaskFactory, spool: Spool[ListedItem]) -> int:
    if not tasks.program.has_items:
        spool.append([only_item(tasks.program)])
        return 1
    try:
        listing: Listing = await Run(state).call(tasks.listing(spool))
    except ChildUnfit as error:
        state.keep_stack(error.failure.stack)
        raise StepclockError(f"the items could not be listed: {error}") from None
    for warning in listing.warnings:
        state.log.warning("items: {}", warning)
    return listing.total
