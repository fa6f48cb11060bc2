"""A supervisor from start to stop: its loops, its signals and its drain."""

import asyncio
import contextlib
import gc
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from supervisor.clocks import event_loop
from supervisor.config.file import Config, load_config
from supervisor.errors import ConfigError, HostError, StepclockError
from supervisor.runs.job import Job
from supervisor.runs.kinds import load_jobs
from supervisor.service import state_dir
from supervisor.service.control.client import ANSWER_LIMIT, INTERRUPTS
from supervisor.service.control.server import Control
from supervisor.service.daemon.publisher import Publisher
from supervisor.service.daemon.supervisor import Supervisor
from supervisor.service.monitoring import logs, systemd
from supervisor.store.ownership.owners import Fenced
from supervisor.store.ownership.run_writes import NotStarted, SlotTaken

T = TypeVar("T")
BUSY_TICK, IDLE_TICK = 0.5, 2.5
PRUNE_EVERY = 3600.0
# After the last child of a drain, the time for its job to take the result in.
QUIET_FOR = 0.25
# New objects, as by default. At the figure that commands start with, dead cycles pile up.
COLLECT_AFTER = 700
_NEED_RESTART: dict[str, Callable[[Config], object]] = {
    "state_dir": lambda config: config.state_dir,
    "database": lambda config: config.database,
    "clocks.db, set or derived,": lambda config: config.db_clock,
    "clocks.lease, set or derived,": lambda config: config.shared and config.lease,
    "clocks.grace": lambda config: config.shared and config.clocks.get("grace"),
    "metrics.listen": lambda config: config.metrics.listen,
}


def serve(config: Config) -> None:
    jobs = load_jobs(config)  # A bad file is refused before anything is made.
    deadline = time.monotonic() + ANSWER_LIMIT
    while not (claim := state_dir.claim(config.state_dir, service=True)):
        if time.monotonic() > deadline:
            raise StepclockError(f"{state_dir.name_holder(config.state_dir)} is running already")
        time.sleep(0.1)
    with _holding(claim), contextlib.closing(_threaded(logs.Console)) as console:
        _live(config, jobs, claim, console, None)


def live_for(config: Config, claim: state_dir.Claim, errand: Callable[[], T]) -> T:
    """Be the supervisor for as long as `errand` takes, in a thread."""
    outcome: Future[T] = Future()

    def do_errand() -> None:
        try:
            outcome.set_result(errand())
        except BaseException as error:
            outcome.set_exception(error)

    with _holding(claim):
        _live(config, load_jobs(config), claim, None, do_errand)
    return outcome.result()


@contextlib.contextmanager
def _holding(claim: state_dir.Claim) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HostError(f"cannot start in {claim.folder}: {error}") from error
    finally:
        claim.release()


def _live(
    config: Config,
    jobs: dict[str, Job[Any]],
    claim: state_dir.Claim,
    console: logs.Console | None,
    errand: Callable[[], None] | None,
) -> None:
    async def live() -> None:
        await Life(Supervisor(config, jobs, claim, service=errand is None), console).live(errand)

    logs.open_sinks(config, console)
    event_loop.run(live())


def _threaded(start: Callable[[], Any]) -> Any:
    try:
        return start()
    except RuntimeError as error:
        raise HostError(f"the host has no room for a supervisor: {error}") from None


