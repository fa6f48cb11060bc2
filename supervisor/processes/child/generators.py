"""`step` as a decorator of a generator function, sync or async.

The clock runs only while the generator does. So its consumer's time is not held against it, and
one that is dropped halfway leaves no clock running. It is recorded as one step, at its end.
"""

from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from supervisor.clocks.boottime import uptime

NewBlock = Callable[..., AbstractContextManager[None]]


class _Stopwatch:
    def __init__(self, new_block: NewBlock) -> None:
        self._new_block = new_block
        self._spent = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """The step, for one stretch between two yields."""
        began = uptime()
        with self._new_block(quiet=True, spent=self._spent):
            yield
        self._spent += uptime() - began

    def record(self) -> None:
        with self._new_block(spent=self._spent):
            pass


def timed(function: Callable[..., Any], new_block: NewBlock) -> Callable[..., Any]:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner, stopwatch = function(*args, **kwargs), _Stopwatch(new_block)
        resume, given = inner.send, None
        while True:
            with stopwatch.running():
                try:
                    value = resume(given)
                except StopIteration as stop:
                    value = stop.value
                    break
            try:
                resume, given = inner.send, (yield value)
            except BaseException as error:
                resume, given = inner.throw, error
        stopwatch.record()
        return value

    return generator


def timed_async(function: Callable[..., Any], new_block: NewBlock) -> Callable[..., Any]:
    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, stopwatch = function(*args, **kwargs), _Stopwatch(new_block)
        resume, given = inner.asend, None
        while True:
            with stopwatch.running():
                try:
                    value = await resume(given)
                except StopAsyncIteration:
                    break
            try:
                resume, given = inner.asend, (yield value)
            except BaseException as error:
                resume, given = inner.athrow, error
        stopwatch.record()

    return generator
