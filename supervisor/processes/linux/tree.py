"""Finding, measuring and signalling the processes below a process.

psutil is imported at first use, here and wherever else a keeper needs it. A keeper whose children
are all quick then never loads it, and has fewer pages to copy at each fork.
"""

import contextlib
import os
import signal
from collections.abc import Collection

from supervisor.processes.linux.identity import Stat, send_signals, stat
from supervisor.processes.protocol.messages import Usage

# A stopped process would hold a SIGTERM until the grace is over.
POLITELY = (signal.SIGTERM, signal.SIGCONT)
FOR_GOOD = (signal.SIGKILL,)


def descendants(root: int, *, sparing: Collection[int] = ()) -> list[Stat]:
    """Everything below `root` at this moment, but for the branches that start at `sparing`."""
    import psutil

    try:
        pids = [process.pid for process in psutil.Process(root).children(recursive=True)]
    except psutil.Error:
        return []
    by_parent: dict[int, list[Stat]] = {}
    for found in filter(None, map(stat, pids)):
        by_parent.setdefault(found.parent, []).append(found)
    # Each identity was read together with its parent, so a pid reused since the walk drops out.
    tree = [found for found in by_parent.pop(root, []) if found.identity.pid not in sparing]
    for found in tree:
        tree.extend(by_parent.pop(found.identity.pid, []))
    return tree


def lone_child(pid: int) -> Stat | None:
    """Our child, if it is all that descends from us. This spares a walk of every process."""
    found, me = stat(pid), os.getpid()
    with contextlib.suppress(OSError):  # Not every kernel has these files.
        if found and found.threads == 1 and _children(pid) == [] and _children(me) == [pid]:
            return found
    return None


def _children(pid: int) -> list[int]:
    with open(f"/proc/{pid}/task/{pid}/children", "rb", buffering=0) as file:
        return list(map(int, file.read(4096).split()))


def signal_tree(tree: Collection[Stat], numbers: tuple[signal.Signals, ...]) -> set[int]:
    """Returns the pids."""
    me, my_session = os.getpid(), os.getsid(0)
    for found in tree:
        if numbers == FOR_GOOD and found.parent == me and found.session != my_session:
            # No walk catches a process that forks and exits in a loop, but a group signal does.
            # Our unreaped child pins the group's id, and only our descendants are in its session.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(os.getpgid(found.identity.pid), signal.SIGKILL)
        send_signals(found.identity, *numbers)
    return {found.identity.pid for found in tree}


def census(tree: Collection[Stat], memory_limit: int | None) -> Usage:
    """What a tree uses. Zombies count, as they do against the host's limits."""
    memory = sum(found.resident for found in tree)
    if memory_limit is not None and memory > memory_limit:
        # Resident sizes count a shared page once for each process. The fair figure is slow to
        # read, so it is read only when the quick one would condemn the tree.
        memory = sum(map(_proportional_size, tree))
    return Usage(len(tree), sum(found.threads for found in tree), memory)


def _proportional_size(found: Stat) -> int:
    import psutil

    try:
        return psutil.Process(found.identity.pid).memory_full_info().pss
    except psutil.AccessDenied:
        return found.resident
    except psutil.Error:
        return 0


def excess(usage: Usage, processes: int, threads: int, memory: int | None) -> str | None:
    """Which allowance a tree has passed, if any."""
    if usage.processes > processes:
        return f"{usage.processes} processes, over its allowance of {processes}"
    if usage.threads > threads:
        return f"{usage.threads} threads, over its allowance of {threads}"
    if memory is not None and usage.memory > memory:
        return f"{usage.memory >> 20} MiB of memory, over its allowance of {memory >> 20} MiB"
    return None
