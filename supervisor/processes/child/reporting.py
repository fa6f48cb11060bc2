"""The public `step` and `log`, which report from a child to its keeper."""

import _thread
import fcntl
import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import parse_duration
from supervisor.processes.protocol.channel import frame
from supervisor.processes.protocol.messages import LONGEST_LINE, LogLine, StepBegan, StepEnded

LONGEST_NAME = 100
_PIPE_VARIABLE = "STEPCLOCK_STEPS"
_ABOVE_SCRIPTS = 20  # Shell scripts use the descriptors below this as they please.

_pipe = -1
_child_pid = -1
_lock = _thread.allocate_lock()
_step_ids = itertools.count(1)


def attach(pipe: int) -> None:
    """Make this process a child that reports on `pipe`."""
    global _pipe, _child_pid
    _pipe, _child_pid = pipe, os.getpid()


def in_child() -> bool:
    """Whether a keeper holds this process's clocks."""
    return os.getpid() == _child_pid


def report(message: object) -> None:
    """Send a message to the keeper. The task's own forks stay silent, or they would interleave."""
    if in_child():
        data = memoryview(frame(message))
        with _lock:
            while data:
                data = data[os.write(_pipe, data) :]


def keep_pipe_across_exec() -> dict[str, str]:
    """Keep the pipe open across an exec. Returns the variable by which `step` finds it again."""
    pipe = fcntl.fcntl(_pipe, fcntl.F_DUPFD, _ABOVE_SCRIPTS)
    return {_PIPE_VARIABLE: f"{pipe}:{os.fstat(pipe).st_ino}"}


def _report_step(message: StepBegan | StepEnded) -> None:
    report(message)
    if _child_pid < 0 and (named := os.environ.get(_PIPE_VARIABLE)):
        # Any process of a command may have the pipe. A write this short is never interleaved.
        with suppress(OSError, ValueError):
            pipe, inode = map(int, named.split(":"))
            if (found := os.fstat(pipe)).st_ino == inode and stat.S_ISFIFO(found.st_mode):
                os.write(pipe, frame(message))


@contextmanager
def step(name: str, timeout: float | str | None = None) -> Iterator[None]:
    """Name a part of a child's work, and kill the child's tree if it takes over `timeout`.

    `timeout` is in seconds, or a duration as in the configuration file, such as "5s" or "1m30s".
    Outside a child there is no keeper to hold the clock, and the block simply runs.
    """
    if isinstance(timeout, str):
        timeout = parse_duration(timeout)
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    number = os.getpid() << 40 | next(_step_ids)  # unique among the processes of a command
    ok = False
    seconds = None if timeout is None else float(timeout)
    _report_step(StepBegan(number, str(name)[:LONGEST_NAME], uptime(), seconds))
    try:
        yield
        ok = True
    finally:
        _report_step(StepEnded(number, uptime(), ok))


def log(message: str, level: str = "INFO") -> None:
    """From a job's child, add a line to the supervisor's log."""
    report(LogLine(str(level).upper(), str(message)[:LONGEST_LINE]))
