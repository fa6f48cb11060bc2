"""Only the owner writes a run, on either database."""

import signal
import subprocess

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from supervisor import DatabaseError, connect, load_config
from supervisor.store import migrate, schema
from supervisor.store.ownership import owners, takeover
from supervisor.store.session import OwnerSession
from tests.helpers import wait_until
from tests.postgres import sql

WAITS = {"site": ["waits_for", "go", "ready"]}
COLUMNS = "id, job, kind, 'failed', '', success, counts, options, redo, slot, owner_id, "
COLUMNS += "started_at, NULL, NULL"
ON_BOTH = [
    "UPDATE runs SET status = 'failed'",
    "UPDATE runs SET status = 'interrupted'",
    "DELETE FROM runs",
    f"INSERT INTO runs SELECT {COLUMNS} FROM runs WHERE true "
    "ON CONFLICT (id) DO UPDATE SET status = 'failed'",
    "UPDATE run_owners SET ended_at = started_at",
    "UPDATE run_items SET outcome = 'ok'",
]


def start_live_run(project):
    project.calls(WAITS)
    process = project.start("run", "work")
    project.ready()
    return process


def test_the_sqlite_shell_reads_and_cannot_write(project):
    start_live_run(project)

    def shell(statement):
        command = [
            "sqlite3",
            "-cmd",
            ".timeout 30000",
            project.path / "state/stepclock.db",
            statement,
        ]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    for statement in (*ON_BOTH, f"REPLACE INTO runs SELECT {COLUMNS} FROM runs"):
        assert "only_its_stepclock_owner_may_write_a_run" in shell(statement).stderr
    assert shell("SELECT id, job, status FROM runs").stdout == "1|work|running\n"


def test_a_panel_with_the_same_role_is_refused_and_told_the_owner(project, postgres):
    project.database = postgres.new_database()
    owner = start_live_run(project)
    for statement in (
        *ON_BOTH,
        "DELETE FROM panel_runs",
        "TRUNCATE runs",
        "TRUNCATE run_owners CASCADE",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match=f"pid {owner.pid}"):
            sql(project.database, statement)
    assert sql(project.database, "SELECT status, pid FROM panel_runs") == [("running", owner.pid)]


def test_the_panel_role_sees_the_views_and_nothing_else(project, postgres):
    project.database = postgres.new_database()
    project.configure("")
    for _ in range(2):
        assert project.cli("database", "panel-role", "Panel").returncode == 0
    assert "name another role" in project.cli("database", "panel-role", "stepclock").stderr
    assert sql(project.database, 'SET ROLE "Panel"; SELECT * FROM panel_runs, panel_items') is None
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        sql(project.database, 'SET ROLE "Panel"; SELECT * FROM run_owners')


class Work:
    def __init__(self, work):
        self.work = work


def test_another_supervisor_cannot_touch_a_frozen_owners_run(any_project):
    start_live_run(any_project)
    frozen = any_project.started[0]
    rival = OwnerSession(load_config(any_project.path / "stepclock.toml"))
    with connect(rival._backend.config, write=True) as connection:
        # While we hold this lock, it cannot be in a transaction of its own.
        connection.execute(sa.select(schema.owners).with_for_update())
        frozen.send_signal(signal.SIGSTOP)
    sweep = Work(lambda connection: takeover.interrupt_dead(connection, rival.owner, 0))
    assert rival.apply([sweep]) == {sweep: []}
    for status in ("failed", "interrupted"):
        refused = rival.apply(
            [Work(lambda c, s=status: c.execute(schema.runs.update(), {"status": s}))]
        )
        assert "owner" in str(refused.error)
    rival.close()
    assert any_project.json("show", 1)["status"] == "running"


def test_a_dead_owners_run_is_interrupted_with_honest_counts(any_project):
    calls = {"done": ["nothing"], **WAITS, "unreached": ["nothing"]}
    any_project.calls(calls, "[limits]\nchildren = 1")
    owner = any_project.start("run", "work")
    any_project.ready()
    wait_until(lambda: any_project.json("show", 1)["items"][1]["step"])
    wait_until(lambda: any_project.json("show", 1)["items"][1]["seconds"] > 0)
    owner.kill()
    owner.wait(10)
    assert 'run 1 of "work" was live' in any_project.cli("status").stdout
    assert any_project.json("runs")[0]["status"] == "running"  # A reader marks nothing.
    any_project.serve()
    run = any_project.json("show", 1)
    assert (run["status"], run["counts"]) == ("interrupted", {"ok": 1, "skipped": 2})
    assert f"pid {owner.pid}" in run["reason"]
    assert "in progress" in run["items"][1]["detail"]


def test_an_old_row_is_no_proof_of_death():
    me = owners.Owner(2, "token", "/state", "boot/1", leased=False)
    other = {"pid": 1, "ticks": 1, "host": "h", "seen_at": 0, "lease_until": 0, "state_dir": "/b"}
    in_a_container = type("Row", (), {**other, "pid_space": "boot/2"})
    before_a_reboot = type("Row", (), {**other, "pid_space": "earlier/1"})
    assert takeover.proof_of_death(in_a_container, me, now=10**9) is None
    assert "restarted" in takeover.proof_of_death(before_a_reboot, me, now=1)


def test_the_migrations_make_the_tables_that_the_code_expects(any_project):
    def is_compared(thing, name, kind, *_):
        # SQLite does not say which of an index's columns descend.
        unreadable = kind == "index" and not any_project.database
        return not (unreadable or (name or "").startswith("stepclock_version"))

    with connect(load_config(any_project.configure("")), write=True) as connection:
        options = {"include_object": is_compared}
        wanted = [tables.metadata for tables in migrate.installed().values()]
        assert compare_metadata(MigrationContext.configure(connection, opts=options), wanted) == []


def test_a_newer_database_is_refused(any_project):
    config = load_config(any_project.calls(WAITS))
    with connect(config, write=True) as connection:
        connection.exec_driver_sql("UPDATE stepclock_version_supervisor SET version_num = '9999'")
    result = any_project.cli("run", "work")
    assert (result.returncode, "newer than this program" in result.stderr) == (1, True)
    with pytest.raises(DatabaseError, match="newer"), connect(config):
        pass
