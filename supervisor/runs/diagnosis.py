"""Reads a run's items for people: which errors are the same, and which frames of a stack matter."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol, TypeVar

from supervisor.records import ItemWithSteps

_LIBRARY_FOLDER = re.compile(r'(?<=File ")[^"]*/(?:site-packages|python3\.\d+)/')
# The frames through which a `python` job calls its function, in faulthandler's format.
_CALLER_OF_FUNCTION = re.compile(r'\n  File ".*/supervisor/functions/child/.*", line \d+ in .*')


class Ending(Protocol):
    @property
    def outcome(self) -> str | None: ...
    @property
    def step(self) -> str | None: ...
    @property
    def detail(self) -> str | None: ...


E = TypeVar("E", bound=Ending)


def group_equal_errors(items: Iterable[E]) -> list[list[E]]:
    """Items with the same outcome, step and message, in the order of each group's first."""
    groups = defaultdict(list)
    for item in items:
        groups[item.outcome, item.step, item.detail].append(item)
    return list(groups.values())


def item_end(item: ItemWithSteps) -> float:
    """Seconds into the run at which the item, or its last step, ended."""
    ends = (step.start + step.seconds for step in item.steps)
    return float(max([(item.start or 0) + item.seconds, *ends]))


def own_frames(stack: str) -> str:
    """A stack without those of the task's helper threads, and with libraries' paths cut short."""
    others = "Current thread 0x" if stack.startswith("Waiting greenlet") else "Thread 0x"
    stack = _CALLER_OF_FUNCTION.sub("", stack.partition(f"\n{others}")[0])
    return _LIBRARY_FOLDER.sub("", stack)
