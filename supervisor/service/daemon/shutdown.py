"""Stops a supervisor's work in good order: drain, cancel, close the runs, tell people."""

from collections.abc import Callable

from supervisor.clocks import limits
from supervisor.clocks.boottime import uptime
from supervisor.cluster.client.pools import Pools
from supervisor.config.file import Config
from supervisor.runs.log import LabelledLog
from supervisor.service.daemon.runner import Runner
from supervisor.service.daemon.stopping import StopRequest, until
from supervisor.service.monitoring import systemd
from supervisor.service.notifications.notifier import Notifier

# After the last child of a drain, the time for its job to take the result in.
QUIET_FOR = 0.25


class Shutdown:
    """The steps of a stop. Each has a limit, and an urgent stop cuts all but the kill short."""

    def __init__(
        self, stop: StopRequest, runner: Runner, pools: Pools, notifier: Notifier, log: LabelledLog
    ) -> None:
        self._stop = stop
        self._runner = runner
        self._pools = pools
        self._notifier = notifier
        self._log = log

    async def drain(self, config: Config) -> None:
        """Start no more children, and give the live ones `clocks.drain` to end."""
        self._pools.stop_admitting()
        longest = limits.shutdown_limit(
            drain=config.drain, grace=config.grace, db=config.db_clock, notify=config.notify.timeout
        )
        systemd.notify("STOPPING=1", f"EXTEND_TIMEOUT_USEC={longest * 1e6:.0f}")
        self._log.info("{}; live work has {:g} s to end", self._stop.reason, config.drain)
        busy_at = uptime()

        def is_drained() -> bool:
            nonlocal busy_at
            if self._pools.is_busy():
                busy_at = uptime()
            return not self._runner.live or uptime() - busy_at > QUIET_FOR

        await self.wait(is_drained, config.drain)

    async def end_runs(self, config: Config, close_within: float) -> None:
        """Cancel the live runs, wait for their rows to close, and send their notifications."""
        self._pools.stop_admitting()
        self._runner.cancel_all(self._stop.reason or "the supervisor stopped")
        deadline = uptime() + limits.kill_limit(config.grace)
        await until(lambda: not self._pools.is_busy() or uptime() >= deadline)
        self._stop.is_urgent = False
        await self.wait(lambda: not self._runner.live, close_within)
        for job in self._runner.live:
            self._log.bind(job=job).error("its run could not be closed, and will read interrupted")
        self._pools.resume_admitting()
        sending = limits.notify_limit(config.notify.timeout, config.grace)
        await self.wait(lambda: not self._notifier.is_sending(), sending)
        self._notifier.abandon()

    async def wait(self, is_done: Callable[[], bool], limit: float) -> None:
        deadline = uptime() + limit
        await until(lambda: is_done() or uptime() >= deadline or self._stop.is_urgent)