class Life:
    def __init__(self, supervisor: Supervisor, console: logs.Console | None) -> None:
        self._supervisor = supervisor
        self._log = supervisor.log
        self._console = console
        self._publisher = Publisher(supervisor)
        self._control = Control(supervisor)
        self._stop, self._hurry = asyncio.Event(), asyncio.Event()
        self._changed, self._reload = asyncio.Event(), asyncio.Event()

    async def live(self, errand: Callable[[], None] | None) -> None:
        supervisor, loops = self._supervisor, []
        self._catch_signals()
        try:
            await self._unless_stopped(self._open())
            if self._stop.is_set() and errand:
                raise StepclockError("stopped while it was starting")
            if self._stop.is_set():
                return
            chores = [self._turn, self._beat, self._prune]
            chores += [] if errand else [self._schedule, self._reread]
            loops = [asyncio.create_task(self._repeat(chore)) for chore in chores]
            gc.freeze()
            gc.set_threshold(COLLECT_AFTER)
            if errand:
                thread = threading.Thread(target=errand, name="client", daemon=True)
                _threaded(thread.start)
                await self._unless_stopped(self._outlast(thread))
            else:
                systemd.tell("READY=1")
                self._log.info(
                    "serving {} jobs from {}", len(supervisor.jobs), supervisor.config.path
                )
                await self._stop.wait()
            await self._wind_down()
        finally:
            self._control.close()
            for loop in loops:
                loop.cancel()
            await supervisor.close()
        if not supervisor.claim.is_intact():
            raise StepclockError(f"{supervisor.claim.folder} was removed under its supervisor")
        self._publisher.publish()
        if supervisor.service:
            self._log.info("stopped")

    async def _outlast(self, errand: threading.Thread) -> None:
        """Runs that other commands have started through us are seen to their end too."""

        def working() -> list[str]:
            return [name for name, live in self._supervisor.live.items() if live.execution.working]

        await _until(lambda: not errand.is_alive())
        if guests := ", ".join(working()):
            with contextlib.suppress(OSError):
                os.write(2, f"staying up for another command's run of {guests}\n".encode())
        await _until(lambda: not (working() or self._control.clients))

    async def _open(self) -> None:
        supervisor = self._supervisor
        await supervisor.watch.writer.open()
        try:
            async with asyncio.timeout(2 * supervisor.config.db_clock):
                await supervisor.declare_jobs()
                await supervisor.heartbeat(self._publisher.snapshot)
        except TimeoutError:
            trouble = supervisor.watch.writer.trouble or "no answer"
            raise StepclockError(f"the database takes no writes: {trouble}") from None
        if supervisor.service and (address := supervisor.config.metrics.address()):
            from supervisor.service.monitoring import metrics

            self._listener = await metrics.listen(address, self._publisher.look)
        supervisor.on_change = self._note_change
        await self._control.open()
        self._publisher.publish()

    def _note_change(self) -> None:
        self._publisher.publish()
        self._changed.set()

    def _catch_signals(self) -> None:
        loop = asyncio.get_running_loop()
        for number in INTERRUPTS:
            if number == signal.SIGHUP and self._supervisor.service:
                loop.add_signal_handler(number, self._reload.set)
            elif number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                loop.add_signal_handler(number, self._on_stop_signal, number)

    def _on_stop_signal(self, number: signal.Signals) -> None:
        if self._stop.is_set():
            self._hurry.set()
        self._supervisor.stopping = f"the supervisor was stopped by {number.name}"
        self._stop.set()

    async def _unless_stopped(self, work: Awaitable[None]) -> None:
        task, stop = asyncio.ensure_future(work), asyncio.ensure_future(self._stop.wait())
        await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()
        if not task.cancel():
            task.result()

    async def _repeat(self, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await chore()
            except Exception as error:
                self._log.error("{}: {}", chore.__name__.strip("_"), error)
                if not isinstance(error, StepclockError):
                    self._log._stack(error, "ERROR")
                await asyncio.sleep(self._supervisor.config.heartbeat)

    async def _turn(self) -> None:
        config, live = self._supervisor.config, self._supervisor.live
        await asyncio.sleep(min(BUSY_TICK if live else IDLE_TICK, config.heartbeat))
        if not self._supervisor.claim.is_intact():
            # Another supervisor could now start beside us.
            self._supervisor.stopping = "its state_dir was removed"
            self._stop.set()
            self._hurry.set()
            return
        for running in live.values():
            running.execution.save_progress()
        self._publisher.publish()

    async def _beat(self) -> None:
        supervisor = self._supervisor
        await asyncio.sleep(supervisor.config.heartbeat)
        try:
            await supervisor.heartbeat(self._publisher.snapshot)
        except Fenced as error:
            self._log.error("{}; joining again as a new owner", error)
            await supervisor.rejoin()
            await supervisor.heartbeat(self._publisher.snapshot)
            # The old connection's caches are old cycles, which may not be collected for days.
            asyncio.get_running_loop().call_soon(gc.collect)
        if supervisor.jobs.keys() - supervisor.watch.standings.keys():
            await supervisor.declare_jobs()  # Someone has deleted a job's row.
        self._changed.set()

    async def _prune(self) -> None:
        supervisor = self._supervisor
        if removed := await supervisor.watch.prune(supervisor.config.retention):
            self._log.info("pruned {} old runs", removed)
        if problem := supervisor.watch.pruner.problem:
            self._log.warning("{}", problem)
        await asyncio.sleep(min(PRUNE_EVERY, max(supervisor.config.retention, 1)))

    async def _schedule(self) -> None:
        """Woken by each heartbeat too, so a suspend or a clock change is noticed within one."""
        supervisor = self._supervisor
        self._changed.clear()
        turns = {name: turn for name in supervisor.jobs if (turn := supervisor.next_turn(name))}
        name = min(turns, key=lambda name: turns[name].wait, default=None)
        if name is None or supervisor.stopping:
            await self._changed.wait()
        elif turns[name].wait > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), turns[name].wait)
        else:
            # One at a time, which gives other hosts their chance at the rest.
            try:
                await asyncio.shield(supervisor.start(name, {}, turns[name].slot).opened)
                supervisor.timetables[name].taken(turns[name].slot)
            except NotStarted as error:
                if isinstance(error, SlotTaken):
                    supervisor.timetables[name].taken(turns[name].slot)
                await supervisor.declare_jobs()  # Our view was out of date.
                await asyncio.sleep(0.05)

    async def _reread(self) -> None:
        await self._reload.wait()
        self._reload.clear()
        supervisor = self._supervisor
        try:
            config = load_config(supervisor.config.path)
            jobs = load_jobs(config)
            for key, value in _NEED_RESTART.items():
                if value(config) != value(supervisor.config):
                    raise ConfigError(f"a change of {key} takes a restart")
            logs.open_sinks(config, self._console)
        except StepclockError as error:
            note = f"reload refused, and the old settings stay in force: {error}"
            supervisor.notes["reload"] = supervisor.secrets.hide(note)
            self._log.error(note)
        else:
            supervisor.notes.pop("reload", None)
            supervisor.configure(config, jobs)
            await supervisor.declare_jobs()
            self._log.info("reloaded {} jobs from {}", len(jobs), config.path)
        self._note_change()

    async def _wind_down(self) -> None:
        supervisor, pool = self._supervisor, self._supervisor.pool
        config, signalled = supervisor.config, self._stop.is_set()
        reason = supervisor.stopping = supervisor.stopping or "its command has ended"
        pool.stop_admitting()
        if supervisor.service:
            longest = config.drain + config.grace + config.db_clock + config.notify.timeout + 30
            systemd.tell("STOPPING=1", f"EXTEND_TIMEOUT_USEC={longest * 1e6:.0f}")
            self._log.info("{}; live work has {:g} s to end", reason, config.drain)
            await self._drain(config.drain)
        await supervisor.cancel_all(reason, 0)
        await self._wait(lambda: not pool.is_busy(), config.grace + 5, hurry=False)
        self._hurry.clear()
        await self._wait(lambda: not supervisor.live, config.db_clock if signalled else 0)
        for name in supervisor.live:
            self._log._bind(job=name).error(
                "its run could not be closed, and will read interrupted"
            )
        pool.resume_admitting()
        await self._wait(lambda: not supervisor.notifier.sending, config.notify.timeout + 2)
        await self._wait(lambda: not self._control.clients, ANSWER_LIMIT)

    async def _drain(self, limit: float) -> None:
        supervisor, busy_at = self._supervisor, time.monotonic()

        def drained() -> bool:
            nonlocal busy_at
            if supervisor.pool.is_busy():
                busy_at = time.monotonic()
            return not supervisor.live or time.monotonic() - busy_at > QUIET_FOR

        await self._wait(drained, limit)

    async def _wait(self, done: Callable[[], bool], limit: float, *, hurry: bool = True) -> None:
        end = time.monotonic() + limit
        await _until(lambda: done() or time.monotonic() >= end or (hurry and self._hurry.is_set()))


async def _until(condition: Callable[[], bool]) -> None:
    while not condition():
        await asyncio.sleep(0.02)
