"""The private supervisor process behind an Executor: a `Pool`, driven over a socket.

It is a process of its own so that the host program never becomes a subreaper.
"""

import asyncio
import contextlib
import os

from supervisor.clocks import event_loop
from supervisor.processes.linux.syscalls import pidfd_open, start_clean
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.async_channel import AsyncChannel
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import (
    ExecutorCall,
    ExecutorHello,
    ExecutorKill,
    ExecutorReply,
    TaskResult,
)
from supervisor.processes.versions import import_guard
from supervisor.processes.versions.installed import version_with

KEEP_IDLE = 60.0


class _LastResult(TaskObserver):
    """Keeps the result of a call that is killed, for its stack."""

    result = TaskResult("stopped", started=False)

    def ended(self, result: TaskResult) -> None:
        self.result = result


async def _serve(channel: Channel, hello: ExecutorHello, early_messages: list[object]) -> None:
    loop = asyncio.get_running_loop()
    version = version_with(hello.checksums)
    pool = Pool(hello.limits, token=hello.token, version=version, keep_idle=KEEP_IDLE)
    if not import_guard.loaded_modules_match():
        return  # The host program finds the upgrade, and fails its calls with that.
    finished = asyncio.Event()
    calls: dict[int, asyncio.Task[TaskResult]] = {}

    def start(call: ExecutorCall) -> None:
        def answer(task: asyncio.Task[TaskResult]) -> None:
            del calls[call.number]
            host.send(
                ExecutorReply(call.number, last.result if task.cancelled() else task.result())
            )

        last = _LastResult()
        calls[call.number] = loop.create_task(pool.call(call.request, None, last))
        calls[call.number].add_done_callback(answer)

    def handle(message: object) -> None:
        if isinstance(message, ExecutorCall):
            start(message)
        elif isinstance(message, ExecutorKill):
            if message.number in calls:
                calls[message.number].cancel()
        else:
            finished.set()

    host = AsyncChannel(channel, handle, finished.set)
    for message in early_messages:
        handle(message)
    # The socket alone would not tell of the host's death: its own forks may hold it open.
    host_pidfd = pidfd_open(hello.host)
    loop.add_reader(host_pidfd, finished.set)
    if os.getppid() == hello.host:
        await finished.wait()
    loop.remove_reader(host_pidfd)
    for call in calls.values():
        call.cancel()
    await pool.close()


def main(fd: int) -> None:
    start_clean()
    channel = Channel(fd)
    hello, early_messages = channel.receive_hello()
    if isinstance(hello, ExecutorHello):
        with contextlib.suppress(ProcessLookupError):  # The host may be gone already.
            event_loop.run(_serve(channel, hello, early_messages))
    os._exit(0)  # The host is waiting, and there is nothing to flush.
