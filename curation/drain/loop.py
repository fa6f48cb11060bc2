"""The drain's main loop: start batches while there is room, and store their answers."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from curation.backlog.answers import NewAnswer, Provenance
from curation.backlog.base import Backlog, BacklogRow
from curation.drain.bisection import CANARY, BatchBisector
from curation.drain.cursor import BacklogCursor
from curation.drain.gateway import ModelGateway
from curation.drain.progress import DrainProgress
from curation.drain.settings import DrainSettings
from curation.drain.tally import DrainAborted, DrainTally
from curation.model.messages import ModelFault
from supervisor import Item, Outcome, Run, RunStatus, Verdict
from supervisor.shared import Weight, following_capacity, report_work_done

# A batch starts only if the run's clock would allow one this many times slower than the slowest.
HEADROOM = 2
# For every so many calls allowed in flight, one more batch may be waiting for its write.
CALLS_PER_PENDING_WRITE = 4
MOST_ROWS_DEFERRED = 1000


class Drain:
    """Sends up to `max_rows` open rows to the model, in batches.

    Each batch is an item of the run and an asyncio task. A row stays open until its answer is
    committed, so a run that is killed loses only the batches in flight. A pass sends each open row
    once; `--until-done` makes further passes until no row is open. When `run` returns, or is
    cancelled, no batch is left running.
    """

    def __init__(
        self,
        run: Run,
        settings: DrainSettings,
        gateway: ModelGateway,
        backlog: Backlog,
        max_rows: float,
        ceiling: Callable[[Weight], int],
    ) -> None:
        self._run = run
        self._settings = settings
        self._gateway = gateway
        self._backlog = backlog
        self._max_rows = max_rows
        self._ceiling = ceiling  # of the concurrency, under given caps
        self._until_done = bool(run.options.get("until_done"))
        self._tally = DrainTally()
        self._progress = DrainProgress(run, self._tally, gateway.usage)
        self._batches: dict[asyncio.Task[None], int] = {}  # with the number of rows in each
        self._saving: set[object] = set()  # the batches that have only their last write left
        self._changed = asyncio.Event()
        self._batches_started = 0
        self._slowest_batch = 0.0
        self._rows_tried = 0  # distinct rows, over all passes
        self._left_open = 0  # rows that this pass took and left open
        self._most_left_open = 0  # of those, the most in one batch
        self._failed_rows: set[int] = set()  # the first rows whose batch closed none
        self._early_reason = ""  # why no more batches start: a budget, or the run's clock
        self._aborted: Verdict | None = None

    @property
    def rows_done(self) -> tuple[int, int]:
        """The rows that the run has closed, and those that it has sent."""
        return self._tally.closed, self._rows_tried

    async def run(self) -> Verdict:
        waiting = await self._count_open()
        self._progress.total = total = int(min(waiting, self._max_rows))
        self._run.log.info("{:,} rows are open, and this run takes {:,}", waiting, total)
        self._progress.update()
        try:
            with following_capacity(self._run, self._resize):
                await self._run_passes()
        finally:
            await self._cancel_batches()
            self._progress.finish()
        if self._failed_rows and self._backlog.defers_failed_rows:
            await self._run.write(partial(self._backlog.defer, ids=self._failed_rows), "defer")
        if self._aborted:
            return self._aborted
        # Rows, not batches: a failed batch may close later, and a budget stop is no failure.
        report_work_done(self._run, *self.rows_done, "rows")
        if self._until_done and self._early_reason:
            self._left_open = await self._count_open()
        return self._tally.verdict(left_open=self._left_open, early_reason=self._early_reason)

    def _resize(self, caps: Weight) -> None:
        self._gateway.resize(self._ceiling(caps))
        self._changed.set()

    async def _run_passes(self) -> None:
        size = self._settings.batch_size
        while await self._run_pass(size) and self._until_done:
            if self._early_reason or self._aborted:
                return
            size = await self._next_batch_size()

    async def _next_batch_size(self) -> int:
        """Halve the batches if only failed rows remain. New rows get whole batches first.

        Smaller batches get the other rows past one that hangs the server, and may fit its timeout.
        """
        remaining = min(await self._count_open(), self._rows_allowed())
        if 0 < remaining <= self._left_open:
            return math.ceil(self._most_left_open / 2)
        return self._settings.batch_size

    def _rows_allowed(self) -> float:
        return self._max_rows - self._tally.closed - self._tally.parked

    async def _run_pass(self, size: int) -> int:
        """Send each open row once, in batches of `size`. Returns how many rows were taken."""
        cursor, taken, allowed = BacklogCursor(self._run, self._backlog), 0, self._rows_allowed()
        self._left_open = self._most_left_open = 0
        while rows := await cursor.take(int(min(size, allowed - taken))):
            if not await self._wait_for_room(len(rows)):
                break
            taken += len(rows)
            self._batches_started += 1
            item = self._run.item(f"batch {self._batches_started}")
            task = asyncio.create_task(self._run_batch(item, rows, cursor))
            task.add_done_callback(lambda _: self._changed.set())
            self._batches[task] = len(rows)
        while self._batches and not self._aborted:
            await self._reap_batches()
        tried = self._tally.closed + self._tally.parked + self._left_open
        self._rows_tried = max(self._rows_tried, tried)
        return taken

    async def _wait_for_room(self, rows: int) -> bool:
        """Wait until a batch of `rows` rows may start. Returns False if none ever will."""
        while not self._aborted:
            in_flight = sum(self._batches.values())
            over_budget = self._gateway.usage.exceeded_budget(rows, in_flight)
            if self._batches and (over_budget or not self._has_room()):
                await self._reap_batches()
                continue
            self._early_reason = over_budget or self._out_of_time() or ""
            return not self._early_reason
        return False

    def _has_room(self) -> bool:
        """Whether a batch may start.

        A few may while others are saved, but answers must not pile up.
        """
        limit = self._gateway.concurrency.limit
        saving = min(len(self._saving), limit // CALLS_PER_PENDING_WRITE)
        return len(self._batches) - saving < limit

    def _out_of_time(self) -> str | None:
        """Why to stop now, if the run's clock would kill calls that are already paid for."""
        if not self._until_done and self._run.time_left() < HEADROOM * self._slowest_batch:
            return "the run's clock left no time for another batch"
        return None

    async def _reap_batches(self) -> None:
        """Wait for a change, and forget the batches that have ended. Raises what they raised."""
        await self._changed.wait()
        self._changed.clear()
        for task in [task for task in self._batches if task.done()]:
            del self._batches[task]
            self._saving.discard(task)
            if not task.cancelled():
                task.result()

    async def _cancel_batches(self) -> None:
        for task in self._batches:
            task.cancel()
        await asyncio.gather(*self._batches, return_exceptions=True)

    def _abort(self, reason: DrainAborted) -> None:
        self._aborted = self._aborted or Verdict(RunStatus.FAILED, str(reason))
        for task in self._batches.keys() - {asyncio.current_task()}:
            task.cancel()

    async def _run_batch(self, item: Item, rows: list[BacklogRow], cursor: BacklogCursor) -> None:
        bisector = BatchBisector(rows)
        began, closed, parked = time.monotonic(), 0, 0
        async with item:
            while item.outcome is None:
                answers = await self._ask(item, bisector)
                parked = await self._save(item, bisector, answers)
                closed += len(answers)
                self._tally.closed += len(answers)
                self._tally.parked += parked
                self._progress.update()
        cursor.release(rows)
        self._slowest_batch = max(self._slowest_batch, time.monotonic() - began)
        left_open = len(rows) - closed - parked
        self._left_open += left_open
        self._most_left_open = max(self._most_left_open, left_open)
        if item.outcome is Outcome.SKIPPED:
            return
        may_be_the_rows = not closed and item.outcome is not Outcome.HOST_ERROR
        if may_be_the_rows and len(self._failed_rows) < MOST_ROWS_DEFERRED:
            self._failed_rows.update(row.id for row in rows)
        try:
            self._tally.batch_ended(closed, item.detail, bisector.rows_blamed())
        except DrainAborted as reason:
            self._abort(reason)

    async def _ask(self, item: Item, bisector: BatchBisector) -> dict[str, str]:
        """Send the batch's next group. Returns the answers to store, by key."""
        group = bisector.next_group()
        if bisector.requests and (over_budget := self._gateway.usage.exceeded_budget(0)):
            self._early_reason = over_budget
            bisector.abandon(Outcome.SKIPPED, over_budget)
            return {}
        is_canary = group == [CANARY]
        if is_canary:
            pick = partial(self._backlog.pick_canary, suspects=[row.id for row in bisector.rows])
            group = [await self._run.read(pick, "take")]
            item.log.info('asking for "{}", to tell bad rows from an outage', group[0].key)
        try:
            reply = await self._gateway.ask(item, group)
        except DrainAborted as reason:
            self._abort(reason)
            bisector.abandon(Outcome.FAILED, str(reason))
            return {}
        answers = bisector.record(reply)
        missed, error = len(group) - len(answers), bisector.last_error
        if missed and not is_canary and reply.fault in (None, ModelFault.CONTENT):
            item.log.info("no usable answer for {} of {}: {}", missed, len(group), error)
        return answers

    async def _save(self, item: Item, bisector: BatchBisector, answers: dict[str, str]) -> int:
        """Store the answers; the batch's last write finishes its item. Returns the rows parked."""
        is_last = not bisector.next_group()
        failures = bisector.failures() if is_last else []
        model = self._settings.model.name
        provenance = Provenance(model, self._backlog.spec.version, self._run.id, self._run.now())
        answered = [row for row in bisector.rows if row.key in answers]
        new = [NewAnswer(row.key, answers[row.key], row.input_hash) for row in answered]

        def save(connection: sa.Connection) -> None:
            self._backlog.close(connection, new, provenance)
            self._backlog.record_failures(connection, failures)

        if is_last:
            if answers:
                self._saving.add(asyncio.current_task())
                self._changed.set()
            outcome, detail = bisector.result()
            step = "model" if bisector.abandoned_as in (Outcome.FAILED, Outcome.TIMED_OUT) else None
            await item.finish(outcome, detail, step, write=save if answers or failures else None)
        elif answers:
            await self._run.write(save, "save")
        parked = [failure for failure in failures if failure.parked]
        for failure in parked:
            item.log.warning('parked "{}": {}', failure.key, failure.reason)
        return len(parked)

    async def _count_open(self) -> int:
        return await self._run.read(self._backlog.count_open, "count")
