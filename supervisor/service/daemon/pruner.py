"""Removes the runs that are older than the retention, once an hour."""

import asyncio

from supervisor.clocks.boottime import uptime
from supervisor.runs.log import Log
from supervisor.service.daemon.active_config import ActiveConfig
from supervisor.service.daemon.conditions import Conditions, Severity
from supervisor.service.daemon.database import Database
from supervisor.store.ownership.owners import Fenced
from supervisor.store.run_pruner import RunPruner

PRUNE_EVERY = 3600.0


class PruningDuty:
    """Makes a pass of `RunPruner` when one is due. What that could not remove becomes a note."""

    def __init__(
        self, active: ActiveConfig, database: Database, conditions: Conditions, log: Log
    ) -> None:
        self._active = active
        self._database = database
        self._conditions = conditions
        self._log = log
        self._pruner = RunPruner()
        self._next_at = uptime()

    async def wait_and_prune(self) -> None:
        await asyncio.sleep(self._next_at - uptime())
        config, writer = self._active.config, self._database.writer
        try:
            removed = await self._pruner.remove_ended_before(
                writer, writer.now() - config.retention
            )
        except Fenced:
            self._next_at = uptime() + config.heartbeat  # The heartbeat joins again meanwhile.
            return
        if removed:
            self._log.info("pruned {} old runs", removed)
        if problem := self._pruner.problem:
            self._conditions.set("pruning", problem, Severity.NOTE)
        else:
            self._conditions.clear("pruning")
        self._next_at = uptime() + min(PRUNE_EVERY, max(config.retention, 1))
