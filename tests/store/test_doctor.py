"""`doctor` says ok of a database only if it is undamaged, and has our tables and guards."""

import pytest

from tests.postgres import sql
from tests.release.state import query, released  # noqa: F401
from tests.store.damage import damage_a_page
from tests.store.history import past_the_guards

JOB = '[jobs.a]\nkind = "command"\ncommand = ["true"]\n'


def failures(project):
    """What `doctor` finds wrong with the database, as one text."""
    findings = [f for f in project.json("doctor") if f["subject"].startswith("database")]
    assert findings
    return "\n".join(f"{f['subject']}: {f['detail']}" for f in findings if not f["ok"])


def change(project, *statements):
    with past_the_guards(project) as database:
        for statement in statements:
            database.execute(statement)


@pytest.fixture
def used(any_project):
    any_project.configure(JOB)
    assert any_project.cli("run", "a").returncode == 0
    return any_project


def test_a_new_database_passes_and_is_not_created(any_project):
    any_project.configure(JOB)
    assert failures(any_project) == ""
    assert not (any_project.path / "state/stepclock.db").exists()


def test_harmless_additions_pass(used):
    change(
        used,
        "ALTER TABLE run_items ADD COLUMN note text",
        "ALTER TABLE runs ADD COLUMN seen int NOT NULL DEFAULT 0",
        "CREATE INDEX by_kind ON runs (kind)",
        "CREATE TABLE of_the_panel (x int NOT NULL)",
    )
    assert failures(used) == ""


def test_a_damaged_page_is_found(used, request):
    damage_a_page(used, "run_items", used.database and request.getfixturevalue("postgres"))
    assert failures(used).startswith("database integrity")
    assert used.cli("doctor").returncode == 1


def test_another_programs_table_is_found_before_the_first_run(any_project):
    any_project.configure(JOB)
    (any_project.path / "state").mkdir()
    change(any_project, "CREATE TABLE companies (of_the_panel text)")
    assert 'did not create the table "companies"' in failures(any_project)
    assert "a schema of its own" in any_project.cli("run", "a").stderr


def test_the_released_state_passes_and_is_not_migrated(released):  # noqa: F811
    (released.path / "stepclock.toml").write_text(
        f'database = "{released.database}"' if released.database else ""
    )
    findings = [f for f in released.json("doctor", status=None) if "database" in f["subject"]]
    assert [finding["ok"] for finding in findings] == [True] * 3
    assert "will be migrated" in findings[1]["detail"]
    revisions = query(released, "SELECT * FROM stepclock_version_supervisor")
    assert revisions == [{"version_num": "0001"}]


@pytest.mark.parametrize("emptied", [False, True])
def test_a_database_that_has_gone_fails(project, emptied):
    project.configure(JOB)
    assert project.cli("run", "a").returncode == 0
    for file in project.path.glob("state/stepclock.db*"):
        file.unlink()
    if emptied:
        project.write("state/stepclock.db", "")
    assert "missing or empty" in failures(project)


def test_changed_tables_and_guards_are_each_named(used):
    if used.database:
        sql(used.database, "ALTER TABLE runs DISABLE TRIGGER guard")
        sql(used.database, "DROP TRIGGER guard_table ON run_steps")
        guards = "guard on runs, guard_table on run_steps"
    else:
        change(used, "DROP TRIGGER runs_guard_update")
        guards = "runs_guard_update"
    change(
        used,
        "DROP TABLE run_cancel_requests",
        "CREATE TABLE run_cancel_requests (run_id int PRIMARY KEY, reason text NOT NULL, "
        "approver text NOT NULL)",
        "ALTER TABLE companies RENAME COLUMN url TO address",
        "DROP TABLE job_schedules",
        "DROP INDEX runs_one_live",
    )
    found = failures(used)
    assert f"missing or disabled: {guards}" in found
    assert '"run_cancel_requests" requires the column approver' in found
    assert '"companies" has no column url' in found
    assert '"job_schedules" is missing' in found
    assert '"runs" has no unique index on job' in found


def test_a_file_that_is_no_database_fails(project):
    project.configure('database = "sqlite:///notes.txt"\n' + JOB)
    project.write("notes.txt", "These are notes. " * 100)
    assert "not a database" in failures(project)


def test_an_old_sqlite_is_refused_by_name(project):
    project.configure(JOB)
    pretend = "import sqlite3 as s; s.sqlite_version, s.sqlite_version_info = '3.34.1', (3, 34, 1)"
    project.write("sitecustomize.py", pretend)
    project.env["PYTHONPATH"] = str(project.path)
    said = "has SQLite 3.34.1, and stepclock needs 3.35.0"
    assert said in failures(project)
    for command in (["run", "a"], ["serve"], ["runs"]):
        done = project.cli(*command)
        assert (done.returncode, said in done.stderr) == (1, True), done.stderr
