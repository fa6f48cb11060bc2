"""Reads the Python stack that a stalled or crashed child dumps, to name the stall (G6)."""

import contextlib
import os
import re
import select
import signal

from supervisor.clocks.boottime import uptime
from supervisor.processes.child import stack_dump
from supervisor.processes.child.stack_dump import END_OF_STACK, STACK_SIGNAL
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.linux.identity import send_signals, stat
from supervisor.processes.protocol.messages import LONGEST_STACK

# A child that holds the GIL gives faulthandler's part at once, and never the rest. One that is
# in an event loop is waited for longer, since the rest is what names its stall.
WAIT_FOR_THE_REST = 0.02
# The sections of a dump that hold the task's own frames. They go before those of helper threads.
_FIRST_SECTIONS = ("Fatal", "Waiting greenlet", "Waiting task", "Current thread")
_PROCESSES = os.path.dirname(os.path.dirname(__file__))
_OUR_FRAMES = (
    f'File "{_PROCESSES}/keeper/',
    f'File "{_PROCESSES}/child/main.py"',
    f'File "{_PROCESSES}/child/invoke.py"',
    f'File "{_PROCESSES}/child/template.py"',
    f'File "{_PROCESSES}/child/stack_dump.py"',
)
_BOOT_FRAME = '  File "<string>", line 1 in <module>'


class StackReader:
    """Owns the pipe that all the children of one keeper dump their stacks into."""

    def __init__(self) -> None:
        self.fd, child_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._dump = b""
        stack_dump.install(child_end)

    def request(self, child: ChildHandle, *, within: float) -> str:
        """Signal the process that makes the call, and wait for its stack."""
        process = stat(child.fork or child.pid)
        # The child is unreaped, so its pid is safe. A fork's is, while the child is its parent.
        if process and child.pid in (process.identity.pid, process.parent):
            send_signals(process.identity, STACK_SIGNAL, signal.SIGCONT)
        deadline = limit = uptime() + within
        while END_OF_STACK not in self._dump and (left := deadline - uptime()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                self._read()
                in_loop = b"/asyncio/" in self._dump
                deadline = limit if in_loop else min(deadline, uptime() + WAIT_FOR_THE_REST)
        return _format(self._dump)

    def take(self) -> str:
        """Return whatever the last task dumped, and clear it for the next."""
        if select.select([self.fd], [], [], 0)[0]:  # An empty read would raise, and copy pages.
            self._read()
        dump, self._dump = self._dump, b""
        return _format(dump) if dump else ""

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._dump += os.read(self.fd, 1 << 16)


def _format(dump: bytes) -> str:
    """Drop the keeper's frames, and put the task's own section first."""
    lines = dump.replace(END_OF_STACK, b"").decode(errors="replace").splitlines()
    kept = [line for line in lines if not _is_our_frame(line)]
    sections = re.split(r"\n+(?=\S)", "\n".join(kept))
    return "\n".join(sorted(sections, key=_rank))[:LONGEST_STACK]


def _is_our_frame(line: str) -> bool:
    return line == _BOOT_FRAME or line.lstrip().startswith(_OUR_FRAMES)


def _rank(section: str) -> int:
    ranks = (rank for rank, title in enumerate(_FIRST_SECTIONS) if section.startswith(title))
    return next(ranks, len(_FIRST_SECTIONS))
