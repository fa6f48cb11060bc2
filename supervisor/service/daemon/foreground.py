"""Lets a command be its own supervisor, when no other is running."""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Generic, TypeVar

from supervisor.config.file import Config
from supervisor.errors import HostError, StepclockError
from supervisor.runs.kinds import load_jobs
from supervisor.service.control.protocol import ControlRequest, LineReply, ProgressReply, Reply
from supervisor.service.daemon.daemon import Daemon
from supervisor.service.daemon.launch import run_daemon
from supervisor.service.daemon.stopping import until
from supervisor.service.state_dir import StateDirLock

T = TypeVar("T")
# A terminal that does not keep up loses log lines past this many.
BACKLOG = 10_000


def supervise_one_request(
    config: Config,
    lock: StateDirLock,
    request: ControlRequest,
    follow: Callable[[Iterator[Reply]], T],
) -> T:
    """Carry out `request`, and return what `follow` makes of its replies. Releases `lock`."""
    command = _ForegroundCommand(request, follow)
    with contextlib.closing(lock):
        run_daemon(config, load_jobs(config), lock, command=command.run)
    return command.result()


class _ForegroundCommand(Generic[T]):
    """A command that is its own supervisor. It prints from a thread, as a terminal may block."""

    def __init__(self, request: ControlRequest, follow: Callable[[Iterator[Reply]], T]) -> None:
        self._request = request
        self._follow = follow
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        self._result: Future[T] = Future()
        self._answering: asyncio.Task[None] | None = None

    async def run(self, daemon: Daemon) -> None:
        try:
            threading.Thread(target=self._print, name="client", daemon=True).start()
        except RuntimeError as error:
            raise HostError(f"the host has no room for a supervisor: {error}") from None
        # A task of its own: after Ctrl-C, it still reports the cancelled run.
        self._answering = asyncio.create_task(daemon.requests.answer(self._request, self))
        self._answering.add_done_callback(lambda _: self._replies.put(None))
        await until(self._result.done)
        await _wait_for_other_runs(daemon)

    def result(self) -> T:
        if self._answering is None:
            raise StepclockError("stopped while it was starting")
        if not self._answering.cancelled():
            self._answering.result()  # Raises what was no ordinary error.
        return self._result.result()

    def _print(self) -> None:
        try:
            self._result.set_result(self._follow(iter(self._replies.get, None)))
        except BaseException as error:
            self._result.set_exception(error)

    def send(self, reply: Reply) -> None:
        if self._replies.qsize() < BACKLOG or not isinstance(reply, LineReply | ProgressReply):
            self._replies.put(reply)

    async def interrupted(self) -> bool:
        return False  # Ctrl-C stops the whole supervisor, which cancels the run.


async def _wait_for_other_runs(daemon: Daemon) -> None:
    """Wait for the runs that other commands have started through this supervisor."""
    if jobs := ", ".join(daemon.runner.working_jobs()):
        with contextlib.suppress(OSError):
            os.write(2, f"staying up for another command's run of {jobs}\n".encode())
    await until(lambda: not (daemon.runner.working_jobs() or daemon.has_clients()))
