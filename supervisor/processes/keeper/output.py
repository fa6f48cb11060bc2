"""Cuts a child's output into lines, and caps how many reach the log."""

from collections import deque
from collections.abc import Callable

from supervisor.processes.protocol.messages import LONGEST_LINE, LogLine

FIRST_LINES = 1000
LAST_LINES = 20


class OutputRelay:
    """Sends a task's first lines at once, and its last ones at the end, since errors come last."""

    def __init__(self, send: Callable[[LogLine], None]) -> None:
        self._send = send
        self._sent = 0
        self._held_back = 0
        self._tail: deque[LogLine] = deque(maxlen=LAST_LINES)
        self._partial = b""

    def add(self, line: LogLine) -> None:
        if self._sent < FIRST_LINES:
            self._sent += 1
            self._send(line)
        else:
            self._held_back += 1
            self._tail.append(line)

    def feed(self, chunk: bytes) -> None:
        """Take bytes from the child's standard output or error."""
        *whole, rest = (self._partial + chunk).split(b"\n")
        self._partial = rest[:LONGEST_LINE]
        if self._sent >= FIRST_LINES:  # Decode only those that could end up in the tail.
            self._held_back += max(len(whole) - LAST_LINES, 0)
            whole = whole[-LAST_LINES:]
        for raw in whole:
            if text := raw[:LONGEST_LINE].decode(errors="replace").rstrip():
                self.add(LogLine("OUTPUT", text))

    def finish(self) -> None:
        """Send the lines that were held back for the end."""
        if self._partial:
            self.feed(b"\n")
        if (lost := self._held_back - len(self._tail)) > 0:
            self._send(LogLine("WARNING", f"output capped: {lost} lines left out here"))
        for line in self._tail:
            self._send(line)
