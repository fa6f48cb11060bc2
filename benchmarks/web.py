"""The panel and the API on a large database, beside a small one, and what open panels cost.

python -m benchmarks.web [--items 1000000] [--rounds 15] [sqlite] [postgresql]
"""

import contextlib
import sys
import threading
import time
from functools import partial
from statistics import median

import click
import requests

from benchmarks import harness
from scrapers.postings.scans import NOT_IN_TROUBLE
from supervisor import load_config
from supervisor.service.operations import Operations
from supervisor.web.paging import cursor_of
from tests.helpers import wait_until
from tests.postgres import Postgres
from tests.store.history import add_old_runs, rows
from tests.web import stock
from tests.web.history import add_large_run
from tests.web.panel import TOKEN, Panel

SMALL = 2000  # enough to fill every page
MOST_RATIO = 2
PANELS, POLL_INTERVAL = 20, 2.0  # as the panel's script has it
MOST_DELAY = 0.1  # seconds, added to the median
CLOCK = 1.0
CONFIG = f"""
[logs]
rotation = "1GB"

[jobs.big]
kind = "command"
command = ["true"]

[jobs.hangs]
kind = "command"
command = ["sh", "-c", "date +%s.%N >began; exec sleep 600"]
timeout = "{CLOCK}s"
"""
# {run} is the large run, {hung} the position of its hung item, and {late} one near its end.
PATHS = [
    *("/", "/runs", "/runs?after=150", "/jobs/big", "/runs/{run}", "/runs/{run}/items/{hung}"),
    *("/runs/{run}/items?after={late}", "/runs/{run}/items?outcome=failed"),
    *("/api/v1/status", "/api/v1/runs", "/api/v1/runs?job=big&after=150"),
    *("/api/v1/runs/{run}", "/api/v1/runs/{run}?after={late}"),
]
# These lists are each a view and a route. The other values in braces are cursors near their ends.
LISTS = [
    *("jobs/postings", "jobs/postings?after={posting}", "jobs/postings?company={company}"),
    *("jobs/changes", "jobs/changes?after={late}", "jobs/companies"),
    *("prices/results", "prices/results?after={late}"),
    *("visa/labels", "visa/labels?after={row}", "visa/labels?state=parked"),
    *("food/terms", "food/terms?state=parked", "food/terms?state=open&after={row}"),
]
PATHS += [f"{root}/jobs/{path}" for path in LISTS for root in ("", "/api/v1")]
PATHS += [
    *("/jobs/jobs/postings/{late}", "/jobs/jobs/companies?after={healthy}"),
    *("/api/v1/jobs/jobs/companies?failing=true", "/jobs/prices/results?item=item+{late}"),
    *("/jobs/visa/labels/{late}", "/jobs/visa/labels?edit=2", "/jobs/food/terms/{late}"),
]
POSTS = {
    "/api/v1/jobs/visa/labels/{late}/corrections": {"fields": {"sponsors": False}},
    "/api/v1/jobs/food/terms/{late}/corrections": {"fields": {"vegan": "no"}},
    "/api/v1/jobs/food/resolve": {"label": "term 1, term 2", "wait": 0},
}


