"""Reads a run's items for `show` and `run --json`, in memory that does not grow with the run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from supervisor.config.file import Config
from supervisor.records import ItemRecord, ItemWithSteps
from supervisor.store.connect import read_pages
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
    """A run's items, in order."""

    def read(connection: sa.Connection, after: int) -> tuple[Iterable[ItemRecord], int | None]:
        page = history.item_page(connection, run, after, PAGE)
        return page.values(), max(page, default=None)

    return chain.from_iterable(read_pages(config, read, after=-1))


def all_with_steps(config: Config, run: RunClock) -> Iterator[ItemWithSteps]:
    """A run's items with their steps, in order."""

    def read(connection: sa.Connection, after: int) -> tuple[Iterable[ItemWithSteps], int | None]:
        positions = run_items.in_order(connection, run.id, after, PAGE)
        page = run_items.with_steps(connection, run, positions)
        return page.values(), max(positions, default=None)

    return chain.from_iterable(read_pages(config, read, after=-1))
