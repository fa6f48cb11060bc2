"""Remembers which workers fail a run's tasks, as for want of a module, Chromium or a network."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from supervisor.cluster.client.remote_task import RemoteTask
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.protocol.messages import TaskResult

# After so many transient host errors in a row, a worker is passed over for so many seconds.
ERRORS_IN_A_ROW = 3
PASS_OVER = 30.0


@dataclass
class _Record:
    errors: int = 0  # in a row
    unfit_until: float = -math.inf


class UnfitWorkers:
    """Such a worker fails at once, so it is always free, and would be given most of the tasks."""

    def __init__(self) -> None:
        # By run, and then by the tasks' module and the worker's address in Dask.
        self._records: dict[Hashable, defaultdict[tuple[str, str], _Record]] = {}
        self._failed_on: WeakKeyDictionary[TaskObserver, set[str]] = WeakKeyDictionary()

    def failed_on(self, item: TaskObserver) -> set[str]:
        """Where an item has met host errors. A job's own retry, a new task, avoids those too."""
        return self._failed_on.setdefault(item, set())

    def candidates(self, task: RemoteTask, ready: Collection[str], now: float) -> frozenset[str]:
        """The workers to choose from. If none is fit, any may say again what it lacks."""
        fit = self._fit(task, ready, now) or frozenset(ready)
        return fit - task.failed_on or fit

    def judge(
        self, task: RemoteTask, result: TaskResult, ready: Collection[str], now: float
    ) -> TaskResult:
        """Note how a task ended. A fault that waiting would not mend is retried elsewhere."""
        if not task.address or result.lost:
            return result
        records = self._records.setdefault(task.run, defaultdict(_Record))
        record = records[task.request.module, task.address]
        if not result.blames_host:
            record.errors = 0
            task.failed_on.clear()
            return result
        task.failed_on.add(task.address)
        record.errors += 1
        if not result.retry and (task.request.repeatable or not result.started):
            record.unfit_until = math.inf
            return result._replace(retry=bool(self._fit(task, ready, now)))
        if record.errors >= ERRORS_IN_A_ROW and record.unfit_until <= now:
            record.unfit_until = now + PASS_OVER
            if self._fit(task, ready, now):
                why = f"for {PASS_OVER:g} s, after {record.errors} host errors in a row"
                task.observer.line("WARNING", f'worker "{task.worker}" is passed over {why}')
        return result

    def forget(self, run: Hashable) -> None:
        self._records.pop(run, None)

    def _fit(self, task: RemoteTask, ready: Collection[str], now: float) -> frozenset[str]:
        records = self._records.get(task.run) or defaultdict(_Record)
        return frozenset(a for a in ready if records[task.request.module, a].unfit_until <= now)
