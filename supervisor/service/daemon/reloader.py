"""Reads the configuration again on SIGHUP."""

import asyncio
from collections.abc import Callable

from supervisor.config.file import Config, load_config
from supervisor.errors import ConfigError, StepclockError
from supervisor.runs.kinds import load_jobs
from supervisor.runs.log import Log
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions, Severity
from supervisor.service.daemon.database import Database
from supervisor.service.daemon.heartbeat import FILE_INCIDENT
from supervisor.service.monitoring import logs

_NEED_RESTART: dict[str, Callable[[Config], object]] = {
    "state_dir": lambda config: config.state_dir,
    "database": lambda config: config.database,
    "clocks.db, set or derived,": lambda config: config.db_clock,
    "clocks.lease, set or derived,": lambda config: config.shared and config.lease,
    "clocks.grace": lambda config: config.shared and config.clocks.get("grace"),
    "[cluster]": lambda config: config.cluster,
    "metrics.listen": lambda config: config.metrics.listen,
}


class Reloader:
    """Puts a valid file in force. A bad one is reported, and changes nothing."""

    def __init__(
        self,
        active: ActiveConfig,
        database: Database,
        conditions: Conditions,
        log: Log,
        console: logs.ConsoleSink | None,
    ) -> None:
        self._active = active
        self._database = database
        self._conditions = conditions
        self._log = log
        self._console = console
        self._requested = asyncio.Event()

    def request(self) -> None:
        self._requested.set()

    async def wait_and_reload(self) -> None:
        await self._requested.wait()
        self._requested.clear()
        try:
            config = load_config(self._active.config.path)
            jobs = load_jobs(config)
            for key, value in _NEED_RESTART.items():
                if value(config) != value(self._active.config):
                    raise ConfigError(f"a change of {key} takes a restart")
            logs.open_sinks(config, self._console)
        except StepclockError as error:
            note = f"reload refused, and the old settings stay in force: {error}"
            self._conditions.set("reload", note, Severity.NOTE)
            return
        self._active.replace(config, jobs)
        try:
            await self._database.declare_jobs()
        except StepclockError:
            self.request()  # The schedules must not stay as they were.
            raise
        self._conditions.clear("reload")
        self._conditions.clear(FILE_INCIDENT)
        self._log.info("reloaded {} jobs from {}", len(jobs), config.path)
