"""The supervisor's end of the control socket."""

import asyncio
import contextlib
import os
import socket
import struct
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol

from supervisor.clocks.limits import ANSWER_LIMIT
from supervisor.records import from_json, to_json
from supervisor.service import state_dir
from supervisor.service.control.protocol import (
    LARGEST_REQUEST,
    ControlRequest,
    ErrorReply,
    LineReply,
    ProgressReply,
    Reply,
    socket_path,
)

# Well above the clients that may follow runs, so that there is always room for `cancel`.
MOST_CONNECTIONS = 256
# A client that does not read loses log lines past this many bytes, and its result after a time.
BACKLOG = 1 << 20
READ_RESULT_WITHIN = 30.0


class Requester(Protocol):
    """Whoever sent a request, as its handler sees it."""

    def send(self, reply: Reply) -> None:
        """Send a reply without blocking. Lines and progress may be dropped."""

    async def interrupted(self) -> bool:
        """Wait until it asks to cancel its run (True), or has gone away (False)."""


class ControlServer:
    """Listens on the socket in `folder`, for root and our own user, and passes requests on."""

    def __init__(
        self, folder: Path, answer: Callable[[ControlRequest, Requester], Awaitable[None]]
    ) -> None:
        self.connections = 0
        self._folder = folder
        self._path = folder / state_dir.SOCKET
        self._answer = answer
        self._server: asyncio.Server | None = None
        self._bound: os.stat_result | None = None

    async def listen(self) -> None:
        """Bind the socket, in place of any that is there. Open connections go on."""
        if self._server:
            self._server.close()
        with contextlib.ExitStack() as on_error, socket_path(self._folder) as path:
            listener = on_error.enter_context(socket.socket(socket.AF_UNIX))
            self._path.unlink(missing_ok=True)
            listener.bind(path)
            os.chmod(path, 0o600)
            self._bound = os.stat(path)
            on_error.pop_all()
        self._server = await asyncio.start_unix_server(
            self._serve, sock=listener, limit=LARGEST_REQUEST, backlog=MOST_CONNECTIONS
        )

    def is_reachable(self) -> bool:
        """Whether the socket's file is still the one that we bound."""
        try:
            return self._bound is not None and os.path.samestat(self._bound, self._path.stat())
        except FileNotFoundError:
            return False

    def close(self) -> None:
        if self.is_reachable():
            self._path.unlink()
        if self._server:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        try:
            if _peer_uid(writer) in (0, os.geteuid()):
                await self._answer_one(reader, _SocketRequester(reader, writer))
                writer.transport.set_write_buffer_limits(0)
                await asyncio.wait_for(writer.drain(), READ_RESULT_WITHIN)
        except (OSError, asyncio.CancelledError):
            pass  # The client has gone or is too slow, or we are leaving.
        finally:
            writer.transport.abort()
            self.connections -= 1

    async def _answer_one(self, reader: asyncio.StreamReader, requester: Requester) -> None:
        over_limit = self.connections > MOST_CONNECTIONS
        try:
            line = await asyncio.wait_for(reader.readline(), 0.1 if over_limit else ANSWER_LIMIT)
            request = from_json(line, ControlRequest)
        except (ValueError, RecursionError) as error:
            requester.send(ErrorReply((f"not a request: {error}", True)))
            return
        if over_limit and request.command == "run":
            limit = f"the supervisor takes {MOST_CONNECTIONS} connections at once; try again"
            requester.send(ErrorReply((limit, False)))
        # After that, the client has told its user that nothing was done.
        elif time.monotonic() <= request.expires:
            await self._answer(request, requester)


def _peer_uid(writer: asyncio.StreamWriter) -> int:
    peer = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    uid: int = struct.unpack("3i", peer)[1]
    return uid


class _SocketRequester:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def send(self, reply: Reply) -> None:
        transport = self._writer.transport
        may_drop = isinstance(reply, LineReply | ProgressReply)
        if not (
            transport.is_closing() or (may_drop and transport.get_write_buffer_size() > BACKLOG)
        ):
            self._writer.write(to_json(reply).encode() + b"\n")

    async def interrupted(self) -> bool:
        try:
            return bool(await self._reader.read(1))
        except OSError:
            return False
