"""What a run costs the supervisor when few jobs are due together, and when many are."""

import time
from functools import partial

import psutil

from benchmarks import harness
from benchmarks.harness import Row, interleave
from tests.helpers import wait_until
from tests.store.history import rows

FEW, MANY = 50, 1000
# Seconds from one burst to the next.
PERIOD = {FEW: 3, MANY: 20}
BURSTS = {FEW: 5, MANY: 1}


def _cpu_ms_for_a_run(jobs):
    """From just before each burst until its last run is stored. The first burst is left out."""
    period, spent = PERIOD[jobs], []
    job = f'kind = "command"\ncommand = ["true"]\ncron = "*/{period} * * * * *"\n'
    with harness.project() as project:
        project.configure("".join(f"[jobs.j{n}]\n{job}" for n in range(jobs)))
        supervisor = psutil.Process(project.serve().pid)

        def ended(slot):
            time.sleep(0.05)
            query = f"SELECT count(*) FROM runs WHERE slot = 'cron:{slot}' AND success"
            return rows(project, query) == [(jobs,)]

        for _ in range(BURSTS[jobs] + 1):
            slot = (int(time.time() + 0.2) // period + 1) * period
            time.sleep(slot - 0.1 - time.time())
            before = sum(supervisor.cpu_times()[:2])
            wait_until(partial(ended, slot), period)
            spent.append(sum(supervisor.cpu_times()[:2]) - before)
    return sum(spent[1:]) / (BURSTS[jobs] * jobs) * 1000


def jobs(rounds):
    contenders = {f"{count:,} jobs": partial(_cpu_ms_for_a_run, count) for count in (FEW, MANY)}
    few, many = interleave(contenders, rounds, "ms of CPU a run").values()
    return [
        Row(
            f"The supervisor's CPU for a run, {MANY:,} jobs due together",
            f"{many:.1f} ms",
            f"{FEW} jobs {few:.1f} ms",
            f"{many / few:.2f} x",
            "≤ 1.5 x",
            many <= 1.5 * few,
        )
    ]
