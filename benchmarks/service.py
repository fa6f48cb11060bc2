"""The service at rest, and `status` over a long history."""

import contextlib
import sqlite3
import time
from functools import partial
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Row, interleave
from supervisor.store.backends.sqlite import GUARD_FUNCTION
from tests.helpers import wait_until

SETTLE_FOR, IDLE_FOR = 15, 60  # An idle keeper ends after 10 s.
RUNS, ITEMS = 10_000, 100
JOBS = """
[jobs.sites]
kind = "scrape"
catalog = "companies.csv"
every = "6h"

[jobs.words]
kind = "curate"
cron = "11 0 1 1 *"
model = {base_url = "http://127.0.0.1:1/v1", name = "unused"}
"""


def _cpu_seconds(processes):
    """Of their threads, to the nanosecond, and of any children that have come and gone."""
    files = [path for p in processes for path in Path(f"/proc/{p.pid}/task").glob("*/schedstat")]
    own = sum(int(path.read_text().split()[0]) for path in files) / 1e9
    assert own, "the service has gone, or this kernel keeps no schedstat"
    return own + sum(sum(process.cpu_times()[2:4]) for process in processes)


def idle(rounds):
    """After a scrape that needed the browser."""
    with harness.project() as project:
        with harness.site() as address:
            project.write("companies.csv", f"name,url\nc,{address}/scripted/1/careers\n")
            project.configure(JOBS)
            service = project.serve()
            wait_until(lambda: project.snapshot()["jobs"][0]["last_success"])
        assert "step=render" in project.log()
        time.sleep(SETTLE_FOR)
        processes, browsers = project.mark.alive(), project.mark.running("chromium")
        before = _cpu_seconds(processes)
        time.sleep(IDLE_FOR)
        core = (_cpu_seconds(processes) - before) / IDLE_FOR
        assert service.poll() is None
        # PSS leaves out a share of the libraries that this program has mapped too. RSS does not.
        sizes = [process.memory_full_info() for process in project.mark.alive()]
    memory, resident = sum(size.pss for size in sizes) / 1e6, sum(size.rss for size in sizes) / 1e6
    print(f"  {len(sizes)} processes, {core:.3%} of a core, {memory:.0f} MB, RSS {resident:.0f} MB")
    met = not browsers and core < 0.002 and memory < 80
    ours = f"{core:.2%} of a core, {memory:.0f} MB PSS"
    return [Row("Idle service", ours, "", f"{len(browsers)} browsers", "< 0.2%, < 80 MB, 0", met)]


def _fill(project):
    """Poses as the first owner, which is the only way past the guards."""
    with contextlib.closing(sqlite3.connect(project.path / "state/stepclock.db")) as database:
        database.create_function(GUARD_FUNCTION, 0, lambda: 1)
        runs = """INSERT INTO runs
            (id, job, kind, status, success, counts, options, redo, owner_id, started_at, ended_at)
            VALUES (?, 'sites', 'scrape', 'succeeded', 1, ?, '{}', 0, 1,
            datetime('now'), datetime('now'))"""
        database.executemany(runs, ((run, f'{{"ok": {ITEMS}}}') for run in range(1, RUNS + 1)))
        items = """INSERT INTO run_items (run_id, position, name, outcome, start, seconds)
            VALUES (?, ?, 'company', 'ok', 0, 1)"""
        database.executemany(items, ((run + 1, n) for run in range(RUNS) for n in range(ITEMS)))
        database.commit()


def _time_status(project):
    began = time.perf_counter()
    assert project.cli("status").returncode == 0
    return (time.perf_counter() - began) * 1000


def status(rounds):
    with harness.project() as empty, harness.project() as full:
        for project in (empty, full):
            project.configure(JOBS)
            project.cli("pause", "sites")
        _fill(full)
        for project in (empty, full):
            project.serve()
        assert full.json("status")["jobs"][0]["last"]["id"] == RUNS
        contenders = {
            "empty": partial(_time_status, empty),
            "a million items": partial(_time_status, full),
        }
        little, much = interleave(contenders, 10 * rounds, "ms").values()
    ratio = much / little
    return [
        Row(
            "`status`, a million items",
            f"{much:.0f} ms",
            f"empty {little:.0f} ms",
            f"{ratio:.2f} x",
            "≤ 1.2 x",
            ratio <= 1.2,
        )
    ]
