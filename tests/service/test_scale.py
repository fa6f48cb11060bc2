"""Nothing that a run or a request costs grows with the jobs, the history or the clients."""

import asyncio
import contextlib
import json
import socket
import sqlite3
from itertools import pairwise

import sqlalchemy as sa

from supervisor import connect, load_config
from supervisor.service.control.protocol import socket_path
from supervisor.service.daemon.requests import MOST_FOLLOWERS
from supervisor.store.lanes import Lanes
from supervisor.store.queries.job_state import load_job_states
from supervisor.store.writer import Writer
from tests.helpers import wait_until
from tests.postgres import sql
from tests.service.test_serve import command
from tests.store.history import add_old_runs

COUNTS_INSTRUCTIONS = """
import os
from supervisor import Job, JobSettings
from supervisor.store.backends.sqlite import SQLite

counted = 0

def count():
    global counted
    counted += 1

SQLite.start_clock = lambda _, c: c.connection.driver_connection.set_progress_handler(count, 1)

class Counts(Job):
    settings_type = JobSettings

    async def run(self, run):
        with open("counted", "a") as file:
            print(counted, file=file)
"""


def instructions_for_a_run(project, other_jobs):
    """SQLite's own count, from one scheduled run to the next. The least has no heartbeat in it."""
    counted = project.write("counted", "")
    others = "".join(command(f"other{n}", "true", 'cron = "0 0 1 1 *"') for n in range(other_jobs))
    project.configure('retention = "3650d"\n[jobs.a]\nkind = "counts"\nevery = "1ms"\n' + others)
    service = project.serve()
    wait_until(lambda: len(counted.read_text().split()) > 12)
    service.terminate()
    service.wait(60)
    counts = list(map(int, counted.read_text().split()))
    return min(later - earlier for earlier, later in pairwise(counts[2:]))


def test_a_run_costs_the_database_the_same_with_many_jobs_and_a_long_history(project):
    project.plug_in(entry="counts = counts:Counts")
    project.write("site/counts.py", COUNTS_INSTRUCTIONS)
    few = instructions_for_a_run(project, 0)
    add_old_runs(project, 5000, "'a'", started_at="datetime()", ended_at="datetime()")
    assert 0 < instructions_for_a_run(project, 300) <= few * 1.1


def test_postgresql_finds_a_jobs_state_without_reading_other_jobs_runs(project, postgres):
    project.database = postgres.new_database()
    config = load_config(project.configure(command("rare", "false") + command("busy", "true")))
    project.cli("run", "rare")
    add_old_runs(project, 5000, job="'busy'", items=0)
    sql(project.database, "ANALYZE")
    read = (
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'runs'"
    )
    with connect(config) as connection:
        states = load_job_states(connection, None)
        assert (states["rare"].last.id, states["rare"].last_success) == (1, None)
        assert states["busy"].last_success
        assert connection.scalar(sa.text(read)) < 100


def test_every_one_of_many_jobs_that_are_due_together_runs_once(project):
    project.configure("".join(command(f"j{n}", "true", 'every = "1h"') for n in range(60)))
    project.serve()
    wait_until(lambda: all(job["last_success"] for job in project.snapshot()["jobs"]), 120)
    assert sorted(run["job"] for run in project.json("runs")) == sorted(f"j{n}" for n in range(60))


def test_cancel_and_pause_answer_with_as_many_clients_attached_as_may_be(project):
    names = [f"j{n}" for n in range(MOST_FOLLOWERS + 1)]
    project.configure("".join(command(name, "sleep 600") for name in names))
    project.serve()
    with contextlib.ExitStack() as clients, socket_path(project.path / "state") as path:
        for name in names[:-1]:
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(path)
            client.sendall(json.dumps({"command": "run", "job": name}).encode() + b"\n")
        for _ in range(100):  # These say nothing.
            clients.enter_context(socket.socket(socket.AF_UNIX)).connect(path)
        wait_until(lambda: len(project.snapshot()["live"]) == MOST_FOLLOWERS)
        assert project.cli("pause", "j0").stdout == "j0 is paused\n"
        assert "cancelled" in project.cli("cancel", 1).stdout
        project.start("run", "j0")
        wait_until(lambda: len(project.snapshot()["live"]) == MOST_FOLLOWERS)
        one_more = project.cli("run", names[-1])
        assert one_more.returncode == 1
        assert f"{MOST_FOLLOWERS} `run` commands" in one_more.stderr


def test_lanes_keep_their_order_and_take_turns():
    lanes = Lanes()
    for entry in ("a1", "a2", "a3", "b1", "c1", "c2"):
        lanes.add(entry, entry[0])
    assert lanes.next_batch(5, now=0) == ["a1", "b1", "c1", "a2", "c2"]
    lanes.remove("a1")
    lanes.rest("b1", until=10)
    assert lanes.next_batch(9, now=0) == ["c1", "a2", "c2", "a3"]
    assert lanes.next_batch(1, now=11) == ["b1"]


def test_a_run_with_many_slow_writes_queued_does_not_keep_another_waiting_for_them(project):
    slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 200000) "
    slow = sa.text(slow + "SELECT count(*) FROM n")

    async def scenario():
        writer = Writer(load_config(project.configure("")))
        await writer.open()
        many = [writer.submit(lambda c: c.scalar(slow), step="s", lane="a") for _ in range(60)]
        await many[0]
        await writer.submit(lambda connection: None, step="s", lane="b")
        done = sum(write.done() for write in many)
        writer.close()
        await asyncio.gather(*many, return_exceptions=True)
        return done

    assert asyncio.run(scenario()) < 30


def test_a_long_list_of_runs_is_whole_and_a_slow_reader_holds_no_transaction(project):
    project.configure(command("a", "true"))
    project.cli("pause", "a")
    add_old_runs(project, 4500)
    reader = project.start("runs", "--json")
    start = reader.stdout.readline() + reader.stdout.readline()  # The pipe now fills up.
    with contextlib.closing(sqlite3.connect(project.path / "state/stepclock.db")) as database:
        with database:
            database.execute("UPDATE job_schedules SET paused = false")
        assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    listed = json.loads(start + reader.stdout.read())
    assert [run["id"] for run in listed] == list(range(4500, 0, -1))
    assert len(project.json("runs", "-n", 2001)) == 2001
