"""An asyncio event loop whose timers count a suspend.

The standard loop runs on CLOCK_MONOTONIC, which stands still while the machine sleeps, so a
ten-minute timeout would have all its time left after a night's suspend.
"""

import asyncio
import selectors
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from supervisor.clocks.boottime import LONGEST_WAIT, uptime

T = TypeVar("T")


class _ShortWaitSelector(selectors.EpollSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        return super().select(None if timeout is None else min(timeout, LONGEST_WAIT))


class BoottimeLoop(asyncio.SelectorEventLoop):
    """`sleep`, `timeout`, `wait` and `call_later` run at the pace of `uptime`."""

    def __init__(self) -> None:
        super().__init__(_ShortWaitSelector())
        # Until the first suspend, `time()` equals `time.monotonic()`, as some libraries assume.
        self._slept_before = uptime() - time.monotonic()

    def time(self) -> float:
        return uptime() - self._slept_before


def run(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, on a `BoottimeLoop`."""
    with asyncio.Runner(loop_factory=BoottimeLoop) as runner:
        return runner.run(main)
