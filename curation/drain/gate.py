"""The one way to the model: each request waits here for its turn, outside any child's clock."""

import asyncio
import contextlib
import time

from curation.backlog import Row
from curation.drain.concurrency import Concurrency, Ticket
from curation.drain.meter import Meter
from curation.drain.pacing import Pace
from curation.drain.policy import Stop
from curation.model.messages import Fault, Reply
from curation.model.tasks import Requests
from curation.settings import CurateSettings
from supervisor import Item, Run, StepTimeout


class Gate:
    def __init__(
        self, run: Run, settings: CurateSettings, requests: Requests, concurrency: Concurrency
    ) -> None:
        self.concurrency = concurrency
        self.meter = Meter(settings)
        self._pace = Pace(settings.model)
        self._log = run.log
        self._requests = requests
        self._batch_size = settings.batch_size
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    async def ask(self, item: Item, rows: list[Row]) -> Reply:
        """Raises Stop if no later request could do better."""
        estimate = await self._take_turn(rows)
        ticket = self.concurrency.begin()
        try:
            reply: Reply = await item.call(self._requests.batch(rows))
        except StepTimeout:
            self._tell(self.concurrency.pushed_back(ticket, "a call was killed at its clock"))
            raise
        finally:
            self.concurrency.end(ticket)
            self._in_flight -= 1
            self._changed.set()
        now = time.monotonic()
        self.meter.add(reply, len(rows))
        used = reply.input_tokens + reply.output_tokens
        self._pace.charge(now, reply.attempts - 1, used - estimate)
        if reply.fault is Fault.FATAL:
            raise Stop(reply.detail)
        if reply.fault is Fault.PACED:
            wait = self._pace.refused(now, reply.retry_after, reply.detail)
            item.log.info("rate limited; waiting {:.2f}s ({})", wait, reply.detail)
        else:
            self._pace.accepted()
        self._tell(self._adapt(reply, len(rows), ticket))
        return reply

    async def _take_turn(self, rows: list[Row]) -> float:
        async with self._queue:
            while True:
                wait = self._pace.not_before() - time.monotonic()
                if wait <= 0 and self._in_flight < self.concurrency.limit:
                    break
                self._changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait if wait > 0 else None):
                        await self._changed.wait()
            estimate = self.meter.tokens_for(len(rows)) or sum(self._requests.estimate(rows))
            self._pace.charge(time.monotonic(), 1, estimate)
            self._in_flight += 1
            return estimate

    def _adapt(self, reply: Reply, rows: int, ticket: Ticket) -> str | None:
        if reply.fault is Fault.PACED:
            return self.concurrency.pushed_back(ticket, "the server answered 429")
        if reply.timeouts:
            return self.concurrency.pushed_back(ticket, "a call timed out")
        # A split is quick because it is small, which says nothing of the server's queue.
        if reply.answers and rows == self._batch_size:
            return self.concurrency.answered(ticket, reply.seconds)
        return None

    def _tell(self, change: str | None) -> None:
        if change:
            self._log.info("{}", change)
