"""Messages over a pipe or a socket, on which no read and no write ever blocks."""

import os
import pickle
from collections import deque
from itertools import islice

from supervisor.processes.protocol.messages import LARGEST_RESULT

_HEADER = 8
_CHUNK = 1 << 16
# One call does a bounded amount of work, so that a flood cannot keep its caller from the clock.
_CHUNKS_A_CALL = 16
_LARGEST_FRAME = LARGEST_RESULT + (16 << 20)


class Garbled(Exception):
    """The other end wrote something that is not a message."""


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_HEADER, "big") + body


class Channel:
    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.at_end = False
        self.unsent = 0
        self._incoming = bytearray()
        self._outgoing: deque[memoryview] = deque()

    def receive(self) -> list[object]:
        """The messages that have arrived whole. Half a message waits for its other half."""
        for _ in range(_CHUNKS_A_CALL):
            try:
                chunk = os.read(self.fd, _CHUNK)
            except BlockingIOError:
                break
            except ConnectionError:
                chunk = b""
            self._incoming += chunk
            self.at_end = not chunk
            if len(chunk) < _CHUNK:
                break
        messages = []
        while len(self._incoming) >= _HEADER:
            end = _HEADER + int.from_bytes(self._incoming[:_HEADER], "big")
            if end > _LARGEST_FRAME:
                raise Garbled
            if len(self._incoming) < end:
                break
            try:
                with memoryview(self._incoming) as view, view[_HEADER:end] as body:
                    messages.append(pickle.loads(body))
            except Exception as error:
                raise Garbled from error
            del self._incoming[:end]
        return messages

    def queue(self, message: object) -> None:
        data = frame(message)
        self._outgoing.append(memoryview(data))
        self.unsent += len(data)

    def send(self, message: object) -> None:
        self.queue(message)
        self.flush()

    def flush(self) -> None:
        """Write what the other end has room for. What it can no longer read is dropped."""
        while self._outgoing:
            try:
                written = os.writev(self.fd, list(islice(self._outgoing, 64)))
            except BlockingIOError:
                return
            except ConnectionError:
                written = self.unsent
            self.unsent -= written
            while written:
                first = self._outgoing.popleft()
                if written < len(first):
                    self._outgoing.appendleft(first[written:])
                    break
                written -= len(first)

    def close(self) -> None:
        os.close(self.fd)
