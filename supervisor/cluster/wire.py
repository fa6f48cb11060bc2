"""One link's connection: ordered messages, sent without waiting, and heartbeats that pass them.

Dask buffers all that it is given, so a large result on a slow network would hold up the heartbeat
past the lease. Messages therefore go in pieces, and only so many bytes may be on their way.
"""

import asyncio
import contextlib
import pickle
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

T = TypeVar("T")
PIECE = 128 << 10
WINDOW = 4 * PIECE


class Comm(Protocol):
    """What is used of a Dask connection. A closed one raises OSError."""

    async def read(self) -> Any: ...
    async def write(self, msg: Any) -> int: ...
    async def close(self) -> None: ...
    def abort(self) -> None: ...


class _Frame(NamedTuple):
    beats: list[object]
    confirmed: int  # the bytes of pieces that have arrived since the last frame
    piece: bytes  # of a pickled list of messages
    is_last: bool


class Wire:
    """Messages of one turn of the event loop go in one write. Callers bound their own waits."""

    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self._outbox: list[object] = []
        self._beats: list[object] = []
        self._unsent, self._arrived = memoryview(b""), bytearray()
        self._on_their_way = self._to_confirm = 0
        self._sender: asyncio.Task[None] | None = None

    async def send_hello(self, hello: msgspec.Struct) -> None:
        await self._comm.write(msgspec.json.encode(hello))

    async def receive_hello(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(await self._comm.read(), type=kind)
        except (TypeError, msgspec.DecodeError):
            raise ConnectionError("the other end is not stepclock") from None

    def send(self, message: object) -> None:
        self._outbox.append(message)
        self._start_sending()

    def send_beat(self, message: object) -> None:
        """Send a small message ahead of those that wait."""
        self._beats.append(message)
        self._start_sending()

    async def receive(self) -> list[object]:
        """The messages that the next frame completes, which may be none."""
        frame = _Frame(*pickle.loads(await self._comm.read()))
        self._on_their_way -= frame.confirmed
        self._to_confirm += len(frame.piece)
        self._arrived += frame.piece
        self._start_sending()
        if not frame.is_last:
            return frame.beats
        whole, self._arrived = self._arrived, bytearray()
        return [*frame.beats, *pickle.loads(whole)]

    async def close(self, limit: float) -> None:
        """Close, after what has been sent so far is written. Somebody must go on receiving."""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(limit):
                while self._outbox or self._unsent or (self._sender and not self._sender.done()):
                    await asyncio.sleep(0.01)
                await self._comm.close()
        self.abort()

    def abort(self) -> None:
        self._comm.abort()

    def _may_send_piece(self) -> bool:
        return bool(self._outbox or self._unsent) and self._on_their_way < WINDOW

    def _has_frame(self) -> bool:
        return bool(self._beats) or self._to_confirm >= PIECE or self._may_send_piece()

    def _start_sending(self) -> None:
        if self._has_frame() and (self._sender is None or self._sender.done()):
            self._sender = asyncio.create_task(self._send_all())

    async def _send_all(self) -> None:
        while self._has_frame():
            with contextlib.suppress(OSError):  # The reader finds the connection closed.
                await self._comm.write(pickle.dumps(tuple(self._next_frame())))

    def _next_frame(self) -> _Frame:
        piece = self._next_piece() if self._may_send_piece() else b""
        frame = _Frame(self._beats, self._to_confirm, piece, bool(piece) and not self._unsent)
        self._beats, self._to_confirm = [], 0
        self._on_their_way += len(piece)
        return frame

    def _next_piece(self) -> bytes:
        if not self._unsent:
            self._unsent = memoryview(pickle.dumps(self._outbox, pickle.HIGHEST_PROTOCOL))
            self._outbox = []
        # An empty view would still hold on to the bytes.
        piece, self._unsent = bytes(self._unsent[:PIECE]), self._unsent[PIECE:] or memoryview(b"")
        return piece
