"""A worker's private folder for each run, and the task that prepares it."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Hashable
from pathlib import Path

from supervisor.cluster.messages import Prepare
from supervisor.errors import HostError
from supervisor.processes.child import worker_folders
from supervisor.processes.linux import tmpdir
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.messages import TaskResult
from supervisor.processes.protocol.task import unpack


def become_worker(name: str, state_dir: Path) -> None:
    """Tell all later children where they are. Call it before the first keeper starts."""
    os.environ[worker_folders.NAME_VARIABLE] = name
    os.environ[worker_folders.STATE_VARIABLE] = str(state_dir)


def remove_run_folders() -> None:
    """Call it only while no child lives: after the sweep, and after the pool has closed."""
    tmpdir.remove(worker_folders.worker_run_folder("").rstrip("/"))


class RunFolder:
    """One run's folder. Its preparation is made once for all the run's tasks, unless it fails.

    A supervisor may link again within a run, before the worker has given up the old link. So the
    worker's sessions share `users`, which counts them for each folder.
    """

    def __init__(self, prepare: Prepare, pool: Pool, group: Hashable, users: Counter[str]) -> None:
        self._path, self._users = worker_folders.worker_run_folder(prepare.key), users
        users[self._path] += 1
        self._request, self._pool, self._group = prepare.request, pool, group
        self._preparing: asyncio.Task[TaskResult | None] | None = None

    async def prepared(self) -> TaskResult | None:
        """Wait for the preparation. If it fails, returns the result for the task that waited."""
        preparing = self._preparing = self._preparing or asyncio.create_task(self._prepare())
        if (refusal := await asyncio.shield(preparing)) and self._preparing is preparing:
            self._preparing = None
        return refusal

    async def remove(self) -> None:
        """Remove it once no child of the run is left to write in it (G2)."""
        if self._preparing:
            self._preparing.cancel()
        while self._pool.has_children(self._group):
            self._pool.stop_warm_children(self._group)
            await asyncio.sleep(0.01)
        self._users -= Counter([self._path])
        if self._path not in self._users:
            with contextlib.suppress(OSError):  # It was never made.
                os.rename(self._path, doomed := f"{self._path}.{os.urandom(4).hex()}")
                for _ in tmpdir.remove_in_slices(doomed):
                    await asyncio.sleep(tmpdir.SLICE / 4)

    async def _prepare(self) -> TaskResult | None:
        try:
            os.makedirs(self._path, 0o700, exist_ok=True)
            unpack(await self._pool.call_once(self._request, self._group, TaskObserver()))
        except Exception as error:
            detail = f'"{self._request.name}" failed: {error}'
            may_pass = isinstance(error, HostError) and error.retry
            return TaskResult("host_error", detail, started=False, retry=may_pass)
        return None
