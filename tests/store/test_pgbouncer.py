"""The manual's way through a real PgBouncer works, and the other ways are named."""

import os
import shutil
import socket
import subprocess

import psycopg
import pytest

from tests.helpers import ROOT, blocks, free_port, wait_until
from tests.postgres import sql

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="pgbouncer is not installed")
MANUAL = {language: text for language, _, text in blocks(ROOT / "docs/postgresql.md")}
JOB = '[jobs.a]\nkind = "command"\ncommand = ["true"]\n'


@pytest.fixture
def pooled(postgres, temp, request):
    """Starts PgBouncer before a new database. Returns the direct URL and the pooled one."""

    def start(settings):
        direct, port = postgres.new_database(), free_port()
        temp.chmod(0o755)
        (temp / "users").write_text('"stepclock" ""\n"pooled" ""\n')
        (temp / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n{settings}\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {temp / 'users'}\n"
        )
        command = [PGBOUNCER, "--quiet", temp / "pgbouncer.ini"]
        process = subprocess.Popen(command, cwd="/", **postgres.as_user)
        request.addfinalizer(lambda: (process.kill(), process.wait(30)))

        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(is_up)
        return direct, direct.replace(f":{postgres.port}/", f":{port}/")

    return start


def test_the_manuals_way_works_beside_a_panels_tables(project, pooled):
    direct, url = pooled(MANUAL["ini"])
    sql(direct, "CREATE TABLE companies (of_the_panel text); CREATE ROLE pooled LOGIN")
    sql(direct, MANUAL["sql"].replace("stepclock", "pooled"))
    project.database = url.replace("stepclock@", "pooled@")
    project.configure(JOB)
    service = project.serve()
    assert project.json("run", "a")["status"] == "succeeded"
    assert project.json("status")["verdict"] == "healthy"
    assert [f for f in project.json("doctor") if "database" in f["subject"] and not f["ok"]] == []
    assert project.cli("database", "backup", "backup").returncode == 0
    assert sql(direct, "SELECT status FROM clock.runs") == [("succeeded",)]
    service.kill()  # Its owner's row stays open, and its session goes back to the pool.
    service.wait(30)
    with pytest.raises(psycopg.Error, match="only by its owner"):
        sql(project.database, "UPDATE runs SET status = 'failed'")


def test_options_in_the_url_get_the_remedy(project, pooled):
    _, url = pooled(MANUAL["ini"])
    project.database = url + "?options=-csearch_path%3Dclock"
    project.configure(JOB)
    assert "ALTER ROLE" in project.cli("run", "a").stderr


def test_doctor_finds_transaction_mode(project, pooled):
    _, project.database = pooled("[pgbouncer]\npool_mode = transaction")
    project.configure(JOB)
    [finding] = [f for f in project.json("doctor") if "database" in f["subject"]]
    assert (finding["ok"], "session" in finding["remedy"]) == (False, True)
