"""Finds the workers that `status` calls failing: they fail tasks that other workers can do (G8)."""

from collections import defaultdict
from dataclasses import dataclass, field

from supervisor.cluster.client.remote_task import RemoteTask
from supervisor.cluster.client.unfit_workers import ERRORS_IN_A_ROW
from supervisor.processes.protocol.messages import TaskResult

# A worker that has been mended may get no such task for days. After this long, it is not named.
REMEMBER = 3600.0


@dataclass
class _Streak:
    """One worker's host errors in a row."""

    errors: int = 0
    run: int = 0  # of the last
    at: float = 0.0
    is_alone: bool = False  # in a run that met them, another worker had none


@dataclass
class _Work:
    """How the tasks of one job and module have fared."""

    streaks: dict[str, _Streak] = field(default_factory=dict)  # by the worker's instance
    worked_in: int | None = None  # the last run in which one was no host error


class FailingWorkers:
    """The others take over such a worker's tasks, so its runs may all be successes.

    An error that every worker gives is left out. It says more of the job, whose run it fails.
    """

    def __init__(self) -> None:
        self._work: defaultdict[tuple[str, str], _Work] = defaultdict(_Work)

    def note(self, task: RemoteTask, result: TaskResult, now: float) -> None:
        if not task.instance or result.lost or result.kind == "stopped":
            return
        work, run = self._work[task.run.job, task.request.module], task.run.id
        if result.blames_host:
            streak = work.streaks.setdefault(task.instance, _Streak())
            streak.errors, streak.run, streak.at = streak.errors + 1, run, now
        else:
            work.streaks.pop(task.instance, None)
            work.worked_in = run
        for streak in work.streaks.values():
            streak.is_alone |= streak.run == work.worked_in

    def reasons(self, now: float) -> dict[str, str]:
        """By instance. They quote no error, as only a run knows which secrets to hide in one."""
        found = {}
        for (job, _), work in self._work.items():
            work.streaks = {key: it for key, it in work.streaks.items() if now - it.at < REMEMBER}
            for instance, streak in work.streaks.items():
                if streak.is_alone and streak.errors >= ERRORS_IN_A_ROW:
                    see = f"see `stepclock logs --run {streak.run}`"
                    found[instance] = f"tasks of {job} end there as host errors; {see}"
        return found
