"""One run of a `python` job: lists and plans its items, and then calls the function for each."""

import asyncio
import os
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

from supervisor.errors import ConfigError, StepclockError
from supervisor.files.spool import new_spool
from supervisor.functions.attempts import Attempt, attempt
from supervisor.functions.breaker import Breaker
from supervisor.functions.ladder import LONGEST_BACKOFF
from supervisor.functions.places import Places
from supervisor.functions.planning import plan_items
from supervisor.functions.protocol import ListedItem
from supervisor.functions.settings import PythonSettings
from supervisor.functions.tasks import TaskFactory
from supervisor.http.retries import backoff
from supervisor.outcomes import Outcome, RunStatus, Verdict
from supervisor.runs.capacity import following_capacity
from supervisor.runs.item_state import ItemEnding, ItemState
from supervisor.runs.run import Run, prepare_workers
from supervisor.runs.state import RunState
from supervisor.store.queries import results
from supervisor.success import WorkDone
from supervisor.weight import Weight

# Items that may be waiting for a retry or for the database, beside those that have a child.
MOST_WAITING = 200


class FunctionRun:
    """Holds a bounded number of items at a time, however long the list is."""

    def __init__(
        self, state: RunState, settings: PythonSettings, tasks: TaskFactory, files: Path
    ) -> None:
        self._state = state
        self._run = Run(state)
        self._settings = settings
        self._tasks = tasks
        self._files = files
        self._run_folder = files / str(state.id)
        self._shipment: str | None = None
        self._places = Places()
        self._breaker = Breaker(settings.stop_after_failures)
        self._in_progress = 0
        self._item_ended = asyncio.Event()
        self._last_detail = ""
        self._began = self._run.now() - 1  # Stored instants are rounded.

    async def run(self) -> Verdict | None:
        state, folder = self._state, self._state.config.state_dir
        state.whole_job = WorkDone(0, 0)
        await self._remove_old_files()
        if missing := self._tasks.missing_secrets:
            raise ConfigError(f"secrets: ${missing[0]} is not set")
        if self._settings.cluster:
            files = await self._run.call(self._tasks.packing())
            self._shipment = state.folder_key
            prepare_workers(self._run, self._tasks.unpacking(self._shipment, files))
        with new_spool(folder) as chosen:
            first = state.items.last_position + 1
            plan = await plan_items(state, self._tasks, chosen, resume=self._settings.resume)
            with following_capacity(self._run, self._resize):
                await self._call_all(enumerate(chain.from_iterable(chosen.pages()), first))
        worked = state.items.counts[Outcome.OK]
        state.whole_job = WorkDone(plan.done + worked, plan.total)
        if plan.done and not plan.is_redo:
            state.own_count = state.whole_job
        if self._breaker.cannot_start or (self._breaker.is_open and state.items.never_finished()):
            return Verdict(RunStatus.FAILED, self._breaker.reason())
        if self._settings.items is None and worked < state.items.counts.total():
            return Verdict(RunStatus.FAILED, self._last_detail)
        if plan.total and not (plan.is_redo or plan.done):
            await self._remove_old_results()
        return None

    def _resize(self, caps: Weight) -> None:
        most = min(caps.browsers, caps.children) if self._settings.browser else caps.children
        self._places.resize(max(min(self._settings.concurrency or most, most), 1))

    async def _call_all(self, items: Iterable[tuple[int, ListedItem]]) -> None:
        async with asyncio.TaskGroup() as group:
            for position, listed in items:
                if not await self._wait_for_a_place():
                    break
                self._in_progress += 1
                group.create_task(self._do_item(position, listed))

    async def _wait_for_a_place(self) -> bool:
        """Take a place for a new item. Returns False if the breaker has stopped the run."""
        while True:
            await self._places.acquire()
            if not self._breaker.is_open and self._in_progress < self._places.size + MOST_WAITING:
                return True
            self._places.release()
            if not self._in_progress:
                return False
            self._item_ended.clear()
            await self._item_ended.wait()

    async def _do_item(self, position: int, listed: ListedItem) -> None:
        state = self._state
        item = ItemState(state, state.items.take_up_at(position, listed.name), None)
        error: BaseException | None = None
        item.enter()
        try:
            made = await self._with_retries(item, listed)
            self._last_detail = made.ending.detail
            result = results.NewResult(
                state.job, listed.name, state.id, self._run.now(), made.ending.outcome, made.value
            )
            await item.finish(made.ending, partial(results.save, result=result))
        except StepclockError as refusal:  # by the database. `finish` has failed the item.
            self._breaker.note_failure(position, str(refusal), is_news=True)
        except BaseException as other:
            error = other
            raise
        finally:
            item.leave(error)
            self._in_progress -= 1
            self._item_ended.set()

    async def _with_retries(self, item: ItemState, listed: ListedItem) -> Attempt:
        """It is called holding a place, which it gives up while it waits and when it ends."""
        if listed.problem:
            self._places.release()
            return Attempt(ItemEnding(Outcome.FAILED, listed.problem))
        retries = 0
        while True:
            try:
                task = self._tasks.item(
                    listed, self._run_folder, self._state.capacity(), self._shipment
                )
                made = await self._store_files(await attempt(item, task))
                self._tell_breaker(made, item.trace.position, listed)
            finally:
                self._places.release()
            if made.value is not None or made.permanent or retries == self._settings.retries:
                return _with_count(made, retries + 1)
            pause, retries = backoff(retries, LONGEST_BACKOFF), retries + 1
            outcome, detail = made.ending.outcome, made.ending.detail
            item.trace.log.warning("{}: {}; trying again in {:.1f} s", outcome, detail, pause)
            item.trace.log.stack(made.ending.stack)
            await asyncio.sleep(pause)
            await self._places.acquire()

    async def _store_files(self, made: Attempt) -> Attempt:
        """An item is not `ok` until the files that its worker sent back are in the state_dir."""
        try:
            if made.files:
                await self._run.call(self._tasks.storing(list(made.files), self._run_folder))
        except (StepclockError, OSError) as error:
            detail = f"the function has run, but its files could not be stored: {error}"
            return Attempt(ItemEnding(Outcome.HOST_ERROR, detail, "store files"))
        return made._replace(files=())

    def _tell_breaker(self, made: Attempt, position: int, listed: ListedItem) -> None:
        if made.value is not None:
            self._breaker.note_success()
        elif made.failed_to_start:
            self._breaker.note_start_failure(position, made.ending.detail)
        elif not made.lost:
            is_news = not listed.failed_before
            self._breaker.note_failure(position, made.ending.detail, is_news=is_news)

    async def _remove_old_files(self) -> None:
        """Done first, so that a job whose runs never get to their end can't fill the disk."""
        if not os.path.isdir(self._files):
            return
        keep = self._settings.keep_files or self._state.config.retention
        try:
            if removed := await self._run.call(self._tasks.tidying(self._files, keep)):
                self._run.log.info("removed the files of {} old runs", removed)
        except (StepclockError, OSError) as error:
            self._run.log.warning("old files are left in {}: {}", self._files, error)

    async def _remove_old_results(self) -> None:
        """Forget the items that have not been tried for the retention, as they left the list."""
        state = self._state
        before = min(self._run.now() - state.config.retention, self._began)
        after: int | None = 0
        while after is not None:
            step = partial(results.prune, job=state.job, before=before, after=after)
            after = await state.transact(step, "prune", writes=True, logged=False)


def _with_count(made: Attempt, attempts: int) -> Attempt:
    if attempts == 1:
        return made
    detail = f"{made.ending.detail} (attempt {attempts})".strip()
    return made._replace(ending=made.ending._replace(detail=detail))
