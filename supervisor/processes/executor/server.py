"""The private supervisor behind an Executor, so that the host program is never a subreaper."""

import asyncio
import contextlib
import os

from supervisor.processes.linux.syscalls import start_clean
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.pool.semaphore import Weight
from supervisor.processes.protocol.async_channel import LoopedChannel
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import Opening, TaskRequest

KEEP_IDLE = 60.0


async def _serve(channel: Channel, opening: Opening, early: list[object]) -> None:
    loop = asyncio.get_running_loop()
    pool = Pool(Weight(*opening.limits), token=opening.token, keep_idle=KEEP_IDLE)
    finished = asyncio.Event()
    calls: set[asyncio.Task[None]] = set()

    async def answer(number: int, order: TaskRequest) -> None:
        host.send((number, await pool.call(order, None, TaskObserver())))

    def hear(message: object) -> None:
        if isinstance(message, tuple):
            call = loop.create_task(answer(*message))
            calls.add(call)
            call.add_done_callback(calls.discard)
        else:
            finished.set()

    host = LoopedChannel(channel, hear, finished.set)
    for message in early:
        hear(message)
    # The socket alone would not tell of the host's death: its own forks may hold it open.
    host_pidfd = os.pidfd_open(opening.host)
    loop.add_reader(host_pidfd, finished.set)
    if os.getppid() == opening.host:
        await finished.wait()
    loop.remove_reader(host_pidfd)
    for call in calls:
        call.cancel()
    await pool.close()


def main(fd: int) -> None:
    start_clean()
    channel = Channel(fd)
    opening, *early = channel.receive()
    assert isinstance(opening, Opening)
    with contextlib.suppress(ProcessLookupError):  # The host may be gone already.
        asyncio.run(_serve(channel, opening, early))
    os._exit(0)  # The host is waiting, and there is nothing to flush.
