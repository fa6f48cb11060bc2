"""What code in a child can tell its keeper: `step` and `log`."""

import _thread
import fcntl
import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from supervisor.clocks.boottime import uptime
from supervisor.processes.protocol.channel import frame
from supervisor.processes.protocol.messages import Line, StepBegan, StepEnded

LONGEST_NAME = 100
LONGEST_LINE = 2000
_HANDED_OVER = "STEPCLOCK_STEPS"
_ABOVE_SCRIPTS = 20  # Shell scripts use the descriptors below this as they please.

_pipe = -1
_child = -1
_lock = _thread.allocate_lock()
_step_ids = itertools.count(1)


def attach(pipe: int) -> None:
    global _pipe, _child
    _pipe, _child = pipe, os.getpid()


def in_child() -> bool:
    """Whether a keeper holds this process's clocks."""
    return os.getpid() == _child


def report(message: object) -> None:
    # A process that the task forked shares the pipe, and would interleave with the child.
    if in_child():
        data = memoryview(frame(message))
        with _lock:
            while data:
                data = data[os.write(_pipe, data) :]


def hand_over() -> dict[str, str]:
    """Keep the pipe open across an exec. Returns the variable by which `step` finds it again."""
    pipe = fcntl.fcntl(_pipe, fcntl.F_DUPFD, _ABOVE_SCRIPTS)
    return {_HANDED_OVER: f"{pipe}:{os.fstat(pipe).st_ino}"}


def _report_step(message: StepBegan | StepEnded) -> None:
    report(message)
    if _child < 0 and (handed := os.environ.get(_HANDED_OVER)):
        # Any process of a command may have the pipe. A write this short is never interleaved.
        with suppress(OSError, ValueError):
            pipe, inode = map(int, handed.split(":"))
            if (found := os.fstat(pipe)).st_ino == inode and stat.S_ISFIFO(found.st_mode):
                os.write(pipe, frame(message))


@contextmanager
def step(name: str, timeout: float | None = None) -> Iterator[None]:
    """Name a part of a child's work, and kill the child's tree if it takes over `timeout` seconds.

    Outside a child there is no keeper to hold the clock, and the block simply runs.
    """
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    number, ok = os.getpid() << 40 | next(_step_ids), False
    seconds = None if timeout is None else float(timeout)
    _report_step(StepBegan(number, str(name)[:LONGEST_NAME], uptime(), seconds))
    try:
        yield
        ok = True
    finally:
        _report_step(StepEnded(number, uptime(), ok))


def log(message: str, level: str = "INFO") -> None:
    """From a job's child, add a line to the supervisor's log."""
    report(Line(str(level).upper(), str(message)[:LONGEST_LINE]))
