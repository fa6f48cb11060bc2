"""`database backup`, the restore as the manual gives it, and the backup before a migration."""

import contextlib
import shutil
import sqlite3
import subprocess

import psycopg
import pytest

from tests.helpers import ROOT, blocks, wait_until
from tests.postgres import sql
from tests.release.deployment import RELEASED
from tests.release.state import query, read_tables, released  # noqa: F401
from tests.store.damage import damage_a_page
from tests.store.history import rows

JOBS = """
[clocks]
db = "5s"
[jobs.often]
kind = "command"
command = ["true"]
every = "0.05s"
[jobs.long]
kind = "command"
command = ["sh", "-c", "echo $$ >ready; test -e go || sleep 600"]
[jobs.idle]
kind = "command"
command = ["true"]
"""


def restore_as_documented(project, backup, request):
    tool = "pg_restore" if project.database else "install -m"
    [script] = [text for _, _, text in blocks(ROOT / "docs/backups.md") if tool in text]
    script = script.replace("/backups/stepclock.backup", str(backup))
    script = script.replace("/var/lib/stepclock", str(project.path / "state"))
    env = dict(project.env)
    if project.database:
        server = request.getfixturevalue("postgres")
        name = project.database.rpartition("/")[2] + "_restored"
        script, project.database = script.replace("restored", name), server.url(name)
        env |= {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "stepclock"}
    subprocess.run(["sh", "-ec", script], env=env, check=True, timeout=120)


def files_beside(path):
    return sorted(file.name for file in path.parent.iterdir() if path.name in file.name)


@pytest.fixture
def used(any_project):
    any_project.configure(JOBS)
    assert any_project.cli("run", "idle").returncode == 0
    return any_project


def test_a_backup_of_a_busy_service_is_restored_and_work_goes_on(any_project, request):
    project, backup = any_project, any_project.path / "a backup"
    project.configure(JOBS)
    service = project.serve()
    project.start("run", "long")
    project.ready()
    project.cli("pause", "idle")
    wait_until(lambda: len(project.json("runs")) > 3)
    done = project.cli("database", "backup", backup)
    assert done.returncode == 0, done.stderr
    [backed_up] = [int(line.split()[1]) for line in done.stdout.splitlines() if line[:5] == "runs "]
    assert (files_beside(backup), backup.stat().st_mode & 0o777) == ([backup.name], 0o600)
    wait_until(lambda: len(project.json("runs")) > backed_up + 1)
    service.kill()  # This leaves SQLite's WAL, with later runs in it.
    service.wait(30)

    restore_as_documented(project, f"'{backup}'", request)
    project.configure(JOBS)
    runs = project.json("runs")
    assert [run["id"] for run in runs] == list(range(backed_up, 0, -1))
    finished = "SELECT count(*) FROM runs WHERE status = 'succeeded'"
    with_items = f"{finished} AND id IN (SELECT run_id FROM run_items WHERE outcome = 'ok')"
    assert rows(project, finished) == rows(project, with_items)
    findings = project.json("doctor")
    assert [f["ok"] for f in findings if f["subject"].startswith("database")] == [True] * 3
    for statement in ("UPDATE runs SET status = 'failed'", "DELETE FROM run_items"):
        with pytest.raises((sqlite3.Error, psycopg.Error), match="owner"):
            query(project, statement)

    project.write("go", "")
    project.serve()
    [cut_off] = [run["id"] for run in runs if run["job"] == "long"]
    wait_until(lambda: project.json("show", cut_off)["status"] == "interrupted")
    again = project.json("run", "long")
    assert (again["status"], again["id"] > backed_up) == ("succeeded", True)
    assert [job["name"] for job in project.json("status")["jobs"] if job["paused"]] == ["idle"]


def test_the_released_state_is_backed_up_unmigrated_and_restored_whole(released, request):  # noqa: F811
    before, backup = read_tables(released), released.path / "backup"
    released.cli("database", "backup", backup)
    assert query(released, "SELECT * FROM stepclock_version_supervisor") == [
        {"version_num": "0001"}
    ]
    query(released, "DELETE FROM postings")
    restore_as_documented(released, backup, request)
    assert read_tables(released) == before


def test_no_file_is_replaced_by_accident(used):
    kept = used.write("kept", "yesterday's")
    (used.path / "link").symlink_to("stepclock.toml")
    refusals = {"kept": "--overwrite", "state": "not a regular file", "no/folder": "No such file"}
    for name, reason in refusals.items():
        done = used.cli("database", "backup", name)
        assert (done.returncode, reason in done.stderr) == (2, True), done.stderr
    own = [] if used.database else ["state/stepclock.db", "state/../state/stepclock.db-wal"]
    for name in ("link", *own):
        assert "is using" in used.cli("database", "backup", "--overwrite", name).stderr
    assert kept.read_text() == "yesterday's"
    assert used.cli("database", "backup", "--overwrite", kept).returncode == 0
    assert kept.read_bytes().startswith((b"SQLite format", b"PGDMP"))


