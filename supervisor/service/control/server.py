"""The control socket: one request as a line of JSON, answered by lines of JSON.

The answers are `accepted`, any number of `line` and `progress`, and then `result` or `error`.
Anything more that a client sends cancels its run.
"""

import asyncio
import contextlib
import json
import os
import socket
import struct
import time
from collections.abc import Awaitable
from functools import partial
from typing import Any

import msgspec

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import roughly
from supervisor.errors import ConfigError, DatabaseError, InputError, StepclockError
from supervisor.outcomes import RunStatus
from supervisor.runs.run import UnknownItem
from supervisor.service import state_dir
from supervisor.service.control.client import (
    ANSWER_LIMIT,
    LARGEST_REQUEST,
    Request,
    fingerprint,
    socket_in,
)
from supervisor.service.daemon.supervisor import Live, Supervisor
from supervisor.store.queries import history, job_state
from supervisor.text import suggest

MOST_CLIENTS = 64
PROGRESS_EVERY = 0.25
# A client that does not read loses lines past this, and its result after the time below.
BACKLOG = 1 << 20
READ_RESULT_WITHIN = 30.0


class Control:
    def __init__(self, supervisor: Supervisor) -> None:
        self.clients: set[asyncio.Task[Any] | None] = set()
        self._supervisor = supervisor
        self._server: asyncio.Server | None = None

    async def open(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        with socket_in(self._supervisor.claim.folder) as path:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            listener.bind(path)
            os.chmod(path, 0o600)
        self._server = await asyncio.start_unix_server(
            self._serve, sock=listener, limit=LARGEST_REQUEST
        )

    def close(self) -> None:
        if self._server:
            self._server.close()
            (self._supervisor.claim.folder / state_dir.SOCKET).unlink(missing_ok=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.clients.add(asyncio.current_task())
        try:
            peer = writer.get_extra_info("socket").getsockopt(
                socket.SOL_SOCKET, socket.SO_PEERCRED, 12
            )
            if (
                struct.unpack("3i", peer)[1] in (0, os.geteuid())
                and len(self.clients) <= MOST_CLIENTS
            ):
                await _Conversation(self._supervisor, reader, writer).hold()
        except (OSError, asyncio.CancelledError):
            pass  # The client has gone or is too slow, or we are leaving.
        finally:
            writer.transport.abort()
            self.clients.discard(asyncio.current_task())


class _Conversation:
    def __init__(
        self, supervisor: Supervisor, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._supervisor, self._reader, self._writer = supervisor, reader, writer

    async def hold(self) -> None:
        try:
            request = await self._read_request()
            # Its client has given up on us, and has told its user that nothing was done.
            if self._supervisor.stopping or time.monotonic() > request.expires:
                return
            self._send("accepted", None)
            answer = {"run": self._run, "cancel": self._cancel}.get(request.command, self._pause)
            self._send("result", await answer(request))
        except StepclockError as error:
            usage = isinstance(error, ConfigError | InputError)
            self._send("error", [self._supervisor.secrets.hide(str(error)), usage])
        self._writer.transport.set_write_buffer_limits(0)
        await asyncio.wait_for(self._writer.drain(), READ_RESULT_WITHIN)

    async def _read_request(self) -> Request:
        try:
            line = await asyncio.wait_for(self._reader.readline(), ANSWER_LIMIT)
            return msgspec.json.decode(line, type=Request)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not a request: {error}") from None

    def _send(self, event: str, value: object) -> None:
        transport = self._writer.transport
        spare = event in ("line", "progress") and transport.get_write_buffer_size() > BACKLOG
        if not spare and not transport.is_closing():
            self._writer.write(json.dumps([event, value]).encode() + b"\n")

    async def _keeping_in_touch(self, work: Awaitable[Any]) -> Any:
        task = asyncio.ensure_future(work)
        while not (await asyncio.wait([task], timeout=1))[0]:
            self._send("progress", None)
        return task.result()

    async def _ask_database(self, work: Any, step: str) -> Any:
        limit = self._supervisor.config.db_clock
        return await self._keeping_in_touch(self._supervisor.watch.change(work, step, limit))

    def _require_job(self, name: str) -> None:
        supervisor = self._supervisor
        if name not in supervisor.jobs:
            raise InputError(
                f'the running supervisor has no job "{name}" ({suggest(name, supervisor.jobs)}); '
                f"if {supervisor.config.path} has changed, reload it with SIGHUP"
            )

    async def _run(self, request: Request) -> Any:
        supervisor = self._supervisor
        self._require_job(request.job)
        if request.table != fingerprint(supervisor.config, request.job):
            stale = "the supervisor is using the job as it loaded it; SIGHUP makes it read the file"
            self._send("line", ["WARNING", stale])
        live = supervisor.start(request.job, request.options, None)
        live.execution.listeners.append(partial(self._pass_on, request.verbosity))
        listening = asyncio.create_task(self._listen_for_cancel(live))
        try:
            await self._follow(live)
        finally:
            listening.cancel()
        summary = live.finished.result()
        misspelt = isinstance(live.execution.error, UnknownItem)
        if request.whole:
            whole = partial(history.whole_run, run=summary["id"], with_steps=False)
            summary = await self._ask_database(whole, "read-run")
        return [summary, misspelt]

    def _pass_on(self, verbosity: int, level: str, text: str) -> None:
        needs = 0 if level in ("WARNING", "ERROR") else 2 if "step=" in text else 1
        if verbosity >= needs:
            self._send("line", [level, text])

    async def _listen_for_cancel(self, live: Live) -> None:
        # A client that merely goes away leaves its run to the supervisor.
        with contextlib.suppress(OSError):
            if await self._reader.read(1):
                live.execution.cancel("interrupted at the command line")

    async def _follow(self, live: Live) -> None:
        config, execution = self._supervisor.config, live.execution
        while not (await asyncio.wait([live.finished], timeout=PROGRESS_EVERY))[0]:
            self._send("progress", execution.progress(uptime()))
            writer = self._supervisor.watch.writer
            away = uptime() - writer.flowed_at()
            patience = config.hold if execution.run else config.db_clock
            if writer.trouble and not execution.working and away > patience:
                execution.cancel("the database was away")
                raise DatabaseError(
                    f"the database has kept a write waiting for {roughly(away)}: {writer.trouble}"
                )

    async def _cancel(self, request: Request) -> Any:
        reason = f"cancelled by {request.by}"
        for live in self._supervisor.live.values():
            if live.execution.run and live.execution.run.id == request.run:
                live.execution.cancel(reason)
                await self._follow(live)
                return live.finished.result()

        def pass_to_owner(connection: Any) -> Any:
            summary = history.summary(connection, request.run)
            if summary["status"] != RunStatus.RUNNING:
                raise StepclockError(f"run {request.run} has ended already: {summary['status']}")
            if not self._supervisor.config.shared:
                raise StepclockError(
                    f"run {request.run} belongs to pid {summary['pid']}, of another state_dir"
                )
            job_state.ask_to_cancel(connection, request.run, reason)
            return summary

        return await self._ask_database(pass_to_owner, "cancel")

    async def _pause(self, request: Request) -> None:
        self._require_job(request.job)
        work = partial(job_state.set_paused, job=request.job, paused=request.command == "pause")
        await self._ask_database(work, request.command)
        self._supervisor.log._bind(job=request.job).info("{}d by {}", request.command, request.by)
        self._supervisor.on_change()
