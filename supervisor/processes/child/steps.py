"""The public `step`, for plain code and for coroutines. The keeper holds each step's clock."""

import functools
import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import TracebackType
from typing import Any, TypeVar, cast

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import parse_duration
from supervisor.processes.child.reporting import in_child, report_step
from supervisor.processes.protocol.messages import StepBegan, StepEnded

F = TypeVar("F", bound=Callable[..., Any])

LONGEST_NAME = 100

_step_ids = itertools.count(1)
# The innermost open step. Each asyncio task has its own, so overlapping steps are told apart.
_enclosing = ContextVar("step", default=0)
# The asyncio task and the deadline of each open step that has both.
_task_clocks: dict[int, tuple[object, float]] = {}
# The latest exceptions that left a step, each with the innermost one.
_raised: deque[tuple[BaseException, str]] = deque(maxlen=16)


def step(name: str, timeout: float | str | None = None) -> "Step":
    """Name a part of a child's work, and kill the child's tree if it takes over `timeout`.

    Use it in `with` or `async with`, or as a decorator of a `def` or an `async def`. A generator's
    clock stops at each `yield`. `timeout` is in seconds, or a duration as in the configuration
    file, such as "5s" or "1m30s". Outside a child there is no keeper to hold the clock, and the
    block simply runs.
    """
    if isinstance(timeout, str):
        timeout = parse_duration(timeout)
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    return Step(str(name)[:LONGEST_NAME], None if timeout is None else float(timeout))


class Step:
    """What `step` returns. It serves one block, or every call of the functions it decorates."""

    def __init__(self, name: str, timeout: float | None) -> None:
        self._new_block = functools.partial(_timed_block, name, timeout)
        self._block = self._new_block()

    def __enter__(self) -> None:
        self._block.__enter__()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._block.__exit__(kind, error, traceback)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)

    def __call__(self, function: F) -> F:
        import inspect

        from supervisor.processes.child import generators

        new_block = self._new_block  # The wrappers must pickle, and `self` does not.

        async def timed_coroutine(*args: Any, **kwargs: Any) -> Any:
            with new_block():
                return await function(*args, **kwargs)

        def timed(*args: Any, **kwargs: Any) -> Any:
            with new_block():
                return function(*args, **kwargs)

        wrapper: Callable[..., Any] = timed
        if inspect.iscoroutinefunction(function):
            wrapper = timed_coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = generators.timed(function, new_block)
        elif inspect.isasyncgenfunction(function):
            wrapper = generators.timed_async(function, new_block)
        return cast(F, functools.wraps(function)(wrapper))


def import_step(module: str) -> AbstractContextManager[None]:
    """Names an import that stalls or fails. One that works is not among the task's own steps."""
    return _timed_block(f"import {module}"[:LONGEST_NAME], None, quiet=True)


@contextmanager
def _timed_block(
    name: str, timeout: float | None, *, quiet: bool = False, spent: float = 0.0
) -> Iterator[None]:
    """A `quiet` step is recorded only if it fails. `spent` seconds of its clock have gone."""
    number = os.getpid() << 40 | next(_step_ids)  # unique among the processes of a command
    began, ok = StepBegan(number, name, uptime() - spent, timeout, _enclosing.get(), quiet), False
    _enclosing.set(number)
    if timeout and (task := _asyncio_task()):
        _task_clocks[number] = task, began.at + timeout
    report_step(began)
    try:
        yield
        ok = True
    except GeneratorExit:  # Its consumer has had enough, which is no failure.
        ok = True
        raise
    except Exception as error:
        if in_child() and step_that_raised(error) is None:
            _raised.append((error, name))
        raise
    finally:
        report_step(StepEnded(number, uptime(), ok))
        _task_clocks.pop(number, None)
        _enclosing.set(began.parent)


def _asyncio_task() -> object:
    asyncio = sys.modules.get("asyncio")
    # `getattr`, as another thread may be halfway through importing it.
    loop = getattr(asyncio, "_get_running_loop", lambda: None)()
    return asyncio and loop and asyncio.current_task(loop)


def deadlines_by_task() -> dict[object, float]:
    """The earliest deadline of each asyncio task that is in a step with a clock."""
    return dict(sorted(_task_clocks.values(), key=lambda clock: -clock[1]))


def step_that_raised(error: BaseException) -> str | None:
    """The name of the innermost step that this exception has just left, if it left any."""
    return next((name for raised, name in list(_raised) if raised is error), None)
