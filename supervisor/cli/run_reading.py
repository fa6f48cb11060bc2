"""Reads a run's items for `show` and `run --json`, in memory that does not grow with the run."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.records import ItemRecord, ItemWithSteps
from supervisor.store.connect import connect
from supervisor.store.queries import history, run_items
from supervisor.store.queries.run_items import RunClock

PAGE = 500  # items in one transaction, and in a sample of one outcome
WAITING, RUNNING = "waiting", "running"


class Sample(NamedTuple):
    """Some or all of a run's items."""

    items: list[ItemWithSteps]
    left_out: Counter[str]  # by `state_of`


def state_of(item: ItemRecord) -> str:
    return item.outcome or (WAITING if item.start is None else RUNNING)


def read_sample(connection: sa.Connection, run: RunClock) -> Sample:
    """All the items of a small run, and of a large one the slowest of each outcome."""
    counts = Counter(history.count_items(connection, run.id, unfinished_as=WAITING))
    outcomes = [None if state == WAITING else state for state in counts]
    items = list(run_items.notable(connection, run, outcomes, PAGE).values())
    return Sample(items, counts - Counter(item.outcome or WAITING for item in items))


def all_items(config: Config, run: int) -> Iterator[ItemRecord]:
    """In order. Each page is a transaction of its own, so a slow reader holds none open."""
    after = -1
    while True:
        with connect(config) as connection:
            page = history.item_page(connection, run, after, PAGE)
        if not page:
            return
        yield from page.values()
        after = max(page)


def all_with_steps(config: Config, run: RunClock) -> Iterator[ItemWithSteps]:
    """Like `all_items`."""
    after = -1
    while True:
        with connect(config) as connection:
            positions = run_items.in_order(connection, run.id, after, PAGE)
            page = run_items.with_steps(connection, run, positions)
        if not positions:
            return
        yield from page.values()
        after = positions[-1]
