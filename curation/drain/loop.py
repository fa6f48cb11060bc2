"""The drain: start batches while there is room, and write what they bring."""

import asyncio
import math
import time
from datetime import timedelta
from functools import partial

import sqlalchemy as sa

from curation import backlog
from curation.backlog import Row, Source
from curation.drain.feed import Feed
from curation.drain.gate import Gate
from curation.drain.policy import CONTROL, Inquiry, Stop, Tally
from curation.model.messages import Fault
from curation.settings import CurateSettings
from supervisor import Item, Outcome, Run, RunStatus, Verdict

LOG_PROGRESS_EVERY = 10.0
# A batch starts only if the run's clock would allow one this many times slower than the slowest.
HEADROOM = 2
# For every so many calls allowed in flight, one more batch may be waiting for its write.
SAVING_SHARE = 4


class Drain:
    def __init__(
        self, run: Run, settings: CurateSettings, gate: Gate, version: str, most_rows: float
    ) -> None:
        self._run = run
        self._settings = settings
        self._gate = gate
        self._version = version
        self._most_rows = most_rows
        self._until_done = bool(run.options.get("until_done"))
        self._tally = Tally()
        self._batches: dict[asyncio.Task[None], int] = {}  # with the number of rows in each
        self._saving: set[object] = set()  # those that have only their last write left
        self._changed = asyncio.Event()
        self._started = self._total = 0
        self._unsettled = self._largest_unsettled = 0  # rows that this pass left open
        self._ended = False
        self._slowest = 0.0
        self._why_early = ""
        self._stop: Verdict | None = None
        self._began = self._logged = time.monotonic()

    async def run(self) -> Verdict:
        waiting = await self._count_open()
        self._total = int(min(waiting, self._most_rows))
        self._run.log.info("{:,} rows are open, and this run takes {:,}", waiting, self._total)
        self._show_progress()
        try:
            await self._passes()
        finally:
            await self._cancel_batches()
            self._ended = True
            self._run.log.info("{}", self._progress(time.monotonic()))
        if self._stop:
            return self._stop
        if self._until_done and self._why_early:
            self._unsettled = await self._count_open()
        return self._tally.verdict(unsettled=self._unsettled, why_early=self._why_early)

    async def _passes(self) -> None:
        size = whole = self._settings.batch_size
        while await self._pass(size) and self._until_done and not (self._why_early or self._stop):
            # Halves get the others past a row that hangs the server, and may fit in its timeout.
            # But rows that have come in meanwhile are owed a pass in whole batches.
            only_retries = 0 < min(await self._count_open(), self._share()) <= self._unsettled
            size = math.ceil(self._largest_unsettled / 2) if only_retries else whole

    def _share(self) -> float:
        return self._most_rows - self._tally.closed - self._tally.parked

    async def _pass(self, size: int) -> int:
        """Ask about each open row once. Returns how many were taken."""
        feed, taken, share = Feed(self._run), 0, self._share()
        self._unsettled = self._largest_unsettled = 0
        while rows := await feed.take(int(min(size, share - taken))):
            if not await self._wait_for_room(len(rows)):
                break
            taken += len(rows)
            self._started += 1
            item = self._run.item(f"batch {self._started}")
            task = asyncio.create_task(self._batch(item, rows, feed))
            task.add_done_callback(lambda _: self._changed.set())
            self._batches[task] = len(rows)
        while self._batches and not self._stop:
            await self._reap()
        return taken

    async def _wait_for_room(self, rows: int) -> bool:
        while not self._stop:
            barred = self._gate.meter.bars(rows, beside=sum(self._batches.values()))
            if not barred and self._has_room():
                barred = self._out_of_time()
            elif self._batches:
                await self._reap()
                continue
            self._why_early = barred or ""
            return not barred
        return False

    def _has_room(self) -> bool:
        """The next child may start during a write, but answers must not pile up unwritten."""
        limit = self._gate.concurrency.limit
        return len(self._batches) - min(len(self._saving), limit // SAVING_SHARE) < limit

    def _out_of_time(self) -> str | None:
        """A share ends in good order, rather than be killed with paid calls in flight."""
        if not self._until_done and self._run.time_left() < HEADROOM * self._slowest:
            return "the run's clock left no time for another batch"
        return None

    async def _reap(self) -> None:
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

    def _end_run(self, reason: Stop) -> None:
        self._stop = self._stop or Verdict(RunStatus.FAILED, str(reason))
        for task in self._batches.keys() - {asyncio.current_task()}:
            task.cancel()

    async def _batch(self, item: Item, rows: list[Row], feed: Feed) -> None:
        inquiry = Inquiry(rows)
        began, closed, parked = time.monotonic(), 0, 0
        async with item:
            while item.outcome is None:
                answers = await self._ask(item, inquiry)
                parked = await self._write(item, inquiry, answers)
                closed += len(answers)
                self._tally.closed += len(answers)
                self._tally.parked += parked
                self._show_progress()
        feed.release(rows)
        self._slowest = max(self._slowest, time.monotonic() - began)
        self._unsettled += (left := len(rows) - closed - parked)
        self._largest_unsettled = max(self._largest_unsettled, left)
        try:
            if item.outcome is not Outcome.SKIPPED:
                self._tally.batch_ended(closed, item.detail)
        except Stop as reason:
            self._end_run(reason)

    async def _ask(self, item: Item, inquiry: Inquiry) -> dict[str, str]:
        group = inquiry.next_group()
        if inquiry.requests and (barred := self._gate.meter.bars(0)):
            self._why_early = barred
            inquiry.give_up(Outcome.SKIPPED, barred)
            return {}
        if control := group == [CONTROL]:
            row = await self._run.read(partial(backlog.an_answered_row, job=self._run.job), "take")
            group = [row or CONTROL]
            item.log.info('asking for "{}", to tell bad rows from an outage', group[0].term)
        try:
            reply = await self._gate.ask(item, group)
        except Stop as reason:
            self._end_run(reason)
            inquiry.give_up(Outcome.FAILED, str(reason))
            return {}
        answers = inquiry.hear(reply)
        missed = len(group) - len(answers)
        if missed and not control and reply.fault in (None, Fault.CONTENT):
            item.log.info("no usable answer for {} of {}: {}", missed, len(group), inquiry.trouble)
        return answers

    async def _write(self, item: Item, inquiry: Inquiry, answers: dict[str, str]) -> int:
        """The batch's last write also records its item. Returns how many rows it parked."""
        over = not inquiry.next_group()
        strikes = inquiry.strikes() if over else []
        source = Source(self._settings.model.name, self._version, self._run.id, self._run.now())

        def save(connection: sa.Connection) -> None:
            backlog.close(connection, self._run.job, answers, source)
            backlog.strike(connection, self._run.job, strikes)

        if over:
            if answers:
                self._saving.add(asyncio.current_task())
                self._changed.set()
            outcome, detail = inquiry.ending()
            step = "model" if inquiry.cut_short in (Outcome.FAILED, Outcome.TIMED_OUT) else None
            await item.finish(outcome, detail, step, write=save if answers or strikes else None)
        elif answers:
            await self._run.write(save, "save")
        parked = [strike for strike in strikes if strike.parked]
        for strike in parked:
            item.log.warning('parked "{}": {}', strike.key, strike.reason)
        return len(parked)

    async def _count_open(self) -> int:
        return await self._run.read(partial(backlog.count_open, job=self._run.job), "count")

    def _show_progress(self) -> None:
        now, settled = time.monotonic(), self._tally.closed + self._tally.parked
        self._total = max(self._total, settled)
        self._run.report(self._tally.closed, self._total, self._note(now))
        if now - self._logged >= LOG_PROGRESS_EVERY and settled < self._total:
            self._logged = now
            self._run.log.info("{}", self._progress(now))

    def _progress(self, now: float) -> str:
        return f"{self._tally.closed:,} of {self._total:,} rows closed, {self._note(now)}"

    def _note(self, now: float) -> str:
        closed, parked = self._tally.closed, self._tally.parked
        rate, left = closed / max(now - self._began, 1e-3), self._total - closed - parked
        parts = [f"{parked:,} parked"] * bool(parked) + [f"{rate:,.1f} rows/s"]
        if rate and left and not self._ended:
            parts.append(f"ETA {timedelta(seconds=round(left / rate))}")
        return ", ".join([*parts, str(self._gate.meter)])
