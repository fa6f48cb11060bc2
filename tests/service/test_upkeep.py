"""The service notices when its database, log or socket is taken away, and mends or reports it."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess

import psutil
import pytest

from supervisor import DatabaseError, connect, load_config
from supervisor.store.backends.sqlite_file import DatabaseFile
from tests.helpers import STEPCLOCK, wait_until
from tests.postgres import sql
from tests.service.test_serve import WAITS, command, result
from tests.service.test_success import checkpoint, damage_a_page
from tests.store.history import past_the_guards, rows

QUICK_BEAT = '[clocks]\ndb = "4s"\n'


def wait_for_reason(project, words):
    wait_until(lambda: words in " ".join(project.json("status")["reasons"]))
    return project.json("status")


@contextlib.contextmanager
def frozen(project, service):
    """Stop the service between two of its transactions."""
    with past_the_guards(project) as database:
        database.execute("BEGIN IMMEDIATE")
        service.send_signal(signal.SIGSTOP)
        wait_until(lambda: psutil.Process(service.pid).status() == psutil.STATUS_STOPPED)
    yield
    service.send_signal(signal.SIGCONT)


def statuses_in(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [status for (status,) in database.execute("SELECT status FROM runs ORDER BY id")]


@pytest.mark.parametrize("pattern", ["stepclock.db", "stepclock.db*", "*-wal", "*-shm", "linked*"])
def test_a_removed_database_is_put_back_with_all_that_was_reported(project, pattern):
    project.calls(WAITS, QUICK_BEAT + command("a", "true"))
    project.cli("resume", "a")
    database = project.path / "state/stepclock.db"
    database.chmod(0o640)
    if pattern == "linked*":
        database.symlink_to(database.rename(database.with_name("linked")))
    service = project.serve()
    project.cli("run", "a").check_returncode()
    live = project.start("run", "work", "--json")
    project.ready()
    for path in project.path.glob(f"state/{pattern}"):
        path.unlink()
    project.write("go", "")
    assert result(live)["status"] == "succeeded"
    assert wait_for_reason(project, "was removed")["verdict"] == "degraded"
    project.cli("run", "a").check_returncode()
    service.send_signal(signal.SIGHUP)
    wait_until(lambda: project.json("status")["verdict"] == "healthy")
    service.kill()
    service.wait(10)
    assert statuses_in(database) == ["succeeded"] * 3
    assert database.stat().st_mode & 0o777 == 0o640


def test_another_programs_commit_outlives_the_mending_of_a_removed_shm(project):
    project.configure(QUICK_BEAT + command("a", "true"))
    service = project.serve()
    with frozen(project, service):
        (project.path / "state/stepclock.db-shm").unlink()
        with past_the_guards(project) as database:
            database.execute("CREATE TABLE theirs AS SELECT 7")
    wait_for_reason(project, "-shm was removed")
    project.cli("run", "a").check_returncode()
    assert rows(project, "SELECT * FROM theirs") == [(7,)]


def test_putting_a_database_back_can_be_tried_again(project):
    with connect(load_config(project.configure("")), write=True):
        file = DatabaseFile(project.path / "state/stepclock.db")
    file.path.unlink()
    (blocker := file.path.with_name("stepclock.db-shm")).unlink()
    blocker.mkdir()
    with pytest.raises(DatabaseError, match=r"cannot put .*rescued"):
        file.recover()
    assert not file.is_in_place()
    blocker.rmdir()
    file.recover()
    assert file.is_in_place()
    file.close()
    assert statuses_in(file.path) == []


def test_a_replaced_database_is_left_whole_and_the_old_one_is_saved(project):
    project.calls(WAITS, QUICK_BEAT + command("a", "true"))
    service, database = project.serve(), project.path / "state/stepclock.db"
    live = project.start("run", "work")
    project.ready()
    project.cli("database", "backup", "copy.db").check_returncode()
    project.cli("run", "a").check_returncode()
    (project.path / "copy.db").rename(database)
    project.write("go", "")
    assert live.wait(60) == 1
    assert wait_for_reason(project, "was replaced")["verdict"] == "degraded"
    wait_until(lambda: project.json("runs")[-1]["status"] == "interrupted")
    project.cli("run", "work").check_returncode()
    service.terminate()
    assert service.wait(60) == 0
    assert statuses_in(database) == ["interrupted", "succeeded"]
    [rescued] = project.path.glob("state/stepclock.db.rescued-*")
    assert statuses_in(rescued) == ["running", "succeeded"]


@pytest.mark.parametrize("content", ["an earlier copy", "nothing", "text"])
def test_a_database_that_is_written_over_in_place_is_not_healthy(project, content):
    project.configure(QUICK_BEAT + command("a", "true"))
    service = project.serve()
    database, copies = project.path / "state/stepclock.db", []
    for _ in range(2):
        project.cli("run", "a")
        checkpoint(project)
        copies.append(database.read_bytes())
    contents = {"an earlier copy": copies[0], "nothing": b"", "text": b"hello" * 9000}
    wait_until(lambda: (project.path / "state/stepclock.db-wal").stat().st_size)  # a heartbeat
    with frozen(project, service):
        database.write_bytes(contents[content])
    wait_until(lambda: project.json("status")["verdict"] in ("degraded", "stalled"))


def test_damage_that_no_statement_meets_is_found(project):
    project.configure(QUICK_BEAT)
    project.serve()
    damage_a_page(project, "postings")
    assert wait_for_reason(project, "is damaged")["verdict"] == "degraded"


def test_another_programs_checkpoint_is_no_damage(project):
    project.configure(QUICK_BEAT + command("a", "true"))
    project.serve()
    checkpoint(project)
    project.cli("run", "a").check_returncode()
    seen = project.snapshot()["at"]
    wait_until(lambda: project.snapshot()["at"] > seen + 2)
    assert project.json("status")["verdict"] == "healthy"


def test_a_dropped_postgresql_database_shows_long_before_the_db_clock(project, postgres):
    project.database = postgres.new_database()
    project.configure('[clocks]\ndb = "600s"\n')
    project.serve()
    name = project.database.rpartition("/")[2]
    sql(postgres.url("postgres"), f"DROP DATABASE {name} WITH (FORCE)")
    assert wait_for_reason(project, "does not exist")["verdict"] == "degraded"


def test_a_scheduled_run_that_the_database_refuses_is_reported_and_holds_up_no_other(project):
    jobs = [command(name, f"echo $$ >{name}", 'every = "1h"') for name in ("a", "b")]
    project.configure(QUICK_BEAT + "".join(jobs))
    project.cli("resume", "a")
    with past_the_guards(project) as database:
        database.execute(
            "CREATE TRIGGER no BEFORE INSERT ON runs WHEN NEW.job = 'a' "
            "BEGIN SELECT RAISE(ABORT, 'not today'); END"
        )
    project.serve()
    project.ready("b")
    assert wait_for_reason(project, "not today")["verdict"] == "degraded"
    with past_the_guards(project) as database:
        database.execute("DROP TRIGGER no")
    project.ready("a")
    wait_until(lambda: project.json("status")["verdict"] == "healthy")


def test_the_log_the_socket_and_the_other_state_files_are_made_again(project):
    project.configure(QUICK_BEAT + command("a", "echo still here"))
    service, state = project.serve(), project.path / "state"
    for name in ("logs", "trees"):
        shutil.rmtree(state / name)
    for name in ("control.sock", "pulse", "status.json"):
        (state / name).unlink()
    wait_until(lambda: (state / "trees").exists() and (state / "control.sock").exists())
    wait_until(lambda: "starts again here" in project.log())
    assert project.json("run", "a")["pid"] == service.pid
    assert "still here" in project.log()
    assert project.json("status")["verdict"] == "healthy"


def test_a_log_that_cannot_be_made_again_is_a_fault(project):
    project.configure('log_dir = "logs"\n' + QUICK_BEAT)
    service = project.serve()
    service.send_signal(signal.SIGSTOP)
    shutil.rmtree(project.path / "logs")
    project.write("logs", "a file, in the folder's way")
    service.send_signal(signal.SIGCONT)
    assert wait_for_reason(project, "cannot write the log")["verdict"] == "degraded"
    (project.path / "logs").unlink()
    wait_until(lambda: project.json("status")["verdict"] == "healthy")


@pytest.mark.skipif(os.geteuid() != 0, reason="a pid namespace takes root")
def test_status_says_down_as_soon_as_a_container_has_been_killed(project):
    project.configure("")
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", STEPCLOCK]
    here = {"cwd": project.path, "env": project.env}

    def status_in_another():
        done = subprocess.run([*container, "status", "--json"], capture_output=True, **here)
        return json.loads(done.stdout)["verdict"]

    with subprocess.Popen([*project.mark.prefix, *container, "serve"], **here) as outside:
        try:
            wait_until(project.snapshot, 60)
            assert status_in_another() == "healthy"
            [init] = psutil.Process(outside.pid).children()
            init.kill()
            outside.wait(60)
        finally:
            outside.kill()
    assert status_in_another() == project.json("status")["verdict"] == "down"
