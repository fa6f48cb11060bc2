"""A child's output, cut into lines and capped."""

from collections import deque

from supervisor.processes.child.reporting import LONGEST_LINE
from supervisor.processes.protocol.messages import Line

FIRST_LINES = 1000
LAST_LINES = 20


class Output:
    """Passes on an order's first lines at once, and its last ones at the end: errors come last."""

    def __init__(self) -> None:
        self.last = ""
        self._passed = 0
        self._dropped = 0
        self._tail: deque[Line] = deque(maxlen=LAST_LINES)
        self._partial = b""

    def add(self, line: Line) -> list[Line]:
        if self._passed < FIRST_LINES:
            self._passed += 1
            return [line]
        self._dropped += 1
        self._tail.append(line)
        return []

    def feed(self, chunk: bytes) -> list[Line]:
        *whole, rest = (self._partial + chunk).split(b"\n")
        self._partial = rest[:LONGEST_LINE]
        if self._passed >= FIRST_LINES:
            self._dropped += max(len(whole) - LAST_LINES, 0)
            whole = whole[-LAST_LINES:]
        lines = []
        for raw in whole:
            if text := raw[:LONGEST_LINE].decode(errors="replace").rstrip():
                self.last = text
                lines += self.add(Line("OUTPUT", text))
        return lines

    def finish(self) -> list[Line]:
        lines = self.feed(b"\n") if self._partial else []
        if (lost := self._dropped - len(self._tail)) > 0:
            lines.append(Line("WARNING", f"output capped: {lost} lines left out here"))
        return [*lines, *self._tail]
