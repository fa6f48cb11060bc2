"""Checks that the supervisor's own files and code are still in place, and mends what it can."""

from supervisor.errors import StepclockError
from supervisor.processes.pool.pool import Pool
from supervisor.runs.log import Log
from supervisor.service.control.server import ControlServer
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions
from supervisor.service.daemon.stopping import StopRequest
from supervisor.service.monitoring import logs
from supervisor.service.state_dir import StateDirLock

# Seconds. A look at every tick would double the idle CPU time. Each run's start looks afresh.
UPGRADE_LOOK_EVERY = 4.0


class Upkeep:
    """Makes a removed log, socket or liveness file again. What it can't mend becomes a fault."""

    def __init__(
        self,
        lock: StateDirLock,
        active: ActiveConfig,
        server: ControlServer,
        pool: Pool,
        stop: StopRequest,
        conditions: Conditions,
        log: Log,
        console: logs.ConsoleSink | None,
    ) -> None:
        self._lock = lock
        self._active = active
        self._server = server
        self._pool = pool
        self._stop = stop
        self._conditions = conditions
        self._log = log
        self._console = console

    async def check(self) -> None:
        if not self._lock.is_intact():
            if self._stop.reason is None:  # Another supervisor could now start beside us.
                self._stop.make("its state_dir was removed", urgent=True)
            return
        for mend in (self._mend_log, self._mend_socket, self._mend_state_files):
            try:
                await mend()
            except (OSError, StepclockError) as error:
                self._conditions.set(mend, f"a removed file cannot be made again: {error}")
            else:
                self._conditions.clear(mend)
        if outdated := self._pool.outdated(max_age=UPGRADE_LOOK_EVERY):
            self._conditions.set("outdated", outdated)
        else:
            self._conditions.clear("outdated")

    async def _mend_log(self) -> None:
        config = self._active.config
        if not all(path.exists() for path in logs.current_files(config)):
            logs.open_sinks(config, self._console)
            self._log.warning(
                "the log in {} had been removed; it starts again here", config.log_dir
            )

    async def _mend_socket(self) -> None:
        if not self._server.is_reachable():
            await self._server.listen()
            self._log.warning("the control socket had been removed; it has been made again")

    async def _mend_state_files(self) -> None:
        self._lock.liveness.reopen_if_removed()
        self._lock.records_dir.mkdir(0o700, exist_ok=True)
