"""Counts a tree's processes, threads and memory, and compares them with its allowance (G3)."""

import contextlib
import os
from collections.abc import Collection

from supervisor.clocks.boottime import uptime
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.linux import tree
from supervisor.processes.linux.identity import Identity, ProcessStat, stat
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import LogLine, TaskRequest, TaskResult, Usage
from supervisor.processes.recovery import pid_records

# Seconds into a task, and from then on. A quicker task is counted only if its child stays warm.
FIRST_CENSUS = 0.1
CENSUS_INTERVAL = 0.25


class Census:
    """Also keeps the supervisor's figures and this keeper's pid record up to date."""

    def __init__(self, supervisor: Channel, record_path: str | None) -> None:
        self._supervisor = supervisor
        self._record_path = record_path
        self._recorded: set[Identity] = set()
        self._reported = Usage()
        self._taken_at = 0.0

    def take(self, child: ChildHandle) -> TaskResult | None:
        """Count the tree once. Returns the task's result if it has passed its allowance."""
        self._taken_at = uptime()
        if lone := _lone_child(child.pid):
            processes = [lone]  # It dies with its keeper, so it needs no record.
        else:
            processes = tree.descendants(os.getpid())
            self._record({process.identity for process in processes})
        usage = _measure(processes, child.request.memory)
        if usage != self._reported and not self._supervisor.unsent:
            self._supervisor.send(usage)
            self._reported = usage
        if child.fork:  # Its template has a place of its own under the caps, beside the allowance.
            usage = usage._replace(processes=usage.processes - 1, threads=usage.threads - 1)
        return _excess(usage, child.request)

    def may_stay_warm(self, child: ChildHandle) -> bool:
        """Count a child between tasks, if that is due: many quick ones may leak as one long one."""
        is_due = uptime() - max(self._taken_at, child.forked_at) >= CENSUS_INTERVAL
        excess = self.take(child) if is_due else None
        if excess:
            self._supervisor.queue(LogLine("WARNING", f"its child is replaced: {excess.detail}"))
        return not excess

    def reset(self) -> None:
        """The tree is empty, and the supervisor counts it as such."""
        self._reported = Usage()

    def _record(self, identities: set[Identity]) -> None:
        if self._record_path and not identities <= self._recorded:
            pid_records.record(self._record_path, identities)
            self._recorded = identities


def _lone_child(pid: int) -> ProcessStat | None:
    """The child, if it is our only descendant. `tree.descendants` reads every pid of the host."""
    found = stat(pid)
    with contextlib.suppress(OSError):  # Not every kernel has these files.
        if found and found.threads == 1 and not _children(pid) and _children(os.getpid()) == [pid]:
            return found
    return None


def _children(pid: int) -> list[int]:
    with open(f"/proc/{pid}/task/{pid}/children", "rb", buffering=0) as file:
        return list(map(int, file.read(4096).split()))


def _measure(processes: Collection[ProcessStat], memory_limit: int | None) -> Usage:
    """Zombies count, as they do against the host's limits."""
    memory = sum(process.resident for process in processes)
    if memory_limit is not None and memory > memory_limit:
        # RSS counts a shared page once for each process. PSS is fair but slow to read, so it is
        # read only when RSS is over the limit.
        memory = sum(map(_proportional_size, processes))
    return Usage(len(processes), sum(process.threads for process in processes), memory)


def _proportional_size(process: ProcessStat) -> int:
    import psutil

    try:
        return psutil.Process(process.identity.pid).memory_full_info().pss
    except psutil.AccessDenied:
        return process.resident
    except psutil.Error:
        return 0


def _excess(usage: Usage, allowance: TaskRequest) -> TaskResult | None:
    if usage.processes > allowance.processes:
        key, used, allowed = "processes", f"{usage.processes} processes", f"{allowance.processes}"
    elif usage.threads > allowance.threads:
        key, used, allowed = "threads", f"{usage.threads} threads", f"{allowance.threads}"
    elif allowance.memory is not None and usage.memory > allowance.memory:
        key, used = "memory", f"{usage.memory >> 20} MiB of memory"
        allowed = f"{allowance.memory >> 20} MiB"
    else:
        return None
    detail = f"{used}, over its allowance of {allowed}"
    return TaskResult("over_limit", detail, remedy=_remedy(key, allowance))


def _remedy(key: str, request: TaskRequest) -> str:
    if request.from_executor:
        return f"give the Executor more `{key}`"
    remedy = f"raise `{key}` in the job's table"
    if request.execs or request.browser or key == "memory":
        return remedy
    return (
        f"{remedy}; if it starts a browser, a job needs `browser = true`, "
        "and a plug-in's Task needs need=Need(processes=32, threads=320, browser=True)"
    )
