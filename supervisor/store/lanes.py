"""The queue of the database thread: work waits in lanes, which take turns."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Lanes(Generic[T]):
    """Entries in order within each lane, and round-robin between lanes.

    Each run has a lane, so a run with thousands of writes queued delays another by one of them.
    A lane can rest until a given time while the others go on. The caller holds a lock.
    """

    def __init__(self) -> None:
        self._lane_of: OrderedDict[T, Hashable] = OrderedDict()  # oldest first
        self._lanes: OrderedDict[Hashable, OrderedDict[T, None]] = OrderedDict()
        self._resting: dict[Hashable, float] = {}

    def __iter__(self) -> Iterator[T]:
        """Every entry, oldest first."""
        return iter(self._lane_of)

    def add(self, entry: T, lane: Hashable) -> None:
        self._lane_of[entry] = lane
        self._lanes.setdefault(lane, OrderedDict())[entry] = None

    def remove(self, entry: T) -> None:
        """Drop an entry, if it is still queued. Its lane goes to the back."""
        if entry in self._lane_of:
            lane = self._lane_of.pop(entry)
            del self._lanes[lane][entry]
            self._lanes.move_to_end(lane)
            if not self._lanes[lane]:
                del self._lanes[lane]
                self._resting.pop(lane, None)

    def rest(self, entry: T, until: float) -> None:
        """Leave the lane of `entry` out of batches until then."""
        if entry in self._lane_of:
            self._resting[self._lane_of[entry]] = until

    def any_resting(self) -> bool:
        return bool(self._resting)

    def next_batch(self, size: int, now: float) -> list[T]:
        """Up to `size` entries: the first of each lane, then the second, and so on."""
        self._resting = {lane: end for lane, end in self._resting.items() if end > now}
        ready = (entries for lane, entries in self._lanes.items() if lane not in self._resting)
        turns = [
            (turn, entry)
            for entries in islice(ready, size)
            for turn, entry in enumerate(islice(entries, size))
        ]
        return [entry for _, entry in sorted(turns, key=lambda pair: pair[0])[:size]]
