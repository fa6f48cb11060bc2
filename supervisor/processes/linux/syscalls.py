"""The Linux calls that Python does not wrap."""

import ctypes
import os
import signal
import struct
import sys
import time

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_TIMER_ABSTIME = 1
_prctl = ctypes.CDLL(None, use_errno=True).prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def start_clean() -> None:
    """Undo what a parent may have left us: blocked signals, no reaping, closed streams."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            stream = open(os.devnull, "r+")  # noqa: SIM115  # It takes the lowest free descriptor.
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def become_subreaper() -> None:
    if _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def die_with_parent() -> None:
    """This follows the forking thread, which is safe because keepers have only one."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


class Thaw:
    """A timer by which the kernel sends us SIGCONT. A fork does not inherit it."""

    def __init__(self) -> None:
        self._library, self._timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
        # struct sigevent: a value, the signal, SIGEV_SIGNAL, and padding.
        event = struct.pack("Pii", 0, signal.SIGCONT, 0).ljust(64, b"\0")
        failed = self._library.timer_create(time.CLOCK_BOOTTIME, event, ctypes.byref(self._timer))
        self._works = not failed  # The user may have no room for another pending signal.

    def at(self, instant: float) -> None:
        """On `uptime`'s clock. It replaces the instant set before."""
        if self._works:
            once = struct.pack("4l", 0, 0, *divmod(int(instant * 1e9), 10**9))
            self._library.timer_settime(self._timer, _TIMER_ABSTIME, once, None)
