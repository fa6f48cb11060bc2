"""What each tool leaves behind when a task stalls, and how soon."""

import json
import math
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import harness
from benchmarks.harness import Row
from supervisor.clocks.limits import DEFAULT_GRACE
from tests.faults import chromium
from tests.helpers import wait_until
from tests.survivors import Mark

TOOLS = {
    "stepclock": "stepclock",
    "timeout": "`timeout -k 1`",
    "pebble": "Pebble",
    "celery": "Celery",
    "rq": "RQ",
    "dramatiq": "Dramatiq",
}
FAULTS = {
    "Page spins": ("spin", False),
    "Browser frozen": ("frozen", False),
    "Daemon left, task hangs": ("daemon", False),
    "Daemon left, task succeeds": ("success", False),
    "Spin holding the GIL": ("gil", False),
    "Parent killed, browser frozen": ("frozen", True),
}
FORK_FOR_A_TASK = ("stepclock", "timeout", "rq")
CLOCK, WATCH_FOR, TRIALS_A_ROUND = 2, 4, 34
# A task that ends this long before its deadline did not stall, and must not pass for a clean kill.
EARLY = 0.1


class Aftermath(NamedTuple):
    late: float  # from the deadline until the task and all that it started had gone
    processes: int
    temp: int

    def __str__(self):
        if self.processes or self.temp or math.isinf(self.late):
            left = [
                f"{self.processes} alive" * bool(self.processes),
                f"{self.temp} temp" * bool(self.temp),
            ]
            return ", ".join(filter(None, left))
        return f"clean, {max(self.late, 0):.2f} s"


def _gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def trial(*settings):
    """On a busy host the clock may run out before the fault is set up, which shows nothing."""
    for _ in range(3):
        if found := _attempt(*settings):
            return found
        print(f"  tried again: {settings[:2]}", file=sys.stderr)
    raise SystemExit(f"the fault could not be set up within {CLOCK} s: {settings}")


def _attempt(tool, fault, kill_parent, url):
    mark, own_process = Mark(), tool in FORK_FOR_A_TASK
    args = json.dumps([fault, 100 if kill_parent else CLOCK, mark.value, chromium(), own_process])
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    options |= {"peer": tool != "stepclock", "start_new_session": True}
    with harness.project() as place:
        parent = harness.launch(place, "stall", tool, args, url, **options)
        try:
            give_up = time.monotonic() + 15
            wait_until(lambda: (place.path / "ready").exists() or time.monotonic() > give_up)
            if not (place.path / "ready").exists():
                return None
            ready, tree = json.loads((place.path / "ready").read_text()), mark.alive()
            assert Path(ready["temp"]).is_relative_to(place.temp), "temp files would go unseen"
            if not tree and fault != "success":
                return None
            if kill_parent:
                tree += place.mark.alive()  # The tool's own helpers must go too.
                ready["deadline"] = time.monotonic()
                parent.kill()
            # A lasting worker that has come back from the task is meant to live on.
            worker = None if own_process or kill_parent else ready["pid"]
            late, tree = _watch(tree, ready["deadline"], worker, place.path / "ended")
            assert late > -EARLY, f"under {tool}, the task ended {-late:.2f} s before its deadline"
            time.sleep(0.2)
            others = [process for process in mark.alive() if process.pid != worker]
            temp = [path for path in place.temp.iterdir() if not path.name.startswith("pymp-")]
            return Aftermath(late, len({*tree, *others}), len(temp))  # pymp is a live worker's.
        finally:
            parent.kill()
            parent.wait(10)
            mark.kill_all()


def _watch(tree, deadline, worker, ended):
    """How long after the deadline all had gone, and what had not."""
    time.sleep(max(deadline - time.monotonic() - 3 * EARLY, 0))
    while tree and time.monotonic() < deadline + WATCH_FOR:
        time.sleep(0.002)
        spared = worker if ended.exists() else None
        tree = [process for process in tree if process.pid != spared and not _gone(process)]
    return math.inf if tree else time.monotonic() - deadline, tree


def kill(rounds):
    trials = {tool: [] for tool in TOOLS}
    with harness.redis() as url:
        for _ in range(rounds):
            for tool, found in trials.items():
                count = TRIALS_A_ROUND if tool == "stepclock" else 1
                found += [trial(tool, "frozen", False, url) for _ in range(count)]
    for tool, found in trials.items():
        late, alive = median(t.late for t in found), max(t.processes for t in found)
        print(f"  {TOOLS[tool]:16} {len(found):4} trials, median {late:.3f} s, up to {alive} alive")
    ours = sorted(found.late for found in trials["stepclock"])
    p99, bound = ours[math.ceil(0.99 * len(ours)) - 1], DEFAULT_GRACE + 0.1
    survivors = sum(found.processes for found in trials["stepclock"])
    leaking = [TOOLS[tool] for tool, found in trials.items() if any(t.processes for t in found)]
    return [
        Row(
            "Deadline to empty tree, Chromium frozen",
            f"p99 {p99 * 1000:.0f} ms",
            f"survivors under {', '.join(leaking) or 'none'}",
            f"{survivors} survivors",
            f"≤ {bound * 1000:.0f} ms, 0",
            p99 <= bound and not survivors,
        )
    ]


def faults(rounds):
    """One trial for each cell. It prints a table of its own."""
    print(f"| | {' | '.join(FAULTS)} |\n|{'---|' * (len(FAULTS) + 1)}")
    with harness.redis() as url:
        for tool, name in TOOLS.items():
            cells = [str(trial(tool, *fault, url)) for fault in FAULTS.values()]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return []
