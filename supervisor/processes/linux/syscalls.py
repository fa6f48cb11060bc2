"""Linux system calls that some or all builds of Python do not wrap."""

import ctypes
import os
import signal
import struct
import sys
import time
from collections.abc import Callable
from typing import NoReturn

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_TIMER_ABSTIME = 1
# The same on x86, Arm, RISC-V, PowerPC and s390.
_SYS_PIDFD_SEND_SIGNAL = 424
_SYS_PIDFD_OPEN = 434

_libc = ctypes.CDLL(None, use_errno=True)
_prctl = _libc.prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
# For the call that every child makes. Converting arguments and saving errno would copy pages.
_bare_libc = ctypes.PyDLL(None)
_bare_prctl = _bare_libc.prctl
_KILL_AT_PARENTS_DEATH = (_PR_SET_PDEATHSIG, *map(ctypes.c_ulong, (signal.SIGKILL, 0, 0, 0)))
# As `os._exit`, whose symbol each child would have the dynamic linker look up afresh.
exit_now: Callable[[int], NoReturn] = _bare_libc["_exit"]


def _syscall(*arguments: int) -> int:
    result: int = _libc.syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def pidfd_open(pid: int) -> int:
    """As `os.pidfd_open`, which a Python built on old kernel headers lacks (conda-forge's)."""
    return _syscall(_SYS_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(pidfd: int, number: int) -> None:
    """As `signal.pidfd_send_signal`, which those builds lack too."""
    _syscall(_SYS_PIDFD_SEND_SIGNAL, pidfd, number, 0, 0)


def start_clean() -> None:
    """Undo what a parent may have left us: blocked signals, SIGCHLD ignored, closed streams."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            stream = open(os.devnull, "r+")  # noqa: SIM115  # It takes the lowest free descriptor.
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def become_subreaper() -> None:
    """Have orphaned descendants become our children, instead of init's."""
    if _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def stop_being_subreaper() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def die_with_parent() -> None:
    """Get SIGKILL when the thread that forked us ends. A keeper has only that one thread."""
    _bare_prctl(*_KILL_AT_PARENTS_DEATH)


class SigcontTimer:
    """A kernel timer that sends us SIGCONT, and so ends a SIGSTOP. A fork does not inherit it."""

    def __init__(self) -> None:
        self._librt, self._timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
        # struct sigevent: a value, the signal, SIGEV_SIGNAL, and padding.
        event = struct.pack("Pii", 0, signal.SIGCONT, 0).ljust(64, b"\0")
        failed = self._librt.timer_create(time.CLOCK_BOOTTIME, event, ctypes.byref(self._timer))
        self._works = not failed  # The user may have no room for another pending signal.

    def set(self, instant: float) -> None:
        """Fire once at this instant on `uptime`'s clock, instead of the one set before."""
        if self._works:
            once = struct.pack("4l", 0, 0, *divmod(int(instant * 1e9), 10**9))
            self._librt.timer_settime(self._timer, _TIMER_ABSTIME, once, None)
