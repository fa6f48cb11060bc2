"""Opens the state that the release wrote, for any test of a migration.

from tests.release.state import released  # noqa: F401

def test_my_migration(released):        # runs on SQLite and on PostgreSQL
    before = read_tables(released)      # not migrated yet
    released.cli("run", "hello")
"""

import contextlib
import shutil
import sqlite3
import subprocess

import psycopg
import pytest

from tests.release.deployment import RELEASED, Deployment

TABLES = (
    *("run_owners", "runs", "run_items", "run_steps", "job_schedules", "run_cancel_requests"),
    *("companies", "postings", "terms"),
)


@pytest.fixture(params=["sqlite", "postgresql"])
def released(request, tmp_path):
    """A `Deployment` whose database is just as the release left it."""
    url = None
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        url = server.new_database()
        dump = ["-q", "-X", "-v", "ON_ERROR_STOP=1", "-f", RELEASED / "postgresql.sql"]
        command = [server.programs / "psql", *dump, url.replace("+psycopg", "")]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)
    with Deployment(tmp_path / "released", url) as deployment:
        if url is None:
            (deployment.path / "state").mkdir()
            shutil.copy(RELEASED / "sqlite.db", deployment.path / "state/stepclock.db")
        yield deployment


def query(deployment, statement):
    """The rows of one plain SQL statement, as dictionaries, from a session that is no owner's."""
    if deployment.database:
        url = deployment.database.replace("+psycopg", "")
        connection = psycopg.connect(url, autocommit=True, connect_timeout=30)
    else:
        connection = sqlite3.connect(deployment.path / "state/stepclock.db", 30, 0, None)
    with contextlib.closing(connection):
        cursor = connection.execute(statement)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in (cursor.fetchall() if names else ())]


def read_tables(deployment):
    views = ("panel_runs", "panel_items") if deployment.database else ()
    return {name: query(deployment, f"SELECT * FROM {name}") for name in (*TABLES, *views)}


def read_through_commands(deployment):
    d = deployment
    runs = d.json("runs")
    return {
        "runs": runs,
        "show": [d.json("show", run["id"]) for run in runs if run["job"] in ("germany", "hang")],
        "postings": d.jsonl("postings", "export", "--all"),
        "companies": d.json("companies"),
        "terms": [d.jsonl("terms", "export", job, "--provenance") for job in ("food", "fabrics")],
        "terms status": [d.json("terms", "status", job) for job in ("food", "fabrics")],
    }


def narrowed(value, like):
    """`value` without the fields that `like` does not have, since later versions may add some."""
    if isinstance(value, dict) and isinstance(like, dict):
        return {key: narrowed(value[key], like[key]) for key in like if key in value}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return [narrowed(*pair) for pair in zip(value, like, strict=True)]
    return value
