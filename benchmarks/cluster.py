"""A `python` job on four workers beside one, each in a network namespace, over TLS. It takes root.

Alone, at any size: python -m benchmarks.cluster [ITEMS]
"""

import contextlib
import os
import sys

from benchmarks import harness
from benchmarks.cpu import costed_run, idle_cost, median_cost
from benchmarks.harness import Row, interleave
from tests.cluster.hosts import DaskCluster
from tests.cluster.namespaces import Authority, Network
from tests.helpers import wait_until
from tests.store.history import rows

WORKERS, CHILDREN, TARGET = 4, 4, 3.5
WAITING_ITEMS, NOOP_ITEMS = 128, 1000
CODE = """
import os, time

def numbers(params):
    return range(int(params["count"]))

def wait(item, params):
    time.sleep(float(params["seconds"]))
    with open(params["calls"], "a") as calls:
        print(item, file=calls)
    return os.stat("/proc/self/ns/net").st_ino
"""
JOB = '[jobs.j]\nkind = "python"\nfunction = "work:wait"\nitems = "work:numbers"\ncluster = true\n'


class Deployment:
    """A service and a scheduler on this machine's end of a bridge, and a worker in each host."""

    def __init__(self, stack, size):
        network = stack.enter_context(Network(size))
        self.project = project = stack.enter_context(harness.project())
        folder = stack.enter_context(harness.project()).path
        authority = Authority(folder)
        flags = authority.issue("scheduler").scheduler_flags
        dask = DaskCluster(folder, "tls", flags, host=network.address)
        stack.callback(dask.close)
        dask.start_scheduler()
        self.namespaces = {}
        for host in network.hosts:
            flags = authority.issue(host.name).worker_flags
            worker = dask.add_worker(host.name, "--children", CHILDREN, *flags)
            worker.mark.prefix = [*host.prefix, *worker.mark.prefix]
            worker.launch()
            self.namespaces[host.name] = os.stat(f"/run/netns/{host.name}").st_ino
        project.write("work.py", CODE)
        project.configure(dask.section() + authority.issue("supervisor").keys + JOB)
        self.pids = project.serve().pid, dask.scheduler.pid
        stack.callback(project.close)
        wait_until(lambda: self._states() == ["ready"] * size, 120)
        self.run(size * CHILDREN, 1)  # A worker starts its keepers at their first tasks.

    def _states(self):
        report = self.project.snapshot().get("cluster") or {"workers": []}
        return [worker["state"] for worker in report["workers"]]

    def run(self, count, seconds):
        calls = self.project.write("calls", "")
        params = {"count": count, "seconds": seconds, "calls": calls}
        flags = [f"--param={key}={value}" for key, value in params.items()]
        run, cost = costed_run(self.project, "j", count, self.pids, *flags)
        names = sorted(map(str, range(count)))
        assert sorted(calls.read_text().split()) == names, "not every item was called once"
        workers = rows(self.project, f"SELECT name, worker FROM run_items WHERE run_id = {run}")
        assert sorted(name for name, _ in workers) == names, "not every item was stored once"
        assert {worker for _, worker in workers} == self.namespaces.keys(), "a worker took no part"
        values = rows(self.project, f"SELECT item, value FROM job_results WHERE run_id = {run}")
        assert sorted((name, int(value)) for name, value in values) == sorted(
            (name, self.namespaces[worker]) for name, worker in workers
        ), "an item did not run in its worker's namespace"
        return cost


def overheads(rounds, count):
    """On four workers, the cost of an item that does not wait, and of a second with no run."""
    with contextlib.ExitStack() as stack:
        deployment = Deployment(stack, WORKERS)
        noop = median_cost([deployment.run(count, 0) for _ in range(rounds)])
        idle = idle_cost(deployment.pids)
    print(f"  {f'no-op items on {WORKERS} workers':42} {noop.describe('scheduler')}")
    each_second = f"supervisor {idle.supervisor:.0f} ms, scheduler {idle.server:.0f} ms"
    print(f"  {f'{WORKERS} idle workers':42} CPU each second: {each_second}", flush=True)
    return noop, idle


def cluster(rounds, count=WAITING_ITEMS):
    if os.geteuid() != 0:
        print("  left out: network namespaces take root")
        return []
    with contextlib.ExitStack() as stack:
        four, one = Deployment(stack, WORKERS), Deployment(stack, 1)
        contenders = {
            f"{WORKERS} workers": lambda: four.run(count, 1).rate,
            "1 worker": lambda: one.run(count, 1).rate,
        }
        ours, alone = interleave(contenders, rounds, "items/s").values()
    ratio = ours / alone
    figures = f"{ours:.1f}/s", f"one worker {alone:.1f}/s", f"{ratio:.2f} x"
    return [Row("Items that wait 1 s, on four workers", *figures, f"≥ {TARGET} x", ratio >= TARGET)]


if __name__ == "__main__":
    harness.print_table(cluster(1, *map(int, sys.argv[1:])))
