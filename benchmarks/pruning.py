"""How promptly the service starts and cancels jobs while it prunes a million runs."""

import contextlib
import math
import os
import time
from statistics import median

from benchmarks import harness
from benchmarks.harness import Row
from tests.postgres import Postgres
from tests.store.history import add_old_runs, rows

RUNS = int(os.environ.get("PRUNE_RUNS", 1_000_000))
JOBS = 1000
DUE_EVERY = 3
PASS_LIMIT = 1800
CONFIG = f"""
[jobs.due]
kind = "command"
command = ["sh", "-c", "date +%s.%N >>starts"]
cron = "*/{DUE_EVERY} * * * * *"

[jobs.long]
kind = "command"
command = ["sh", "-c", "echo $$ >ready; exec sleep 600"]
""" + "".join(f'[jobs.old{n}]\nkind = "command"\ncommand = ["true"]\n' for n in range(JOBS))


def _time_cancel(project):
    """The whole command, with its start-up, until it reports that the run is cancelled."""
    (project.path / "ready").unlink(missing_ok=True)
    client = project.start("run", "long", "--quiet")
    project.ready()
    [(run,)] = rows(project, "SELECT max(id) FROM runs WHERE job = 'long'")
    began = time.perf_counter()
    answer = project.cli("cancel", run)
    took = time.perf_counter() - began
    assert "cancelled" in answer.stdout, answer.stdout + answer.stderr
    client.wait(60)
    return took


def _delays(project, began, ended):
    """From each time that the job was due until its command next ran, so a missed start counts."""
    starts = [float(line) for line in (project.path / "starts").read_text().split()]
    due = range(math.ceil(began / DUE_EVERY) * DUE_EVERY, int(ended), DUE_EVERY)
    return [min((start - at for start in starts if start >= at), default=math.inf) for at in due]


def _measure(name, database):
    with harness.project() as project:
        project.database = database
        project.configure(CONFIG)
        assert project.cli("pause", "long").returncode == 0  # This makes the tables.
        add_old_runs(project, RUNS, job=f"'old' || (n % {JOBS})")
        project.serve()
        began, cancels = time.time(), []
        while "old runs" not in project.log():
            assert time.time() - began < PASS_LIMIT, "pruning did not end"
            cancels.append(_time_cancel(project))
            time.sleep(1)
        ended = time.time()
        time.sleep(DUE_EVERY)
        delays = _delays(project, began, ended)
        assert rows(project, "SELECT count(*) FROM runs WHERE job LIKE 'old%'") == [(JOBS,)]
    print(f"  {name}: {RUNS - JOBS:,} runs pruned in {ended - began:.0f} s")
    for what, seconds, target in (
        ("A due job starts", delays, 2),
        ("`cancel` answers", cancels, 1),
    ):
        yield Row(
            f"{what} while {RUNS:,} runs are pruned, {name}",
            f"worst {max(seconds):.2f} s",
            "",
            f"median {median(seconds):.2f} s of {len(seconds)}",
            f"≤ {target} s",
            max(seconds) <= target,
        )


def prune(rounds):
    """One pass on each database, whatever `rounds` is."""
    found = list(_measure("SQLite", None))
    with contextlib.closing(Postgres()) as server:
        return found + list(_measure("PostgreSQL", server.new_database()))
