"""Turns an upgrade on disk into a request for a restart, and into host errors for tasks."""

import math
import time

from supervisor.clocks.boottime import uptime
from supervisor.errors import HostError
from supervisor.processes.protocol.messages import TaskResult
from supervisor.processes.versions import import_guard
from supervisor.processes.versions.installed import CodeVersion

# `reason` spends at most this share of the time looking at files, however often it is asked.
CPU_SHARE = 0.01


class UpgradeCheck:
    """Guards this process's imports, and compares its version with the files on disk."""

    def __init__(self, version: CodeVersion) -> None:
        import_guard.install(version.checksums)
        self._version = version
        self._changed: str | None = None
        self._looked_at = -math.inf
        self._least_pause = 0.0

    def reason(self, max_age: float) -> str | None:
        """Why a restart is needed, if it is. A rollback clears it, unless an import was refused."""
        if uptime() - self._looked_at >= max(max_age, self._least_pause):
            self._looked_at, cpu_before = uptime(), time.thread_time()
            self._changed = self._version.changed_module()
            self._least_pause = (time.thread_time() - cpu_before) / CPU_SHARE
        error = (
            import_guard.changed_error(self._changed) if self._changed else import_guard.refusal()
        )
        return str(error) if error else None

    def refusal(self, *, new_keeper: bool) -> TaskResult | None:
        """The result for a task that must not be started, or None."""
        if error := import_guard.refusal():
            return _host_error(error)  # The job may have gone on without the module.
        if new_keeper and (module := self._version.changed_module(import_guard.CHECKING_PACKAGE)):
            return _host_error(import_guard.changed_error(module))
        return None

    def reblame(self, result: TaskResult) -> TaskResult:
        """Name the upgrade if a task could not start: a keeper that meets changed code exits."""
        unexplained = result.kind == "host_error" and result.retry and not result.started
        if unexplained and (module := self._version.changed_module()):
            return _host_error(import_guard.changed_error(module))
        return result


def _host_error(error: HostError) -> TaskResult:
    return TaskResult("host_error", error.problem, started=False, retry=False, remedy=error.remedy)
