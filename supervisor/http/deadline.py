"""A deadline for a whole request.

A socket's timeout bounds each read, so a server that drips bytes would outlast it. Here each read
gets only the time that is left. A name lookup cannot be bounded this way; a step's clock does that.
"""

import io
import math
import socket
import time
from typing import Any


class SocketClock:
    """Gives each socket operation its timeout: `timeout`, or less as the deadline nears."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._ends_at = math.inf

    def start(self, deadline: float | None) -> None:
        """Begin a request that may take `deadline` seconds in all."""
        self._ends_at = math.inf if deadline is None else time.monotonic() + deadline

    @property
    def has_deadline(self) -> bool:
        return self._ends_at < math.inf

    def next_timeout(self) -> float:
        """The timeout for the next socket operation. Raises TimeoutError past the deadline."""
        left = self._ends_at - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        return min(left, self._timeout)


class ClockedReader(io.RawIOBase):
    """A socket's input stream, which sets the socket's timeout anew before each read."""

    def __init__(self, sock: socket.socket, clock: SocketClock) -> None:
        self._sock = sock
        self._stream = sock.makefile("rb", buffering=0)
        self._clock = clock

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._sock.settimeout(self._clock.next_timeout())
        return self._stream.readinto(buffer)

    def close(self) -> None:
        super().close()
        self._stream.close()
