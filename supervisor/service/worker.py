"""A worker from start to stop: its folder, its pool, its membership and its signals."""

import asyncio
import contextlib
import dataclasses
import itertools
import socket
from datetime import UTC, datetime
from pathlib import Path

from supervisor.clocks import event_loop, limits
from supervisor.clocks.boottime import uptime
from supervisor.cluster.dask import Dask
from supervisor.cluster.worker.joining import Joiner, WorkerOptions
from supervisor.cluster.worker.links import Links
from supervisor.cluster.worker.run_folders import become_worker, remove_run_folders
from supervisor.config.cluster import ClusterSettings
from supervisor.config.file import DEFAULT_DRAIN
from supervisor.errors import StepclockError
from supervisor.gc_tuning import tune_for_a_service
from supervisor.passwords import proxy_passwords
from supervisor.processes.pool.pool import Pool
from supervisor.runs.secrets import Secrets
from supervisor.service import state_dir
from supervisor.service.control.client import catchable_interrupts
from supervisor.service.daemon.stopping import StopRequest, until
from supervisor.service.monitoring import logs, systemd
from supervisor.text import printable

TICK = 1.0
STOPPING = "it is stopping"


def claim_folder(named: Path | None) -> tuple[state_dir.StateDirLock, str]:
    """Lock the worker's folder, and give the worker its default name.

    With none named, it is the first that no worker holds. So several can share a host, and one
    that is started again sweeps up after the one that died.
    """
    host = socket.gethostname()
    if named:
        if lock := state_dir.try_lock(named.absolute(), service=True):
            return lock, host
        raise StepclockError(f"another worker or a supervisor is using {named}")
    base = state_dir.user_folder()
    for number in itertools.count(1):
        if lock := state_dir.try_lock(base / f"worker-{number}", service=True):
            break
    assert lock
    return lock, host if number == 1 else f"{host}-{number}"


def work(settings: ClusterSettings, options: WorkerOptions, lock: state_dir.StateDirLock) -> None:
    """Be a worker until a signal comes. When this returns, no child is left."""
    dask = Dask(settings)
    tune_for_a_service()
    with contextlib.closing(logs.ConsoleSink()) as console:
        event_loop.run(_Worker(dask, options, lock, console).run())


@dataclasses.dataclass
class _Worker:
    dask: Dask
    options: WorkerOptions
    lock: state_dir.StateDirLock
    console: logs.ConsoleSink

    async def run(self) -> None:
        become_worker(self.options.name, self.lock.folder)
        secrets = Secrets()
        secrets.add(proxy_passwords())
        pool = Pool(self.options.caps, records_dir=str(self.lock.records_dir), warn=self._warn)
        links, stop = Links(pool, self._warn, secrets.hide), StopRequest()
        for number in catchable_interrupts():
            asyncio.get_running_loop().add_signal_handler(number, stop.make, number.name)
        if swept := pool.sweep():
            self._warn(f"ended {swept} processes that an earlier worker left")
        remove_run_folders()
        joining = asyncio.create_task(Joiner(self.dask, links, self.options, self._joined).keep())
        stopping = asyncio.create_task(stop.wait())
        systemd.notify("READY=1")
        try:
            while not (joining.done() or stopping.done()):
                systemd.notify("WATCHDOG=1")
                await asyncio.wait([joining, stopping], timeout=TICK, return_when="FIRST_COMPLETED")
                if not self.lock.is_intact():
                    raise StepclockError(f"{self.lock.folder} was removed under its worker")
            if joining.done():
                joining.result()
            await self._drain(links, stop)
        finally:
            stopping.cancel()
            links.stop_tasks(STOPPING)
            await pool.close()
            remove_run_folders()
            await links.close()
            joining.cancel()
            await asyncio.wait([joining])
        self._log("INFO", "stopped")

    async def _drain(self, links: Links, stop: StopRequest) -> None:
        """Take no more tasks, and give the live ones time to end. A second signal cuts it short."""
        links.refuse(STOPPING)
        longest = DEFAULT_DRAIN + limits.pool_close_limit(limits.DEFAULT_GRACE) + 30
        systemd.notify("STOPPING=1", f"EXTEND_TIMEOUT_USEC={longest * 1e6:.0f}")
        self._log("INFO", f"stopped by {stop.reason}; live work has {DEFAULT_DRAIN:g} s to end")
        deadline = uptime() + DEFAULT_DRAIN
        await until(lambda: not links.is_busy() or stop.is_urgent or uptime() >= deadline)

    def _joined(self, trouble: str | None) -> None:
        if trouble:
            text = f"waiting for the scheduler at {self.dask.address}: {trouble}"
        else:
            text = f'joined the scheduler at {self.dask.address} as "{self.options.name}"'
        self._log("WARNING" if trouble else "INFO", text)
        systemd.notify(f"STATUS={printable(text)}")

    def _warn(self, text: str) -> None:
        self._log("WARNING", text)

    def _log(self, level: str, text: str) -> None:
        """Only what concerns the worker itself. Its tasks' lines go to their supervisor's log."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.console.put(f"{now} {level:<7} {printable(text)}\n")
