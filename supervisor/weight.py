"""The unit that the caps are counted in."""

from typing import NamedTuple


class Weight(NamedTuple):
    """An amount of each thing that is capped: a task's share, a total, or the caps themselves."""

    children: int = 0
    browsers: int = 0
    processes: int = 0
    threads: int = 0
