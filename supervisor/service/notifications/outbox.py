"""The queue of one channel, and its retries."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from supervisor.clocks.boottime import uptime
from supervisor.runs.log import LabelledLog
from supervisor.service.notifications.channels import ChannelKind, NotifyChannel
from supervisor.service.notifications.delivery import NotDelivered
from supervisor.service.notifications.messages import Notification, NotifyEvent

# A message is tried again when it is this many seconds old. A supervisor that is stopping waits
# only for the quick retries, and a ping gets no others: sent late, it would vouch for old work.
# Nor does a digest, whose run waits for it and leaves its news to the next run.
QUICK_RETRIES = (1.0, 6.0)
LATE_RETRIES = (30.0, 60.0, 120.0, 300.0, 600.0, 900.0)
MOST_WAITING = 10_000

# Makes one attempt, and raises NotDelivered if it fails.
Send = Callable[[NotifyChannel, Notification], Awaitable[None]]


class QueuedMessage(NamedTuple):
    message: Notification
    queued_at: float
    fate: asyncio.Future[str | None] | None = None  # gets None on delivery, or else the reason


def next_retry(kind: ChannelKind, age: float, *, is_awaited: bool = False) -> float | None:
    """The age at which to try again a message that has just failed, or None to give up."""
    is_urgent = kind is ChannelKind.PING or is_awaited
    retries = QUICK_RETRIES if is_urgent else QUICK_RETRIES + LATE_RETRIES
    return next((at for at in retries if at > age), None)


class Outbox:
    """Sends one channel's messages in order, one at a time, so a dead receiver holds one slot.

    Every message is either delivered or logged as an error. `failure` describes the last failed
    attempt until the channel next delivers. `alarmed_at` has, by job, when its current alarm was
    queued; an alarm that is given up is taken out again.
    """

    def __init__(self, channel: NotifyChannel, send: Send, log: LabelledLog) -> None:
        self.channel = channel
        self.failure: str | None = None
        self.alarmed_at: dict[str | None, float] = {}
        self._send = send
        self._log = log
        self._queue: deque[QueuedMessage] = deque()  # the first is being sent
        self._worker: asyncio.Task[None] | None = None
        self._awaits_late_retry = False
        self._wake = asyncio.Event()

    @property
    def is_sending(self) -> bool:
        """Whether a delivery is under way or imminent."""
        return bool(self._queue) and not self._awaits_late_retry

    def put(self, message: Notification, fate: asyncio.Future[str | None] | None = None) -> None:
        if self.channel.kind is ChannelKind.PING and len(self._queue) > 1:
            return  # The same request is already waiting.
        queued = QueuedMessage(message, uptime(), fate)
        if message.event is NotifyEvent.FAILURE:
            self.alarmed_at[message.job] = queued.queued_at
        if len(self._queue) >= MOST_WAITING:
            self._give_up(queued, f"{MOST_WAITING:,} messages are already waiting")
            return
        self._queue.append(queued)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self.hurry()

    def hurry(self) -> None:
        """If a message is waiting for a late retry, try it now."""
        if self._awaits_late_retry:
            self._awaits_late_retry = False
            self._wake.set()

    def abandon(self, reason: str) -> None:
        """Give up every message that is still waiting."""
        if self._worker:
            self._worker.cancel()
            self._worker = None
        while self._queue:
            self._give_up(self._queue.popleft(), reason)

    async def _work(self) -> None:
        while self._queue:
            await self._deliver(self._queue[0])
            self._queue.popleft()

    async def _deliver(self, queued: QueuedMessage) -> None:
        message = queued.message
        log = self._log_for(message)
        while True:
            try:
                await self._send(self.channel, message)
            except NotDelivered as error:
                age = uptime() - queued.queued_at
                retry_at = next_retry(self.channel.kind, age, is_awaited=bool(queued.fate))
                if retry_at is None or not error.transient:
                    self._give_up(queued, error.reason)
                    return
                self.failure = self._describe(message, error.reason)
                log.warning("{}; trying again in {:.0f} s", self.failure, retry_at - age)
                await self._pause(retry_at - age, is_late=retry_at in LATE_RETRIES)
            else:
                self.failure = None
                log.info("sent {}", self._what_was_sent(message))
                if queued.fate:
                    queued.fate.set_result(None)
                return

    async def _pause(self, seconds: float, *, is_late: bool) -> None:
        self._wake.clear()
        self._awaits_late_retry = is_late
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
        self._awaits_late_retry = False

    def _give_up(self, queued: QueuedMessage, reason: str) -> None:
        message = queued.message
        if self.alarmed_at.get(message.job) == queued.queued_at:
            del self.alarmed_at[message.job]
        self.failure = self._describe(message, reason)
        self._log_for(message).error("{}", self.failure)
        if queued.fate:
            queued.fate.set_result(reason)

    def _log_for(self, message: Notification) -> LabelledLog:
        return self._log.bind(job=message.job or "", run=message.run or 0)

    def _what_was_sent(self, message: Notification) -> str:
        if self.channel.kind is ChannelKind.APPRISE:
            return f"the {message.event} to {self.channel.name}"
        return f"the {self.channel.kind.value}"

    def _describe(self, message: Notification, reason: str) -> str:
        return f"the {message.subject} was not delivered to {self.channel.name}: {reason}"
