"""A supervisor from start to stop: builds its parts, repeats its duties, and handles signals."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import Any

from supervisor.clocks import limits
from supervisor.cluster.client.pool import ClusterPool
from supervisor.cluster.client.pools import Pools
from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.gc_tuning import tune_for_a_service
from supervisor.processes.pool.pool import Pool
from supervisor.runs.job import Job
from supervisor.runs.log import LabelledLog
from supervisor.runs.secrets import Secrets
from supervisor.service.control.client import catchable_interrupts
from supervisor.service.control.server import ControlServer
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.cluster_log import ClusterLog
from supervisor.service.daemon.conditions import Conditions
from supervisor.service.daemon.database import Database
from supervisor.service.daemon.heartbeat import Heartbeat
from supervisor.service.daemon.integrity import IntegrityChecker
from supervisor.service.daemon.pruner import PruningDuty
from supervisor.service.daemon.publisher import Publisher
from supervisor.service.daemon.reloader import Reloader
from supervisor.service.daemon.remote_requests import RemoteRequests
from supervisor.service.daemon.requests import RequestHandler
from supervisor.service.daemon.runner import Runner
from supervisor.service.daemon.scheduler import Scheduler
from supervisor.service.daemon.shutdown import Shutdown
from supervisor.service.daemon.stopping import StopRequest
from supervisor.service.daemon.upkeep import Upkeep
from supervisor.service.monitoring import logs, systemd
from supervisor.service.notifications.notifier import Notifier
from supervisor.service.state_dir import StateDirLock
from supervisor.weight import Weight

BUSY_TICK, IDLE_TICK = 0.5, 2.5
Duty = Callable[[], Awaitable[None]]


class Daemon:
    """The one supervisor of a `state_dir`, on the main thread's event loop.

    The service follows the schedules, and stops on a signal. A supervisor that a command started
    follows none, and stops when that command is done. When `run` returns, no child is left.
    """

    def __init__(
        self,
        config: Config,
        jobs: dict[str, Job[Any]],
        lock: StateDirLock,
        *,
        is_service: bool,
        console: logs.ConsoleSink | None = None,
    ) -> None:
        self._lock, self._is_service = lock, is_service
        self._log = log = LabelledLog(Secrets())
        self._stop = stop = StopRequest()
        self._conditions = conditions = Conditions(log)
        self._pool = pool = Pool(Weight(), records_dir=str(lock.records_dir), warn=log.error)
        self.cluster = ClusterPool(config.cluster) if config.cluster else None
        self._pools = pools = Pools(pool, self.cluster)
        notifier = Notifier(pool, log)
        self._active = active = ActiveConfig(config, jobs, pool, notifier, log.secrets)
        self._database = database = Database(active, schedules_jobs=is_service)
        self.runner = runner = Runner(active, database, pools, notifier, log)
        self._scheduler = scheduler = Scheduler(active, database, runner, conditions)
        self._publisher = publisher = Publisher(
            lock,
            active,
            database,
            runner,
            scheduler,
            pools,
            notifier,
            conditions,
            stop,
            log,
            is_service=is_service,
        )
        self.requests = RequestHandler(active, database, runner, publisher, stop, log)
        self.server = ControlServer(lock.folder, self.requests.answer)
        remote = RemoteRequests(database, self.requests, stop, log, is_service=is_service)
        self._heartbeat = Heartbeat(
            active, database, runner, pools, publisher, remote, conditions, log
        )
        self._reloader = Reloader(active, database, conditions, log, console)
        self._upkeep = Upkeep(lock, active, self.server, pool, stop, conditions, log, console)
        self._pruning = PruningDuty(active, database, conditions, log)
        self._cluster_log = ClusterLog(self.cluster, log)
        self._shutdown = Shutdown(stop, runner, pools, notifier, log)

    async def run(self, command: Duty | None = None) -> None:
        """Start, work until stopped or until `command` returns, and shut down."""
        duties: dict[str, asyncio.Task[None]] = {}
        self._catch_signals()
        try:
            await self._unless_stopped(self._start())
            if self._stop.reason:
                return
            for name, duty in self._duties().items():
                duties[name] = asyncio.create_task(self._repeat(name, duty))
            tune_for_a_service()
            await self._unless_stopped(command() if command else self._serve())
            if scheduling := duties.get("scheduler"):
                scheduling.cancel()
            await self._shut_down()
        finally:
            self.server.close()
            for task in duties.values():
                task.cancel()
            await self._pools.close()
            await self._database.close()
        if not self._lock.is_intact():
            raise StepclockError(f"{self._lock.folder} was removed under its supervisor")
        self._publisher.publish()
        if self._is_service:
            self._log.info("stopped")

    async def _start(self) -> None:
        config, database = self._active.config, self._database
        if swept := self._pool.sweep():
            self._log.warning("ended {} processes that an earlier supervisor left", swept)
        if self.cluster and self._is_service:
            self.cluster.start()
        await database.writer.open()
        try:
            async with asyncio.timeout(2 * config.db_clock):
                await database.declare_jobs()
                await self._heartbeat.beat()
        except TimeoutError:
            trouble = database.writer.trouble or "no answer"
            raise StepclockError(f"the database takes no writes: {trouble}") from None
        if self._is_service and (address := config.metrics.address()):
            from supervisor.service.monitoring import metrics

            self._metrics_server = await metrics.listen(
                address, self._publisher.snapshot_and_health
            )
        await self.server.listen()
        self._publisher.publish()

    def _duties(self) -> dict[str, Duty]:
        """The duties by name.

        Each is one pass with its own wait, repeated until the supervisor stops.
        """
        duties: dict[str, Duty] = {
            "tick": self._tick,
            "heartbeat": self._heartbeat.wait_and_beat,
            "pruner": self._pruning.wait_and_prune,
        }
        if self._is_service:
            duties["scheduler"] = self._scheduler.start_next
            duties["reloader"] = self._reloader.wait_and_reload
            if not self._active.config.shared:
                checker = IntegrityChecker(self._database, self._conditions)
                duties["integrity check"] = checker.check_if_needed
        return duties

    async def _repeat(self, name: str, duty: Duty) -> None:
        """Run a duty again and again.

        One that fails is a fault in `status` until it next succeeds.
        """
        while True:
            try:
                await duty()
            except Exception as error:
                self._conditions.set(("duty", name), f"the {name} failed: {error}")
                if not isinstance(error, StepclockError):
                    self._log.stack(error, "ERROR")
                await asyncio.sleep(self._active.config.heartbeat)
            else:
                self._conditions.clear(("duty", name))

    async def _tick(self) -> None:
        pace = BUSY_TICK if self.runner.live else IDLE_TICK
        await asyncio.sleep(min(pace, self._active.config.heartbeat))
        await self._upkeep.check()
        self._cluster_log.log_changes()
        for live in self.runner.live.values():
            live.lifecycle.save_progress()
        self._publisher.publish()

    async def _serve(self) -> None:
        systemd.notify("READY=1")
        self._log.info("serving {} jobs from {}", len(self._active.jobs), self._active.config.path)
        await self._stop.wait()

    async def _shut_down(self) -> None:
        config = self._active.config
        # A command that is done has already waited for its run's row, and may have given up on it.
        close_within = config.db_clock if self._stop.reason else 0
        if not self._lock.is_intact():
            close_within = limits.DEREGISTER_LIMIT  # A SQLite file has probably gone with it.
        if self._stop.reason is None:
            self._stop.make("its command has ended")
        if self._is_service:
            await self._shutdown.drain(config)
        await self._shutdown.end_runs(config, close_within)
        await self._shutdown.wait(lambda: not self.has_clients(), limits.ANSWER_LIMIT)

    def has_clients(self) -> bool:
        return bool(self.server.connections or self.requests.in_progress)

    def _catch_signals(self) -> None:
        loop = asyncio.get_running_loop()
        for number in catchable_interrupts():
            reason = f"the supervisor was stopped by {number.name}"
            loop.add_signal_handler(number, self._stop.make, reason)
        if self._is_service:
            loop.add_signal_handler(signal.SIGHUP, self._reloader.request)

    async def _unless_stopped(self, work: Awaitable[None]) -> None:
        task, stop = asyncio.ensure_future(work), asyncio.ensure_future(self._stop.wait())
        await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()
        if not task.cancel():
            task.result()
