"""Finds and signals the descendants of a process.

psutil is imported at first use, here and wherever else a keeper needs it. A keeper whose children
are all quick then never loads it, and has fewer pages to copy at each fork.
"""

import contextlib
import os
import signal
from collections.abc import Collection

from supervisor.processes.linux.identity import ProcessStat, send_signals, stat

# Seconds between two rounds of SIGKILL.
KILL_INTERVAL = 0.02


def descendants(root: int, *, sparing: Collection[int] = ()) -> list[ProcessStat]:
    """Everything below `root` now, parents first, without the branches that start at `sparing`."""
    import psutil

    try:
        pids = [process.pid for process in psutil.Process(root).children(recursive=True)]
    except psutil.Error:
        return []
    by_parent: dict[int, list[ProcessStat]] = {}
    for process in filter(None, map(stat, pids)):
        by_parent.setdefault(process.parent, []).append(process)
    # Each identity was read together with its parent, so a pid reused since the walk drops out.
    found = [child for child in by_parent.pop(root, []) if child.identity.pid not in sparing]
    for process in found:
        found.extend(by_parent.pop(process.identity.pid, []))
    return found


def terminate(processes: Collection[ProcessStat]) -> set[int]:
    """Send SIGTERM, and SIGCONT so that a stopped process can act on it. Returns the pids."""
    for process in processes:
        send_signals(process.identity, signal.SIGTERM, signal.SIGCONT)
    return {process.identity.pid for process in processes}


def kill(processes: Collection[ProcessStat]) -> set[int]:
    """Send SIGKILL to these descendants of ours. Returns the pids."""
    me, my_session = os.getpid(), os.getsid(0)
    for process in processes:
        if process.parent == me and process.session != my_session:
            # No walk catches a process that forks and exits in a loop, but a group signal does.
            # Our unreaped child pins the group's id, and only our descendants are in its session.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(os.getpgid(process.identity.pid), signal.SIGKILL)
        send_signals(process.identity, signal.SIGKILL)
    return {process.identity.pid for process in processes}
