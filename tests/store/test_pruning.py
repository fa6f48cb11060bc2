"""Pruning keeps what the schedule and `status` need, and a step costs what it removes."""

import asyncio
import contextlib
import random
import time

import pytest

from supervisor import load_config
from supervisor.store.connect import backend_for, connect
from supervisor.store.ownership import owners
from supervisor.store.queries.pruning import ITEMS_PER_RUN, PruneStep, prune
from supervisor.store.run_pruner import RunPruner
from supervisor.store.writer import Writer
from tests.postgres import connect as connect_to_postgres
from tests.store.history import add_old_runs, past_the_guards, rows

JOB = '[jobs.a]\nkind = "command"\ncommand = ["true"]\n'


@pytest.fixture
def stored(any_project):
    any_project.configure(JOB)
    assert any_project.cli("pause", "a").returncode == 0
    return any_project


@contextlib.contextmanager
def as_owner(project):
    config = load_config(project.path / "stepclock.toml")
    with connect(config, write=True) as connection:
        owners.register(connection, backend_for(config))
        yield connection


def prune_all(project, size, before=None):
    """Returns the steps of one pass."""
    steps = [PruneStep(0, None)]
    with as_owner(project) as connection:
        while not steps[-1].done:
            steps.append(prune(connection, before or time.time(), steps[-1].cursor, size))
            assert len(steps) < 1000
    return steps[1:]


def ids(project, table="runs", column="id"):
    return sorted({row[0] for row in rows(project, f"SELECT {column} FROM {table}")})


def test_only_the_runs_that_a_job_still_needs_stay(stored):
    chance, history = random.Random(7), []
    statuses = ("succeeded", "partial", "failed", "timed_out", "cancelled", "interrupted")
    for number in range(1, 201):
        status = chance.choice(statuses)
        slot = f"slot {number}" if chance.random() < 0.2 else None
        job, redo = f"job{chance.randrange(15)}", not slot and chance.random() < 0.4
        history.append((number, job, status, status in statuses[:2], redo, slot))

    def column(position):
        values = ("NULL" if row[position] is None else repr(row[position]) for row in history)
        return f"CASE n {' '.join(f'WHEN {n} THEN {v}' for n, v in enumerate(values, 1))} END"

    names = ("job", "status", "success", "redo", "slot")
    # All end at one instant, so the cursor has only their ids to go by.
    same = "'2000-01-01 00:00:00.123457'"
    add_old_runs(stored, 200, ended_at=same, **{k: column(n) for n, k in enumerate(names, 1)})
    needed = {}
    for number, job, status, success, redo, slot in history:
        rules = (True, not redo, not redo and status not in statuses[4:], success, slot)
        needed |= {(job, rule): number for rule, holds in enumerate(rules) if holds}

    steps = prune_all(stored, size=7)
    kept = sorted(set(needed.values()))
    assert ids(stored) == ids(stored, "run_items", "run_id") == kept
    assert ids(stored, "run_steps", "run_id") == kept
    assert sum(step.removed for step in steps) == 200 - len(kept) > 100
    assert max(step.removed for step in steps) == 7


def test_recent_runs_and_their_owners_stay(stored):
    for command in (["pause", "a"], ["run", "a"]):  # Owner 2 has no run, and owner 3 has one.
        assert stored.cli(*command).returncode == 0
    add_old_runs(stored, 10)
    prune_all(stored, size=3, before=946684805.5)
    assert ids(stored) == [1, 7, 8, 9, 10, 11]
    assert ids(stored, "run_owners")[:3] == [1, 2, 3]
    prune_all(stored, size=1)
    assert ids(stored) == [1, 11]
    assert ids(stored, "run_owners")[:2] == [1, 3]


def test_a_large_run_goes_in_several_steps_whatever_its_counts_say(stored):
    add_old_runs(stored, 2, items=10 * ITEMS_PER_RUN, counts="'{}'", status="'interrupted'")
    steps = prune_all(stored, size=2)
    assert [step.removed for step in steps[:5]] == [0, 0, 0, 0, 1]
    assert ids(stored) == ids(stored, "run_items", "run_id") == [2]


def work_of_a_step(project):
    """SQLite's instructions or PostgreSQL's rows read, which no load on the machine changes."""
    with as_owner(project) as connection:
        if project.database:
            read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
            read += "WHERE relnamespace = current_schema()::regnamespace"
            before = connection.exec_driver_sql(read).scalar_one()
        else:
            ticks = []
            connection.connection.set_progress_handler(lambda: ticks.append(1), 100)
        first = prune(connection, time.time(), None, 50)
        second = prune(connection, time.time(), first.cursor, 50)
        assert first.removed + second.removed > 90
        work = connection.exec_driver_sql(read).scalar_one() - before if project.database else 0
        connection.rollback()
    return int(work or len(ticks))


@pytest.mark.parametrize("jobs", [1, 1000])
@pytest.mark.slow
def test_a_step_costs_no_more_in_a_longer_history(stored, jobs):
    # Only the first run was scheduled, and only the second succeeded: the search for a later one
    # of each has the whole history before it.
    job = f"'job' || (n % {jobs})"
    failed = {"status": "'failed'", "success": "false"}
    add_old_runs(stored, 1, "'job0'", slot="'once'", **failed)
    add_old_runs(stored, 1, "'job0'")
    add_old_runs(stored, 5_000, job, **failed)
    short = work_of_a_step(stored)
    add_old_runs(stored, 45_000, job, ended_at="'2001-01-01 00:00:00.000000'", **failed)
    assert 0 < work_of_a_step(stored) <= 1.5 * short


def test_a_run_that_a_panel_has_locked_is_passed_over(project, postgres):
    project.database = postgres.new_database()
    project.configure(JOB)
    project.cli("pause", "a")
    add_old_runs(project, 5)
    with connect_to_postgres(project.database) as panel:
        panel.execute("SELECT * FROM runs WHERE id = 2 FOR UPDATE")
        prune_all(project, size=2)
    assert ids(project) == [2, 5]


def make_deleting_overrun(project, run):
    with past_the_guards(project) as database:
        head = "CREATE TRIGGER slow BEFORE DELETE ON runs FOR EACH ROW"
        if project.database:
            body = "$$ BEGIN PERFORM pg_sleep(600); RETURN OLD; END $$"
            database.execute(f"CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS {body}")
            database.execute(f"{head} WHEN (OLD.id = {run}) EXECUTE FUNCTION slow()")
        else:
            endless = "SELECT count(*) FROM " + ", ".join(["sqlite_master"] * 8)
            database.execute(f"{head} WHEN OLD.id = {run} BEGIN {endless}; END")


@pytest.mark.slow
def test_a_step_that_overruns_is_made_smaller_and_then_given_up(stored):
    add_old_runs(stored, 60)
    make_deleting_overrun(stored, 25)
    config = load_config(stored.configure('[clocks]\ndb = "1.5s"\n' + JOB))

    async def passes():
        writer, pruner = Writer(config), RunPruner()
        await writer.open()
        try:
            assert await pruner.remove_ended_before(writer, time.time()) == 24
            assert 'step "prune" timed out' in pruner.problem
            with past_the_guards(stored) as database:
                database.execute("DROP TRIGGER slow" + (" ON runs" if stored.database else ""))
            assert await pruner.remove_ended_before(writer, time.time()) == 35
            assert pruner.problem is None
        finally:
            writer.close()

    asyncio.run(asyncio.wait_for(passes(), 90))
