"""Getting a child's Python stack, even while it holds the GIL or is crashing."""

import contextlib
import faulthandler
import os
import re
import select
import signal

from supervisor.clocks.boottime import uptime
from supervisor.processes.child.invoke import END_OF_STACK, finish_stack
from supervisor.processes.protocol.messages import LONGEST_STACK

# A real-time signal, so that the work's own handlers for the usual ones are left alone.
STACK_SIGNAL = signal.SIGRTMIN + 7
# A child that holds the GIL gives faulthandler's part at once, and never the rest.
PATIENCE_AFTER_FIRST_PART = 0.02
_TITLES = ("Fatal", "Waiting greenlet", "Current thread")


class Stacks:
    """Made once in a keeper. Every child inherits the handlers and the pipe."""

    def __init__(self) -> None:
        self.fd, child_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._text = b""
        signal.signal(STACK_SIGNAL, lambda *_: finish_stack(child_end))
        faulthandler.register(STACK_SIGNAL, child_end, all_threads=True, chain=True)
        faulthandler.enable(child_end)

    def ask(self, child: int, patience: float) -> str:
        """`child` must be an unreaped child of this process."""
        deadline = uptime() + patience
        with contextlib.suppress(PermissionError):
            os.kill(child, STACK_SIGNAL)
            os.kill(child, signal.SIGCONT)
        while END_OF_STACK not in self._text and (left := deadline - uptime()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                self._read()
                deadline = min(deadline, uptime() + PATIENCE_AFTER_FIRST_PART)
        return self._decode()

    def take(self) -> str:
        """Whatever the last child left, which the next one must not be given."""
        self._read()
        text, self._text = self._decode(), b""
        return text

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._text += os.read(self.fd, 1 << 16)

    def _decode(self) -> str:
        if not self._text:
            return ""
        lines = self._text.replace(END_OF_STACK, b"").decode(errors="replace").splitlines()
        ours = os.path.dirname(os.path.dirname(__file__))
        plumbing = [f"{ours}/keeper/", f"{ours}/child/invoke.py"]
        kept = [line for line in lines if not any(name in line for name in plumbing)]
        parts = re.split(r"\n+(?=\S)", "\n".join(line for line in kept if not _is_boot(line)))
        return "\n".join(sorted(parts, key=_rank))[:LONGEST_STACK]


def _rank(part: str) -> int:
    """The task's own frames come before those of its helper threads."""
    return next((n for n, title in enumerate(_TITLES) if part.startswith(title)), len(_TITLES))


def _is_boot(line: str) -> bool:
    return line == '  File "<string>", line 1 in <module>'
