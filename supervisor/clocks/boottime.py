"""CLOCK_BOOTTIME, the clock of every deadline and duration. Setting the date does not move it."""

import time

# The timeout of `poll` and `epoll` does not count a suspend. So no wait for a deadline is longer
# than this, which is how late the deadline can be noticed after the machine wakes.
LONGEST_WAIT = 1.0


def uptime() -> float:
    """Like `time.monotonic`, but it goes on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
