"""Large data beside other jobs: a catalog at the size limit, and a million postings listed."""

import contextlib
import re
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import sqlalchemy as sa

import supervisor
from benchmarks import harness
from benchmarks.harness import Row
from scrapers.catalog.entries import MAX_BYTES
from tests.helpers import STEPCLOCK, wait_until
from tests.postgres import Postgres

POSTINGS, POSTINGS_PER_COMPANY, INSERTED_AT_ONCE = 1_000_000, 50, 20_000
TICK = 1.0
JOBS = f"""
[jobs.large]
kind = "scrape"
catalog = "companies.csv"

[jobs.tick]
kind = "command"
command = ["sh", "-c", "date +%s.%N >> ticks"]
every = "{TICK}s"

[jobs.sleep]
kind = "command"
command = ["sh", "-c", "echo $$ > ready; exec sleep 600"]
"""


def _write_catalog(path, address, max_bytes, shift):
    """As many rows as fit. Row n has the name of row n + `shift`. Returns their number."""
    size, rows = len("name,url\n"), 0
    while (size := size + len(f"Company {rows},{address}/{rows}\n")) <= max_bytes:
        rows += 1
    with path.open("w") as file:
        file.write("name,url\n")
        file.writelines(f"Company {(n + shift) % rows},{address}/{n}\n" for n in range(rows))
    return rows


def _timed_cancel(project, job):
    """The time of the whole `cancel` command for a job's live run, start-up included."""
    (run,) = wait_until(lambda: [r["id"] for r in project.snapshot()["live"] if r["job"] == job])
    began = time.monotonic()
    done = project.cli("cancel", run)
    assert done.returncode == 0, done.stderr
    return time.monotonic() - began


def _cancel_a_sleeper(project):
    """Start a run of another job, and time `cancel` for it."""
    (project.path / "ready").unlink(missing_ok=True)
    client = project.start("run", "sleep")
    project.ready()
    seconds = _timed_cancel(project, "sleep")
    client.wait(harness.LIMIT)
    wait_until(lambda: all(run["job"] != "sleep" for run in project.snapshot()["live"]))
    return seconds


def _peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def catalog(rounds, max_bytes=MAX_BYTES):
    """Three loads: a new catalog, the same again, and one in which every name has moved a row."""
    figures = []
    with harness.project() as project, harness.site() as address:
        project.configure(JOBS)
        service = project.serve()
        wait_until((project.path / "ticks").exists)
        for name, shift in (("new", 0), ("unchanged", 0), ("all renamed", 1)):
            rows = _write_catalog(project.path / "companies.csv", address, max_bytes, shift)
            print(f"  {name}, {rows:,} rows")
            figures.append(_load_beside_other_jobs(project))
            peak = _peak_megabytes(service.pid)
            print(f"    supervisor's peak so far {peak:.0f} MB")
        with supervisor.connect(supervisor.load_config(project.path / "stepclock.toml")) as db:
            assert db.scalar(sa.text("SELECT count(*) FROM companies")) == rows
    late, slowest = map(max, zip(*figures, strict=True))
    size = f"{rows:,} rows, {peak:.0f} MB"
    return [
        Row("Due job beside a catalog", f"{late:.2f} s late", size, "", "≤ 2 s", late <= 2),
        Row("`cancel` beside a catalog", f"{slowest:.2f} s", size, "", "≤ 1 s", slowest <= 1),
    ]


def _load_beside_other_jobs(project):
    """All through one load, a job is due and another is cancelled. Returns the worst of each."""
    ticks, earlier = project.path / "ticks", project.log().count("step=history")
    began, cancels = time.time(), []
    client = project.start("run", "large", "-q")
    while project.log().count("step=history") <= earlier:
        assert client.poll() is None, project.log()[-2000:]
        assert time.time() - began < harness.LIMIT
        cancels.append(_cancel_a_sleeper(project))
    loaded = time.time()
    own_cancel = _timed_cancel(project, "large")
    client.wait(harness.LIMIT)
    ended = time.time()
    wait_until(lambda: float(ticks.read_text().split()[-1]) > ended)
    gaps = [gap for gap in pairwise(map(float, ticks.read_text().split())) if gap[1] > began]
    late = max(after - before for before, after in gaps if before < loaded) - TICK
    late_at_end = max(after - before for before, after in gaps if after > loaded) - TICK
    print(f"    loaded in {loaded - began:.0f} s")
    print(f"    a due job started at most {late:.2f} s late, in {len(gaps)} starts")
    print(f"    cancel took at most {max(cancels):.2f} s, in {len(cancels)} calls")
    print(f"    cancelling the run itself: {own_cancel:.2f} s, a due job {late_at_end:.2f} s late")
    return late, max(cancels)


def _store_postings(project, count):
    numbers = "WITH RECURSIVE n(i) AS (SELECT {} UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    companies = count // POSTINGS_PER_COMPANY
    statements = [
        f"{numbers.format(1, companies)} INSERT INTO companies (id, job, name, url, country,"
        " listed, open_postings, failure_streak)"
        " SELECT i, 'large', 'Company ' || i, '', '', true, 0, 0 FROM n"
    ]
    statements += [
        f"{numbers.format(start + 1, min(start + INSERTED_AT_ONCE, count))}"
        " INSERT INTO postings (company_id, key, title, url, first_seen, last_seen)"
        f" SELECT i % {companies} + 1, 'k' || i, 'Engineer ' || i, 'https://a.example/jobs/' || i,"
        " current_timestamp, current_timestamp FROM n"
        for start in range(0, count, INSERTED_AT_ONCE)
    ]
    config = supervisor.load_config(project.path / "stepclock.toml")
    for statement in statements:
        with supervisor.connect(config, write=True) as connection:
            connection.execute(sa.text(statement))


def _peak_of(project, command, count):
    """The peak memory in MB of a command that must print at least `count` lines."""
    began, peak = time.monotonic(), 0
    with subprocess.Popen(
        [STEPCLOCK, *command.split()], cwd=project.path, env=project.env, stdout=subprocess.PIPE
    ) as process:
        for number, _ in enumerate(process.stdout, 1):
            # Read while the pipe holds the command up. Its rusage would include this program's.
            if number == count - 2000:
                peak = _peak_megabytes(process.pid)
    assert process.returncode == 0 and number >= count and peak
    print(f"  {command:22} {count:9,} postings {peak:5.0f} MB {time.monotonic() - began:5.1f} s")
    return peak


def _list_peak(database, count):
    with harness.project() as project:
        project.database = database
        project.configure(JOBS)
        _store_postings(project, count)
        commands = ("postings list", "postings list --json", "postings export")
        return max(_peak_of(project, command, count) for command in commands)


def lists(rounds):
    """The peak memory of each way to list postings, with 10,000 stored and with a million."""
    rows = []
    with contextlib.closing(Postgres()) as server:
        for name, new_database in (("SQLite", lambda: None), ("PostgreSQL", server.new_database)):
            print(f"  {name}")
            few, many = (_list_peak(new_database(), count) for count in (10_000, POSTINGS))
            figures = f"{many:.0f} MB", f"10,000: {few:.0f} MB", f"{many / few:.2f} x"
            rows.append(Row(f"A million postings, {name}", *figures, "≤ 1.2 x", many <= 1.2 * few))
    return rows
