"""What each item of a run costs a supervisor, and a server beside it, in CPU time."""

import contextlib
import time
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import harness


class Cost(NamedTuple):
    """Items a second, and milliseconds of CPU for each."""

    rate: float
    loop: float  # the supervisor's main thread
    threads: float  # its others, of which the database's does nearly all the work
    server: float  # Dask's scheduler or PostgreSQL

    @property
    def supervisor(self):
        return self.loop + self.threads

    def describe(self, server=None):
        beside = f", {server} {self.server:.2f} ms" if server else ""
        return (
            f"{self.rate:7.0f} items/s; CPU for each: supervisor {self.supervisor:.2f} ms "
            f"(loop {self.loop:.2f}, other threads {self.threads:.2f}){beside}"
        )


def median_cost(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def _tree_seconds(pid):
    """A process that has ended counts in its parent's times."""
    root, seconds = psutil.Process(pid), 0.0
    for process in [root, *root.children()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _seconds(supervisor_pid, server_pid):
    supervisor = psutil.Process(supervisor_pid)
    [loop] = [t.user_time + t.system_time for t in supervisor.threads() if t.id == supervisor_pid]
    others = sum(supervisor.cpu_times()[:2]) - loop
    return loop, others, _tree_seconds(server_pid) if server_pid else 0.0


def _ms_since(before, pids):
    return [(now - then) * 1000 for now, then in zip(_seconds(*pids), before, strict=True)]


def idle_cost(pids, seconds=10):
    """The cost of each second in which nothing runs."""
    before = _seconds(*pids)
    time.sleep(seconds)
    return Cost(0, *(ms / seconds for ms in _ms_since(before, pids)))


def costed_run(project, job, count, pids, *flags):
    """Run a job of `count` items, all of which must be `ok`. Returns the run's id and its cost.

    `pids` are those of the service, and of the server or None.
    """
    before = _seconds(*pids)
    ran = project.cli("run", job, "--quiet", *flags, timeout=harness.LIMIT)
    spent = [ms / count for ms in _ms_since(before, pids)]
    run = project.json("runs", "-n", 1)[0]
    assert (ran.returncode, run["counts"]) == (0, {"ok": count}), ran.stdout + ran.stderr
    return run["id"], Cost(count / run["seconds"], *spent)
