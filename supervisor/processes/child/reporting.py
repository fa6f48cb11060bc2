"""Sends messages from a child to its keeper. Also has the public `log`, and `at_warm_end`."""

import _thread
import fcntl
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from types import CoroutineType

from supervisor.processes.protocol.channel import frame
from supervisor.processes.protocol.messages import LONGEST_LINE, LogLine, StepBegan, StepEnded

_PIPE_VARIABLE = "STEPCLOCK_STEPS"
_ABOVE_SCRIPTS = 20  # Shell scripts use the descriptors below this as they please.

_pipe = -1
_child_pid = -1
_lock = _thread.allocate_lock()
_clean_up: Callable[[], object] = lambda: None  # noqa: E731
clean_up_timeout = 0.0  # 0 while this child has no clean-up
caught_host_error = False  # The task sets it, for its `TaskResult`.


def attach(pipe: int | None = None) -> None:
    """Make this process the child that reports, on `pipe` or else on the one that it inherited."""
    global _pipe, _child_pid
    _pipe, _child_pid = _pipe if pipe is None else pipe, os.getpid()


def detach() -> None:
    global _pipe, _child_pid
    _pipe = _child_pid = -1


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


def report_step(message: StepBegan | StepEnded) -> None:
    """Like `report`, and also from a Python program that a command has started."""
    report(message)
    if _child_pid < 0 and (named := os.environ.get(_PIPE_VARIABLE)):
        # Any process of a command may have the pipe. A write this short is never interleaved.
        with suppress(OSError, ValueError):
            pipe, inode = map(int, named.split(":"))
            if (found := os.fstat(pipe)).st_ino == inode and stat.S_ISFIFO(found.st_mode):
                os.write(pipe, frame(message))


def at_warm_end(callback: Callable[[], object], timeout: float) -> None:
    """Have a warm child call `callback`, on a clock of `timeout` seconds, when it is sent away.

    It may be a coroutine function, and it replaces any earlier one. It is not called after a task
    that timed out, crashed or raised, nor in a child whose task has a `reuse` of 1.
    """
    global _clean_up, clean_up_timeout
    _clean_up, clean_up_timeout = callback, float(timeout)


def clean_up() -> object:
    """The last task of a warm child that has called `at_warm_end`."""
    value = _clean_up()
    return value if isinstance(value, CoroutineType) else None


def log(message: str, level: str = "INFO") -> None:
    """From a job's child, add a line to the supervisor's log."""
    report(LogLine(str(level).upper(), str(message)[:LONGEST_LINE]))
