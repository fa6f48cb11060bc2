"""Finds and kills what is left when a supervisor and its keeper died together.

Any of three things proves that a process was ours: its identity in a keeper's pid record, one of
our tags, or descent from such a process. All three are used, because a record is one census old
and a process can drop its tags.
"""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import SWEEP_LIMIT
from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.linux.identity import Identity, ProcessStat, is_alive, send_signals, stat
from supervisor.processes.recovery import pid_records


class SweepResult(NamedTuple):
    killed: int
    complete: bool  # nothing of that supervisor's is left


def sweep_folder(folder: str, warn: Callable[[str], None]) -> int:
    """Sweep for each pid record in `folder`, whose lock the caller holds. Returns the kills."""
    by_supervisor = defaultdict(list)
    for name in {name.removesuffix(".new") for name in os.listdir(folder)}:
        key = process_tags.supervisor_token(name), name.partition("@")[2]
        by_supervisor[key].append(os.path.join(folder, name))
    killed = 0
    for (token, written_in), paths in by_supervisor.items():
        records = [pid_records.read(path) for path in paths]
        bases = sorted({base for record in records for base in record.tmp_bases})
        if token and written_in == pid_records.folder_id(folder):
            result = sweep(token, {one for record in records for one in record.processes}, bases)
            killed += result.killed
            if not result.complete:
                warn(f"an earlier supervisor's processes may be left after {SWEEP_LIMIT:g} s")
                continue
        elif token and not _any_tagged(token):
            # This folder may be a copy, whose lock says nothing of the original's supervisor.
            tmpdir.remove_left_by(token, bases)
        for path in paths:
            pid_records.forget(path)
    return killed


def _any_tagged(token: str) -> bool:
    import psutil

    return any(process_tags.is_tagged(pid, token) for pid in psutil.pids())


def sweep(token: str, recorded: Collection[Identity], tmp_bases: list[str]) -> SweepResult:
    """Kill the processes of the dead supervisor with this token, and remove its temp folders."""
    search, deadline = _SurvivorSearch(token, recorded), uptime() + SWEEP_LIMIT
    while (unsure := search.scan()) and uptime() < deadline:
        pass
    ours = search.ours.values()
    for identity in ours:
        send_signals(identity, signal.SIGKILL)
    deadline = uptime() + SWEEP_LIMIT
    while (alive := any(map(is_alive, ours))) and uptime() < deadline:
        time.sleep(0.005)
    tmpdir.remove_left_by(token, tmp_bases)
    return SweepResult(len(ours), complete=not (unsure or alive))


class _SurvivorSearch:
    """Scans the host's processes, and sends SIGSTOP to each one that is provably ours.

    They are killed only once all are found. We are not their subreaper, so killing a parent would
    erase the proof of its children's descent.
    """

    def __init__(self, token: str, recorded: Collection[Identity]) -> None:
        self.ours: dict[int, Identity] = {}
        self._token, self._recorded = token, recorded
        self._seen = {os.getpid()}
        self._unproved: list[ProcessStat] = []

    def scan(self) -> bool:
        """Examine every pid that is new to us. Returns whether another scan is needed."""
        import psutil

        count_before, missed = len(self.ours), False
        # Newest first, to catch a process that forks and exits within a moment.
        for pid in sorted({*psutil.pids()} - self._seen, reverse=True):
            self._seen.add(pid)
            if (process := stat(pid)) and not process.dead:
                if process.identity in self._recorded or process_tags.is_tagged(pid, self._token):
                    self._freeze(process.identity)
                else:
                    self._unproved.append(process)
            # A process that ended before we could tell may have been ours, and have left a child.
            missed |= not (process and is_alive(process.identity))
        for process in self._unproved:
            if process.identity.pid not in self.ours and self._has_our_parent(process):
                self._freeze(process.identity)
        return missed or len(self.ours) > count_before

    def _has_our_parent(self, process: ProcessStat) -> bool:
        """Guard against pid reuse: the parent must be older than the child, and alive."""
        parent = self.ours.get(process.parent)
        return bool(parent and parent.ticks <= process.identity.ticks and is_alive(parent))

    def _freeze(self, identity: Identity) -> None:
        send_signals(identity, signal.SIGSTOP)
        self.ours[identity.pid] = identity
