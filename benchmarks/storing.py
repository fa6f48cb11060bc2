"""The most items a second that one supervisor stores, and what that means for 100 workers.

Alone, at any size: python -m benchmarks.storing [RESULTS [COMPANIES [NOOP_ITEMS]]]
"""

import contextlib
import os
import subprocess
import sys
from collections import defaultdict

from benchmarks import cluster, harness
from benchmarks.cpu import costed_run, median_cost
from benchmarks.harness import Row
from benchmarks.site import POSTINGS
from tests.helpers import wait_until
from tests.postgres import Postgres
from tests.store.history import rows

RESULTS, COMPANIES = 10_000, 1000
WORKERS, CHILDREN = 100, 100 * cluster.CHILDREN
RESULT, NEW, UNCHANGED = "`python` results", "new companies", "unchanged companies"
CODE = """
def numbers(params):
    return range(int(params["count"]))

def price(item):
    return {"title": "A product with a name of some length", "price": 19.99, "in_stock": True}
"""
JOBS = """
[jobs.results]
kind = "python"
function = "work:price"
items = "work:numbers"

[jobs.companies]
kind = "scrape"
catalog = "companies.csv"

[jobs.warm-up]
kind = "scrape"
catalog = "one.csv"
"""


def _costs(postgres, address, results, companies):
    with harness.project() as project:
        project.database = postgres and postgres.new_database()
        project.write("work.py", CODE)
        lines = (f"Company {n},{address}/plain/c{n:07}/careers\n" for n in range(companies))
        project.write("companies.csv", "name,url\n" + "".join(lines))
        project.write("one.csv", f"name,url\nOne,{address}/plain/one/careers\n")
        project.configure(JOBS)
        service = harness.launch(
            project,
            "childless",
            CHILDREN,
            peer=False,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        project.started.append(service)
        wait_until(lambda: project.snapshot().get("pid") == service.pid)
        pids = service.pid, postgres and postgres.process.pid
        costed_run(project, "warm-up", 1, pids)  # An install builds its index of places once.
        _, result = costed_run(project, "results", results, pids, f"--param=count={results}")
        assert rows(project, "SELECT count(*) FROM job_results WHERE value IS NOT NULL") == [
            (results,)
        ]
        costs, postings = {RESULT: result}, (companies + 1) * POSTINGS
        for work in (NEW, UNCHANGED):
            _, costs[work] = costed_run(project, "companies", companies, pids)
            counts = "SELECT count(*), count(DISTINCT url), count(closed_at) FROM postings"
            assert rows(project, counts) == [(postings, postings, 0)]
    return costs


def _on_paper(costs, noop, idle):
    """The items a second at which the supervisor or the scheduler would fill its one core.

    A cluster's item takes the supervisor the time to store it, and what a task adds to its loop.
    Each process also pays for the workers' heartbeats: what four idle ones cost, scaled up.
    """
    scale = WORKERS / cluster.WORKERS
    task = max(noop.loop - costs["SQLite", RESULT].loop, 0)
    limits = {"scheduler": max(1000 - scale * idle.server, 0) / noop.server}
    for (database, work), cost in costs.items():
        limits["supervisor"] = max(1000 - scale * idle.supervisor, 0) / (1000 / cost.rate + task)
        both = ", ".join(f"{part} {rate:.0f}/s" for part, rate in limits.items())
        measure = f"On paper, {WORKERS} workers: {work}, {database}"
        yield Row(measure, f"{min(limits.values()):.0f}/s", "", both)


def store(rounds, results=RESULTS, companies=COMPANIES, noop_count=cluster.NOOP_ITEMS):
    samples = defaultdict(list)
    with harness.site() as address, contextlib.closing(Postgres(fsync=True)) as server:
        for _ in range(rounds):
            for database, postgres in (("SQLite", None), ("PostgreSQL", server)):
                for work, cost in _costs(postgres, address, results, companies).items():
                    samples[database, work].append(cost)
    costs, found = {key: median_cost(taken) for key, taken in samples.items()}, []
    for (database, work), cost in costs.items():
        described = cost.describe(database if database == "PostgreSQL" else None)
        print(f"  {f'{database}, {work}':42} {described}", flush=True)
        cpu = f"{cost.supervisor:.2f} ms of the supervisor's CPU"
        found.append(Row(f"Storing {work}, {database}", f"{cost.rate:.0f}/s", "", cpu))
    if os.geteuid() != 0:
        print(f"  nothing on {WORKERS} workers: the cluster's network namespaces take root")
        return found
    noop, idle = cluster.overheads(rounds, noop_count)
    cpu = f"CPU: supervisor {noop.supervisor:.2f} ms, scheduler {noop.server:.2f} ms"
    clustered = Row("No-op items on four workers", f"{noop.rate:.0f}/s", "", cpu)
    return [*found, clustered, *_on_paper(costs, noop, idle)]


if __name__ == "__main__":
    harness.print_table(store(1, *map(int, sys.argv[1:])))
