"""The clock that neither a suspend nor a change of the wall clock can mislead."""

import time


def uptime() -> float:
    """Like `time.monotonic`, but it goes on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
