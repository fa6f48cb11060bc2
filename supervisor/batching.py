"""Splits a stream into lists of a bounded length."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of up to `size` values. Python 3.11 has no `itertools.batched`."""
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch
