"""Chooses what a run's page shows: the items on its timeline, and its errors in groups."""

from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from supervisor.outcomes import Outcome
from supervisor.records import ItemWithSteps
from supervisor.runs.diagnosis import group_equal_errors, item_end
from supervisor.store.queries import run_items
from supervisor.store.queries.run_items import ItemBrief, RunClock

USUAL_ROWS, MOST_RUNNING, MOST_GROUPS, MOST_NAMES = 12, 8, 10, 5
# Errors are grouped among this many items of each outcome.
SAMPLE = 500
_WORST_FIRST = (
    *(Outcome.TIMED_OUT, Outcome.OVER_LIMIT, Outcome.FAILED, Outcome.HOST_ERROR),
    *(Outcome.BLOCKED, Outcome.INCOMPLETE, Outcome.SKIPPED),
)


class ErrorGroup(NamedTuple):
    """Items that ended with the same outcome, step and message."""

    size: int
    is_sample: bool  # whether the run may have more of them
    members: list[ItemBrief]  # the slowest few
    example: ItemWithSteps  # the first of those


class Timeline(NamedTuple):
    rows: dict[int, ItemWithSteps]  # by position, in order of their start
    span: float  # seconds
    groups: list[ErrorGroup]
    is_complete: bool  # whether every error is in one of the groups


def read_timeline(connection: sa.Connection, run: RunClock, counts: Mapping[str, int]) -> Timeline:
    """Choose the items and errors to show, at a cost that does not grow with the run."""
    groups: list[list[ItemBrief]] = []
    for outcome in filter(counts.get, _WORST_FIRST):
        sample = _sample(connection, run.id, outcome, counts[outcome])
        groups += sorted(group_equal_errors(sample), key=len, reverse=True)
    shown = groups[:MOST_GROUPS]
    running = run_items.slowest(connection, run.id, None, MOST_RUNNING) if run.is_live else []
    fine = run_items.slowest(connection, run.id, Outcome.OK, USUAL_ROWS)
    # One of each error comes first, then a few items that were fine, to compare them with.
    needed = [*(group[0] for group in shown), *running, *fine[:MOST_NAMES]]
    others = [item for group in shown for item in group[1:USUAL_ROWS] if item.seconds]
    chosen = dict.fromkeys(item.position for item in [*needed, *others, *fine])
    positions = list(chosen)[: max(len(needed), USUAL_ROWS)]
    items = run_items.with_steps(connection, run, positions)
    started = [(position, item) for position, item in items.items() if item.start is not None]
    sampled = {outcome for outcome in _WORST_FIRST if counts.get(outcome, 0) > SAMPLE}
    return Timeline(
        rows=dict(sorted(started, key=lambda row: row[1].start or 0)),
        span=max([run.seconds, *(item_end(item) for _, item in started)]),
        groups=[
            ErrorGroup(len(g), g[0].outcome in sampled, g[:MOST_NAMES], items[g[0].position])
            for g in shown
        ],
        is_complete=not sampled and len(groups) <= MOST_GROUPS,
    )


def _sample(connection: sa.Connection, run: int, outcome: str, count: int) -> list[ItemBrief]:
    """All the items or, of too many, the slowest and the quickest: their errors differ most."""
    if count <= SAMPLE:
        return run_items.slowest(connection, run, outcome, SAMPLE)
    slowest = run_items.slowest(connection, run, outcome, SAMPLE // 2)
    quickest = run_items.quickest(connection, run, outcome, SAMPLE // 2)
    return list(dict.fromkeys(slowest + quickest))
