"""Carries out the requests of `operations`: run, start, cancel, pause and resume."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec
import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import roughly
from supervisor.errors import (
    Conflict,
    DatabaseError,
    InputError,
    StepclockError,
    StepTimeout,
    Unconfirmed,
)
from supervisor.outcomes import RunStatus
from supervisor.records import ItemRecord, RunSummary, RunWithItems, extend
from supervisor.runs.log import LabelledLog
from supervisor.runs.state import UnknownItem
from supervisor.service.control.protocol import (
    MOST_ITEMS_IN_A_REPLY,
    AcceptedReply,
    ControlRequest,
    ErrorReply,
    LineReply,
    ProgressReply,
    ResultReply,
    RunResult,
    Verbosity,
    fingerprint,
)
from supervisor.service.control.server import Requester
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.database import Database, Jobs
from supervisor.service.daemon.publisher import Publisher
from supervisor.service.daemon.runner import LiveRun, Runner
from supervisor.service.daemon.stopping import StopRequest
from supervisor.store.queries import history, job_state
from supervisor.text import suggest

T = TypeVar("T")
MOST_FOLLOWERS = 128  # `run` commands at once. Nothing else counts against it.
PROGRESS_EVERY = 0.25


class RequestHandler:
    """Answers each request with replies. `status` shows its effect by the time of the last one."""

    def __init__(
        self,
        active: ActiveConfig,
        database: Database,
        runner: Runner,
        publisher: Publisher,
        stop: StopRequest,
        log: LabelledLog,
    ) -> None:
        self.in_progress = 0
        self._followers = 0
        self._active = active
        self._database = database
        self._runner = runner
        self._publisher = publisher
        self._stop = stop
        self._log = log

    async def answer(self, request: ControlRequest, requester: Requester) -> None:
        """Carry out a request.

        While stopping, say nothing, so the client tries the next supervisor.
        """
        if self._stop.reason:
            return
        requester.send(AcceptedReply())
        handlers = {"run": self._run, "start": self._start, "cancel": self._cancel}
        carry_out = handlers.get(request.command, self._pause)
        self.in_progress += 1
        try:
            # Stopping a run of our own needs no database, so that is never refused.
            if request.patience and not self._runner.find(request.run):
                await self._require_database(request.patience, requester)
            result = await carry_out(request, requester)
        except StepclockError as error:
            requester.send(ErrorReply.of(error, self._log.secrets.hide(str(error))))
        else:
            self._publisher.publish()
            requester.send(ResultReply(msgspec.to_builtins(result)))
        finally:
            self.in_progress -= 1

    async def _require_database(self, patience: float, requester: Requester) -> None:
        """Commit an empty transaction, before anything is done.

        A write that has begun can't be withdrawn, so only now is it safe to say that nothing was.
        """
        try:
            await self._transact(lambda connection: None, "probe", requester, patience=patience)
        except StepTimeout:
            why = f" ({trouble})" if (trouble := self._database.writer.trouble) else ""
            raise DatabaseError(
                f"the database took no write in {patience:g} s{why}, so nothing was done"
            ) from None
        if self._stop.reason:
            raise StepclockError("the supervisor is stopping, so nothing was done")

    async def _run(self, request: ControlRequest, requester: Requester) -> object:
        if self._followers >= MOST_FOLLOWERS:
            raise StepclockError(
                f"{MOST_FOLLOWERS} `run` commands are attached already, which is the limit; "
                "wait for one, or give the job a schedule"
            )
        live = self._begin(request, requester)
        live.lifecycle.add_listener(partial(_pass_line_on, requester, request.verbosity))
        listening = asyncio.create_task(_cancel_if_interrupted(live, requester))
        self._followers += 1
        try:
            summary = await self._follow(live, live.finished, requester)
            items = await self._read_items(summary, requester) if request.with_items else []
        finally:
            self._followers -= 1
            listening.cancel()
        if summary.success and not self._database.schedules_jobs:
            for follower in self._active.followers.get(request.job, ()):
                waits = f'"{follower}" runs after this once `stepclock serve` is up, or by hand'
                requester.send(LineReply(("WARNING", waits)))
        unknown_item = isinstance(live.lifecycle.job_error, UnknownItem)
        return RunResult(extend(summary, RunWithItems, items=items), unknown_item)

    async def _start(self, request: ControlRequest, requester: Requester) -> object:
        live = self._begin(request, requester)
        return (await self._follow(live, live.opened, requester, request.patience)).id

    def _begin(self, request: ControlRequest, requester: Requester) -> LiveRun:
        self._require_job(request.job)
        if request.fingerprint != fingerprint(self._active.config, request.job):
            stale = "the supervisor is using the job as it loaded it; SIGHUP makes it read the file"
            requester.send(LineReply(("WARNING", stale)))
        return self._runner.start(request.job, request.options, None)

    async def _cancel(self, request: ControlRequest, requester: Requester) -> object:
        reason = f"cancelled by {request.by}"
        if live := self._runner.find(request.run):
            live.lifecycle.cancel(reason)
            return await self._follow(live, live.finished, requester, request.patience)

        def pass_to_owner(connection: sa.Connection) -> RunSummary:
            run = history.summary(connection, request.run)
            if run.status != RunStatus.RUNNING:
                raise Conflict(f"run {run.id} has ended already: {run.status}")
            if not self._active.config.shared:
                raise StepclockError(f"run {run.id} belongs to pid {run.pid}, of another state_dir")
            job_state.request_cancel(connection, run.id, reason)
            return run

        return await self._write(pass_to_owner, request, requester)

    async def _pause(self, request: ControlRequest, requester: Requester) -> object:
        self._require_job(request.job)
        work = partial(job_state.set_paused, job=request.job, paused=request.command == "pause")
        await self._write(work, request, requester, changes=[request.job])
        self._log.bind(job=request.job).info("{}d by {}", request.command, request.by)
        return None

    def _require_job(self, name: str) -> None:
        if name not in (jobs := self._active.jobs):
            raise InputError(
                f'the running supervisor has no job "{name}" ({suggest(name, jobs)}); '
                f"if {self._active.config.path} has changed, reload it with SIGHUP"
            )

    async def _follow(
        self,
        live: LiveRun,
        until: asyncio.Task[T],
        requester: Requester,
        patience: float | None = None,
    ) -> T:
        """Send a run's progress `until` is done, or its start or end has waited too long."""
        config, lifecycle = self._active.config, live.lifecycle
        worked_at = uptime()
        while not (await asyncio.wait([until], timeout=PROGRESS_EVERY))[0]:
            requester.send(ProgressReply(lifecycle.progress(uptime())))
            writer = self._database.writer
            waited = uptime() - writer.last_progress()
            if lifecycle.is_working:
                worked_at = uptime()
            elif patience and min(waited, uptime() - worked_at) > patience:
                lifecycle.cancel("the database was away")
                raise Unconfirmed(_describe_unstored(live, patience))
            elif writer.trouble and waited > (config.hold if lifecycle.state else config.db_clock):
                lifecycle.cancel("the database was away")
                raise DatabaseError(
                    f"the database has kept a write waiting for {roughly(waited)}: {writer.trouble}"
                )
        return until.result()

    async def _read_items(self, run: RunSummary, requester: Requester) -> list[ItemRecord]:
        """The run's items, or none if it is large: they would cost us memory and time."""
        if sum(run.counts.values()) > MOST_ITEMS_IN_A_REPLY:
            return []
        read = partial(history.item_page, run=run.id, after=-1, limit=MOST_ITEMS_IN_A_REPLY)
        try:
            return list((await self._transact(read, "read-run", requester)).values())
        except DatabaseError:
            if run.status != RunStatus.FAILED:
                raise
            return []  # It may have failed for this very reason, and must get to say so.

    async def _write(
        self,
        work: Callable[[sa.Connection], T],
        request: ControlRequest,
        requester: Requester,
        changes: Jobs = (),
    ) -> T:
        """A request's own write, which may be committed even after it has timed out."""
        try:
            return await self._transact(work, request.command, requester, changes, request.patience)
        except StepTimeout as error:
            raise Unconfirmed(
                f"{error}; it may yet take effect, so see `stepclock status`"
            ) from None

    async def _transact(
        self,
        work: Callable[[sa.Connection], T],
        step: str,
        requester: Requester,
        changes: Jobs = (),
        patience: float | None = None,
    ) -> T:
        """Run `work`, and meanwhile show the requester that we are still here."""
        patience = patience or self._active.config.db_clock
        task = asyncio.create_task(
            self._database.transact(work, step, changes=changes, patience=patience)
        )
        while not (await asyncio.wait([task], timeout=1))[0]:
            requester.send(ProgressReply())
        return task.result()


def _describe_unstored(live: LiveRun, patience: float) -> str:
    late = f"the database has taken no write for {patience:g} s"
    if state := live.lifecycle.state:
        return f"run {state.id} has stopped, but {late}; it reads `running` until its end is stored"
    return f"{late}; the run will do no work, but may yet appear, as cancelled"


def _pass_line_on(
    requester: Requester, verbosity: Verbosity, level: str, text: str, is_step: bool
) -> None:
    needed = Verbosity.STEPS if is_step else Verbosity.LINES
    if verbosity >= needed or level in ("WARNING", "ERROR"):
        requester.send(LineReply((level, text)))


async def _cancel_if_interrupted(live: LiveRun, requester: Requester) -> None:
    # A client that merely goes away leaves its run to the supervisor.
    if await requester.interrupted():
        live.lifecycle.cancel("interrupted at the command line")