def test_nothing_is_written_for_a_database_without_tables(any_project):
    any_project.configure(JOBS)
    assert "nothing to back up" in any_project.cli("database", "backup", "backup").stderr
    assert files_beside(any_project.path / "backup") == []


def test_a_file_with_an_error_backs_nothing_up(project):
    project.configure(JOBS)
    project.serve()
    assert "a backup of " in project.cli("database", "backup", "first").stdout
    project.configure('databse = "sqlite:///other.db"\n' + JOBS)
    assert project.cli("database", "backup", "second").returncode == 2
    assert files_beside(project.path / "second") == []


@pytest.mark.parametrize(
    ("table", "said"),
    [("terms", "has no table terms"), ("stepclock_version_supervisor", "no stepclock tables")],
)
def test_a_database_that_is_not_wholly_ours_is_no_backup(used, table, said):
    query(used, f"DROP TABLE {table}")
    assert said in used.cli("database", "backup", "backup").stderr
    assert files_beside(used.path / "backup") == []


def test_a_damaged_database_does_not_replace_a_good_backup(used, request):
    damage_a_page(used, "run_items", used.database and request.getfixturevalue("postgres"))
    kept = used.write("kept", "yesterday's")
    done = used.cli("database", "backup", "--overwrite", kept)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert (files_beside(kept), kept.read_text()) == (["kept"], "yesterday's")


@pytest.mark.parametrize(
    ("after_dump", "said"),
    [
        ("--exclude-table-data=run_items", '"run_items" has 1 rows, and its copy has none'),
        ("&& truncate -s -200 .backup.*", "pg_restore failed"),
    ],
)
def test_an_archive_that_lacks_rows_is_no_backup(project, postgres, after_dump, said):
    project.database = postgres.new_database().replace("stepclock@", "stepclock:hunter22@")
    project.configure(JOBS)
    project.cli("run", "idle")
    real = shutil.which("pg_dump")
    wrapper = f'#!/bin/sh\necho "$@" >arguments\n{real} "$@" {after_dump}\n'
    project.write("pg_dump", wrapper).chmod(0o755)
    project.env["PATH"] = f"{project.path}:{project.env['PATH']}"
    done = project.cli("database", "backup", "backup")
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
    assert files_beside(project.path / "backup") == []
    assert "hunter22" not in (project.path / "arguments").read_text()


def test_a_backup_holds_only_stepclocks_own_schema(project, postgres):
    url = postgres.new_database()
    sql(url, 'CREATE TABLE of_the_panel (x int); CREATE SCHEMA "Step Clock"')
    project.database = url + "?options=-csearch_path%3D%22Step%5C%20Clock%22"
    project.configure(JOBS)
    project.cli("run", "idle")
    done = project.cli("database", "backup", "backup")
    assert done.returncode == 0, done.stderr
    listed = subprocess.check_output(["pg_restore", "--list", project.path / "backup"], text=True)
    assert ("Step Clock runs" in listed, "of_the_panel" in listed) == (True, False)


def dump_of(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


@pytest.fixture
def outdated(project):
    project.configure(JOBS)
    (project.path / "state").mkdir()
    return shutil.copy(RELEASED / "sqlite.db", project.path / "state/stepclock.db")


@pytest.mark.parametrize("command", [["runs"], ["run", "idle"]])
def test_sqlite_is_backed_up_before_a_migration(project, outdated, command):
    before = dump_of(outdated)
    assert project.cli(*command).returncode == 0
    [backup] = outdated.parent.glob("*before-*")
    assert dump_of(backup) == before != dump_of(outdated)
    assert backup.stat().st_mode == outdated.stat().st_mode
    project.cli("run", "idle")
    assert dump_of(backup) == before


def test_a_migration_that_keeps_failing_keeps_one_backup(project, outdated):
    rows(project, "CREATE INDEX runs_scheduled ON runs (kind)")
    before = dump_of(outdated)
    for _ in range(2):
        assert project.cli("run", "idle").returncode == 1
    [backup] = outdated.parent.glob("*before-*")
    assert dump_of(backup) == dump_of(outdated) == before


def test_sqlite_is_not_migrated_without_a_backup(project, outdated):
    damage_a_page(project, "postings")
    done = project.cli("run", "idle")
    assert (done.returncode, "could not be backed up first" in done.stderr) == (1, True)
    assert rows(project, "SELECT * FROM stepclock_version_supervisor") == [("0001",)]
    assert list(outdated.parent.glob("*before-*")) == []


def test_a_new_database_needs_no_backup(project):
    project.configure(JOBS)
    assert project.cli("run", "idle").returncode == 0
    assert list(project.path.glob("state/*before-*")) == []