def fill(project, size):
    """One run of `size` items, a tenth as many runs of one, and `size` rows for each plug-in.

    Returns the values for PATHS.
    """
    project.configure(CONFIG + stock.jobs(project))
    assert project.cli("run", "big").returncode == 0
    now = "(SELECT ended_at FROM runs WHERE id = 1)"
    add_old_runs(project, size // 10, job="'big'", started_at=now, ended_at=now)
    stock.add_stock(project, size)
    company, late = f"Company {1_000_000 + size // stock.PER_COMPANY - 450}", size - 500
    cursors = {"posting": (company, 0), "healthy": (NOT_IN_TROUBLE, company), "row": (2, late)}
    values = {"run": add_large_run(project, "big", size), "hung": size // 2 + 1, "late": late}
    return values | {"company": company} | {name: cursor_of(key) for name, key in cursors.items()}


@contextlib.contextmanager
def deployment(server, size):
    with harness.project() as project:
        project.database = server.new_database() if server else None
        values = fill(project, size)
        project.serve()
        yield project, Panel(project), values


def milliseconds(panel, method, path, status=200, **options):
    began = time.perf_counter()
    response = panel.request(method, path, **options)
    assert response.status_code == status, response.text
    return 1000 * (time.perf_counter() - began)


def time_actions(project, panel):
    times = {"start": milliseconds(panel, "POST", "/api/v1/jobs/hangs/runs", 202)}
    [(run,)] = rows(project, "SELECT max(id) FROM runs")
    times["cancel"] = milliseconds(panel, "POST", f"/api/v1/runs/{run}/cancel")
    for verb in ("pause", "resume"):
        times[verb] = milliseconds(panel, "POST", f"/api/v1/jobs/hangs/{verb}")
    return {f"POST {verb}": took for verb, took in times.items()}


def time_everything(project, panel, values):
    times = {path: milliseconds(panel, "GET", path.format(**values)) for path in PATHS}
    for path, body in POSTS.items():
        times[path] = milliseconds(panel, "POST", path.format(**values), json=body)
    return times | time_actions(project, panel)


def compare(small, large, rounds):
    """Rounds take turns on the two, and the first is left out. Returns the misses."""
    samples = [(time_everything(*small), time_everything(*large)) for _ in range(rounds + 1)][1:]
    missed = []
    for name in samples[0][0]:
        before, after = (median(pair[side][name] for pair in samples) for side in (0, 1))
        print(f"  {name:52} {before:7.1f} ms {after:7.1f} ms {after / before:5.2f} x", flush=True)
        missed += [name] if after > MOST_RATIO * before else []
    return missed


@contextlib.contextmanager
def open_panels(panel, paths):
    """Each asks for its page again as a browser would. Every answer must be a page."""
    closing, answers = threading.Event(), []

    def poll(number):
        closing.wait(number * POLL_INTERVAL / PANELS)
        with requests.Session() as session:
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {TOKEN}"
            while not closing.is_set():
                url = panel.url + paths[number % len(paths)]
                answers.append(session.get(url, timeout=60).status_code)
                closing.wait(POLL_INTERVAL)

    threads = [threading.Thread(target=poll, args=(n,)) for n in range(PANELS)]
    for thread in threads:
        thread.start()
    try:
        wait_until(lambda: len(answers) >= PANELS)
        yield
    finally:
        closing.set()
        for thread in threads:
            thread.join()
    assert set(answers) == {200}, answers


def time_a_kill(project, operations):
    """Seconds from a request until the command runs, and from its clock until the run has ended."""
    asked = time.time()
    run = operations.run("hangs", {}, lambda run: run)
    assert run.status == "timed_out", run
    return float((project.path / "began").read_text()) - asked, run.seconds - CLOCK


def delays(project, panel, values, rounds):
    operations = Operations(load_config(project.path / "stepclock.toml"))
    watched = partial(open_panels, panel, ["/", "/runs/{run}".format(**values), "/jobs/big"])
    samples = {contextlib.nullcontext: [], watched: []}
    for _ in range(3):
        for condition, found in samples.items():
            with condition():
                found += [time_a_kill(project, operations) for _ in range(max(rounds // 3, 1))]
    missed = []
    for side, name in enumerate(("A run starts", "A kill ends its run")):
        alone, beside = ([1000 * pair[side] for pair in found] for found in samples.values())
        print(
            f"  {name}: {median(alone):.0f} ms (worst {max(alone):.0f}) alone, "
            f"{median(beside):.0f} ms (worst {max(beside):.0f}) with {PANELS} panels"
        )
        missed += [name] if median(beside) - median(alone) > 1000 * MOST_DELAY else []
    return missed


@click.command(help=__doc__)
@click.argument("databases", nargs=-1, type=click.Choice(["sqlite", "postgresql"]))
@click.option("--items", default=1_000_000, type=click.IntRange(SMALL))
@click.option("--rounds", default=15, type=click.IntRange(1))
def main(databases, items, rounds):
    missed = []
    for name in databases or ("sqlite", "postgresql"):
        with contextlib.ExitStack() as stack:
            server = None
            if name == "postgresql":
                server = stack.enter_context(contextlib.closing(Postgres()))
            small, large = (stack.enter_context(deployment(server, n)) for n in (SMALL, items))
            print(f"{name}: {SMALL:,} items, {items:,} items, and their ratio")
            found = compare(small, large, rounds) + delays(*large, rounds)
            missed += [f"{what} ({name})" for what in found]
    sys.exit(f"Target missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
