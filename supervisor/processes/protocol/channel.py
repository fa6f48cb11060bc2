"""Sends pickled messages over a pipe or a socket, each after its length."""

import os
import pickle
import select
from collections import deque
from itertools import islice
from typing import Any

from supervisor.clocks.limits import START_LIMIT
from supervisor.processes.protocol.messages import LARGEST_RESULT, flatten, restore

_HEADER = 8
_CHUNK = 1 << 16
# One call does a bounded amount of work, so that a flood cannot keep its caller from the clock.
_CHUNKS_A_CALL = 16
_LARGEST_FRAME = LARGEST_RESULT + (16 << 20)


class GarbledMessage(Exception):
    """The other end wrote something that is not a message."""


def frame(message: object) -> bytes:
    body = pickle.dumps(flatten(message), pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_HEADER, "big") + body


def read_blocking(fd: int) -> Any:
    """Wait for one message. Only a warm child may, as its keeper bounds the wait."""
    size = int.from_bytes(_read_exactly(fd, _HEADER), "big")
    return restore(pickle.loads(_read_exactly(fd, size)))


def _read_exactly(fd: int, size: int) -> bytes:
    """A buffered file would do, but making one costs a template page copies at every call."""
    chunks = []
    while size:
        if not (chunk := os.read(fd, min(size, _CHUNK))):
            raise EOFError
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


class Channel:
    """One end of a pipe or socket, on which no read and no write ever blocks.

    A peer that is frozen, or was killed halfway through a message, cannot hold us up. `unsent`
    counts the bytes that wait for `flush`, and `at_end` is set once the peer has closed its end.
    """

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
                raise GarbledMessage
            if len(self._incoming) < end:
                break
            try:
                with memoryview(self._incoming) as view, view[_HEADER:end] as body:
                    messages.append(restore(pickle.loads(body)))
            except Exception as error:
                raise GarbledMessage from error
            del self._incoming[:end]
        return messages

    def receive_hello(self) -> tuple[object, list[object]]:
        """Wait for a new process's first message. Returns it, or None, and any that came after."""
        poll, messages = select.poll(), list[object]()
        poll.register(self.fd, select.POLLIN)
        while not messages and not self.at_end and poll.poll(START_LIMIT * 1000):
            messages = self.receive()
        return (messages[0], messages[1:]) if messages else (None, [])

    def poll_events(self) -> int:
        return select.POLLIN | select.POLLOUT if self.unsent else select.POLLIN

    def queue(self, message: object) -> None:
        """Keep a message for the next `flush`."""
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
