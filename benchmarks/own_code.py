"""A `python` job: its pages beside hand-written loops, its cost for an item, and its memory.

Alone, at any size: python -m benchmarks.own_code pages|items|memory [COUNT]
"""

import json
import sys
from functools import partial

import psutil

from benchmarks import harness, overhead
from benchmarks.harness import Row, contend, interleave
from supervisor.browser.launch import QUIET_SWITCHES
from tests.faults import chromium

WIDTH = 2
NOOP = """
import os

def numbers(params):
    return range(int(params["count"]))

def nothing(item):
    return os.getpid()
"""
NOOP_JOB = f"""
limits.children = {WIDTH}
[jobs.j]
kind = "python"
function = "noop:nothing"
items = "noop:numbers"
timeout = "3h"
"""


def _values(project):
    exported = project.cli("results", "export", "j", timeout=harness.LIMIT).stdout
    return [json.loads(line)["value"] for line in exported.splitlines()]


def _job_pages(function, urls):
    with harness.project() as project:
        project.write("urls.csv", "\n".join(["url", *urls]))
        project.configure(
            f'[jobs.j]\nkind = "python"\nfunction = "benchmarks.contenders.pages:{function}"\n'
            f'items = "urls.csv"\nbrowser = true\nsandbox = false\nconcurrency = {WIDTH}\n'
        )
        project.serve()
        run = json.loads(project.cli("run", "j", "--json", timeout=harness.LIMIT).stdout)
        assert _values(project) == ["Open positions"] * len(urls), run
    return len(urls) / run["seconds"]


def _loop_pages(flavour, urls):
    launch = json.dumps({"executable_path": chromium(), "args": QUIET_SWITCHES})
    found = contend("pages", flavour, WIDTH, launch, *urls, peer=False)
    assert found["values"] == ["Open positions"] * len(urls)
    return len(urls) / found["whole"]


def pages(rounds, count=200):
    with harness.site() as address:
        urls = [f"{address}/scripted/{number}/careers" for number in range(count)]
        contenders = {
            "sync job": partial(_job_pages, "read", urls),
            "sync loop": partial(_loop_pages, "sync", urls),
            "async job": partial(_job_pages, "read_async", urls),
            "async loop": partial(_loop_pages, "async", urls),
        }
        rates = interleave(contenders, rounds, "pages/s")

    def row(flavour):
        ours, theirs = rates[f"{flavour} job"], rates[f"{flavour} loop"]
        figures = f"{ours:.1f}/s", f"hand-written loop {theirs:.1f}/s", f"{ours / theirs:.2f} x"
        return Row(f"Your own pages, {flavour}", *figures, "≥ 0.9 x", ours / theirs >= 0.9)

    return [row("sync"), row("async")]


def _run_noop(project, count):
    ran = project.cli("run", "j", "--quiet", "--param", f"count={count}", timeout=3 * 3600)
    run = project.json("runs", "-n", 1)[0]
    assert run["counts"] == {"ok": count}, ran.stdout + ran.stderr
    return run["seconds"] * 1000 / count


def _job_items(count, *, fresh):
    with harness.project() as project:
        project.write("noop.py", NOOP)
        project.configure(NOOP_JOB + ("items_per_child = 1" if fresh else ""))
        project.serve()
        _run_noop(project, 4)
        ms = _run_noop(project, count)
        pids = _values(project)
        assert len(pids) == count and (len(set(pids)) == count) == fresh
    return ms


def items(rounds, count=overhead.TASKS):
    contenders = {
        "an item": partial(_job_items, count, fresh=False),
        "an item, `items_per_child = 1`": partial(_job_items, count, fresh=True),
        overhead.PEBBLE: partial(overhead.noop, "pebble", count, 0.001),
    }
    ms = interleave(contenders, rounds, "ms")
    ours, theirs = ms["an item"], ms[overhead.PEBBLE]
    figures = f"{ours:.2f} ms", f"tuned Pebble {theirs:.2f} ms", f"{ours / theirs:.2f} x"
    return [Row("No-op item of a `python` job", *figures, "≤ 1 x", ours <= theirs)]


def _peak_mib(service):
    with open(f"/proc/{service.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def memory(rounds, count=1_000_000):
    """The supervisor's peak after a short run, and then after a long one. It is taken once."""
    few = max(count // 100, 1000)
    with harness.project() as project:
        project.write("noop.py", NOOP)
        project.configure(NOOP_JOB)
        service = psutil.Process(project.serve().pid)
        _run_noop(project, few)
        before = _peak_mib(service)
        ms = _run_noop(project, count)
        redo = project.json("run", "j", "--failed", "--param", f"count={count}")
        assert (redo["status"], redo["counts"]) == ("succeeded", {}), redo
        after = _peak_mib(service)
    print(f"  {before:.0f} MiB, then {after:.0f} MiB, at {ms:.2f} ms an item", flush=True)
    figures = f"{after:.0f} MiB", f"{before:.0f} MiB for {few:,}", f"{after - before:+.0f} MiB"
    return [Row(f"Supervisor's peak, {count:,} items", *figures, "≤ +15 MiB", after - before <= 15)]


if __name__ == "__main__":
    measure = {"pages": pages, "items": items, "memory": memory}[sys.argv[1]]
    for found in measure(1, *map(int, sys.argv[2:])):
        print(*found, sep=" | ")
