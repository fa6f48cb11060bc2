"""Measures how many more processes and threads this host allows. Linux counts both alike."""

import contextlib
import functools
import os
import resource

# With less room than this, a failure is more likely the host's than the work's.
NEARLY_FULL = 4


def room(*, if_below: int) -> int:
    """The room left under cgroup `pids.max` and RLIMIT_NPROC, or `if_below` if that is less."""
    least = if_below
    for folder in _limited_cgroups():
        with contextlib.suppress(OSError, ValueError):
            least = min(
                least, int(_read(f"{folder}/pids.max")) - int(_read(f"{folder}/pids.current"))
            )
    limit = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if limit != resource.RLIM_INFINITY and os.getuid() != 0:
        # Counting one user's threads is slow. The whole host's count is a quick upper bound.
        everyones = int(_read("/proc/loadavg").split()[3].partition("/")[2])
        if limit - everyones < least:
            least = min(least, limit - _threads_of_this_user())
    return max(least, 0)


def refused_forks() -> int:
    """How many forks our cgroups have refused so far."""
    total = 0
    for folder in _limited_cgroups():
        with contextlib.suppress(OSError):
            total += int(_read(f"{folder}/pids.events").split()[1])
    return total


def ran_short(refused_before: int) -> bool:
    """Whether the host has refused a fork since that count was taken, or is about to."""
    return refused_forks() > refused_before or room(if_below=NEARLY_FULL) < NEARLY_FULL


def _threads_of_this_user() -> int:
    import psutil

    processes = (p.info for p in psutil.process_iter(["uids", "num_threads"]))
    return sum(
        p["num_threads"] or 0 for p in processes if p["uids"] and p["uids"].real == os.getuid()
    )


@functools.cache
def _limited_cgroups() -> list[str]:
    """Our cgroup and its ancestors, of version 1 or 2, where they count pids."""
    folders = []
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "pids"):
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                folders.append(os.path.join("/sys/fs/cgroup", controllers, *parts[:depth]))
    return [folder for folder in folders if os.path.exists(f"{folder}/pids.max")]


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode()
