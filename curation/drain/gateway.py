"""Sends a run's requests to the model, within its rate limits and its concurrency limit."""

import asyncio
import contextlib
import itertools
import math
import time
from typing import Any, Protocol

from curation.backlog.base import BacklogRow
from curation.drain.concurrency import CallTicket, ConcurrencyLimit
from curation.drain.pacing import RateLimiter
from curation.drain.settings import DrainSettings
from curation.drain.tally import DrainAborted
from curation.drain.usage import UsageMeter
from curation.model.messages import ModelFault, ModelReply
from curation.model.tasks import ModelTaskFactory
from supervisor import ChildCrashed, Item, StepTimeout, Task
from supervisor.shared import on_each_start

# The first request goes alone for this share of the client's timeout, so that a refused setting
# costs one request. A refusal comes quickly, so a slow answer need not hold the others back.
FIRST_ALONE_FOR = 1 / 30
# The time includes the start of a child, which a short timeout does not make any quicker.
FIRST_ALONE_AT_LEAST = 3.0


class HasLog(Protocol):
    @property
    def log(self) -> Any: ...


class Caller(HasLog, Protocol):
    """What runs a task in a child: a run's item, or what stands in for one in `eval`."""

    async def call(self, task: Task, /) -> Any: ...


class ModelGateway:
    """Every request of a run goes through `ask`, which admits them in order of arrival.

    A request waits here, in the supervisor, so waiting counts against no child's clock. Each reply
    updates the usage, the rate limiter and the concurrency limit.
    """

    def __init__(
        self,
        run: HasLog,
        settings: DrainSettings,
        tasks: ModelTaskFactory,
        concurrency: ConcurrencyLimit,
    ) -> None:
        self.concurrency = concurrency
        self.usage = UsageMeter(settings)
        self._rate = RateLimiter(settings.model)
        self._log = run.log
        self._tasks = tasks
        self._settings = settings
        self._in_flight = 0
        self._alone_until: float | None = None
        self._settings_accepted = False
        self._fatal = ""  # why no further request may be sent
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    async def ask(self, item: Caller, rows: list[BacklogRow]) -> ModelReply:
        """Send the rows from a child. Raises DrainAborted if no later request could do better."""
        estimate = await self._admit(rows)
        ticket = self.concurrency.begin()
        if self._settings.cluster and isinstance(item, Item):
            self._follow_to_worker(item, rows, estimate)
        try:
            task = self._tasks.batch(rows, reuse=self._settings.batches_per_child)
            reply: ModelReply = await item.call(task)
        except (StepTimeout, ChildCrashed) as error:
            self._count_unreported(rows, 1, with_input=True)
            if isinstance(error, StepTimeout):
                reason = "a call was killed at its clock"
                self._log_change(self.concurrency.back_off(ticket, reason))
            raise
        finally:
            self.concurrency.end(ticket)
            self._rate.forget(item)
            self._in_flight -= 1
            self._alone_until = -math.inf
            self._changed.set()
        now = time.monotonic()
        self.usage.add(reply, len(rows))
        self._count_unreported(rows, reply.timeouts, with_input=False)
        used = reply.input_tokens + reply.output_tokens
        self._rate.charge(now, reply.attempts - 1, used - estimate)
        self._settings_accepted |= bool(reply.answers)
        # Once the same settings have worked, a refusal may pass, or be about these rows after all.
        is_refused = reply.fault is ModelFault.SETUP and not self._settings_accepted
        if reply.fault is ModelFault.FATAL or is_refused:
            self._fatal = reply.detail
            raise DrainAborted(reply.detail)
        if reply.fault is ModelFault.RATE_LIMITED:
            wait = self._rate.refused(now, reply.retry_after, reply.detail)
            item.log.info("rate limited; waiting {:.2f}s ({})", wait, reply.detail)
        else:
            self._rate.accepted()
        self._log_change(self._adjust_concurrency(reply, len(rows), ticket))
        return reply

    def resize(self, ceiling: int) -> None:
        """Allow at most this many requests at once, from now on."""
        self._log_change(self.concurrency.resize(ceiling))
        self._changed.set()

    def _follow_to_worker(self, item: Item, rows: list[BacklogRow], estimate: float) -> None:
        """Pace the request by when a worker begins it, and count an attempt that was lost."""
        attempts = itertools.count()

        def started() -> None:
            if next(attempts):
                self._count_unreported(rows, 1, with_input=True)
            self._rate.arrived(item, time.monotonic(), estimate)
            self._changed.set()

        self._rate.departed(item, time.monotonic())
        on_each_start(item, started)

    async def _admit(self, rows: list[BacklogRow]) -> float:
        """Wait until a request may be sent. Returns the tokens charged for it in advance."""
        async with self._queue:
            while True:
                if self._fatal:
                    raise DrainAborted(self._fatal)
                not_before = max(self._rate.not_before(), self._alone_until or -math.inf)
                wait = not_before - time.monotonic()
                has_room = self._in_flight < self.concurrency.limit
                if wait <= 0 and has_room and not self._rate.is_held_up(time.monotonic()):
                    break
                self._changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait if wait > 0 else None):
                        await self._changed.wait()
            estimate = self.usage.tokens_for(len(rows)) or sum(self._tasks.estimate_tokens(rows))
            self._rate.charge(time.monotonic(), 1, estimate)
            self._in_flight += 1
            if self._alone_until is None:
                alone = max(FIRST_ALONE_FOR * self._tasks.timeout, FIRST_ALONE_AT_LEAST)
                self._alone_until = time.monotonic() + alone
            return estimate

    def _count_unreported(self, rows: list[BacklogRow], attempts: int, with_input: bool) -> None:
        """Count attempts whose response never came. A provider finishes them, and bills them."""
        if attempts:
            tokens_in, tokens_out = self._tasks.estimate_tokens(rows)
            tokens_out = self.usage.output_for(len(rows)) or tokens_out
            self.usage.add_unreported(
                attempts * tokens_in if with_input else 0, attempts * tokens_out
            )

    def _adjust_concurrency(self, reply: ModelReply, rows: int, ticket: CallTicket) -> str | None:
        if reply.fault is ModelFault.RATE_LIMITED:
            return self.concurrency.back_off(ticket, "the server answered 429")
        if reply.timeouts:
            return self.concurrency.back_off(ticket, "a call timed out")
        # Only whole batches are samples: part of one is quick because it is small.
        if reply.answers and rows == self._settings.batch_size:
            return self.concurrency.record_latency(ticket, reply.seconds)
        return None

    def _log_change(self, change: str | None) -> None:
        if change:
            self._log.info("{}", change)
