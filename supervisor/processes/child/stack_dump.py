"""Makes a child write its Python stack on a signal or a crash, even while it holds the GIL."""

import contextlib
import faulthandler
import os
import signal
import sys

# A real-time signal, so that the task's own handlers for the usual ones are left alone.
STACK_SIGNAL = signal.SIGRTMIN + 7
END_OF_STACK = b"\0"
MOST_FRAMES = 50


def install(fd: int) -> None:
    """Called once in a keeper. Every child inherits the handlers, at no cost to its start."""
    signal.signal(STACK_SIGNAL, lambda *_: _dump_waiting_greenlet(fd))
    faulthandler.register(STACK_SIGNAL, fd, all_threads=True, chain=True)
    faulthandler.enable(fd)


def _dump_waiting_greenlet(fd: int) -> None:
    """Follow faulthandler's dump with the frames of the waiting greenlet, and the end mark.

    While Playwright's sync API waits, the thread is in its event loop, and the caller's own
    frames are in a greenlet that faulthandler does not see.
    """
    greenlet = sys.modules.get("greenlet")
    waiting = greenlet and greenlet.getcurrent().parent
    lines = ["Waiting greenlet (most recent call first):\n"] if waiting else []
    frame = waiting.gr_frame if waiting else None
    while frame is not None and len(lines) < MOST_FRAMES:
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n')
        frame = frame.f_back
    with contextlib.suppress(OSError):
        os.write(fd, os.fsencode("".join(lines)) + END_OF_STACK)
