"""What the release stored opens whole, on both databases, and work goes on from it."""

import hashlib
import importlib.util
import json
import sqlite3
from collections import Counter
from pathlib import Path

import psycopg
import pytest

from tests.release.deployment import RELEASED, wait_until
from tests.release.state import (
    narrowed,
    query,
    read_tables,
    read_through_commands,
    released,  # noqa: F401
)

pytestmark = pytest.mark.timeout(600)
FIRST_MIGRATIONS = {
    "supervisor": "078061e172b3655331d80c7133b681a52833692fd55a003501759620be7e7952",
    "scrapers": "eb2a46c374821dc02d43e68008c969620441e4b033f7f7e681eeb448a76829cd",
    "curation": "690d18386fe10ef521424d701b9519d66a40d666abb65da9f3ece22366ad4079",
}


@pytest.fixture
def state(released):  # noqa: F811
    return released


@pytest.mark.parametrize("package", FIRST_MIGRATIONS)
def test_the_first_migration_is_unedited(package):
    folder = Path(importlib.util.find_spec(package).origin).parent
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("0001_*.py")]
    assert digests == [FIRST_MIGRATIONS[package]]


def test_every_row_and_column_is_kept(state):
    before = read_tables(state)
    assert all(rows for name, rows in before.items() if name != "run_cancel_requests")
    # A command that writes, and so migrates, but has nothing to change.
    state.cli("terms", "reopen", "fabrics", "--outdated")
    for name, rows in read_tables(state).items():
        columns = before[name][0] if before[name] else ()
        kept = Counter(repr([row[column] for column in columns]) for row in rows)
        assert kept == Counter(repr(list(row.values())) for row in before[name]), name


def test_the_commands_show_what_the_release_showed(state):
    name = "postgresql" if state.database else "sqlite"
    shown = json.loads((RELEASED / f"{name}.shown.json").read_text())
    assert narrowed(read_through_commands(state), shown) == shown


def test_a_scrape_keeps_every_posting_and_its_id(state):
    postings = "SELECT id, company_id, title, first_seen, closed_at FROM postings ORDER BY id"
    before = query(state, postings)
    assert (len(before), sum(row["closed_at"] is None for row in before)) == (15, 12)
    last = query(state, "SELECT max(id) AS id FROM runs")[0]["id"]
    for number in (last + 1, last + 2):  # Some closings wait for a second read.
        run = state.json("run", "germany", status=1)
        assert (run["id"], run["counts"]["ok"], run["counts"]["failed"]) == (number, 3, 1)
        assert query(state, postings) == before
    state.far_end.openings = 5
    state.cli("run", "germany", status=1)
    assert query(state, postings) == [row | {"closed_at": None} for row in before]


def test_answers_and_the_correction_hold(state):
    closed = "SELECT id, term, answer, manual, prompt_version FROM terms WHERE state = 'closed'"
    before = query(state, closed)
    for job in ("food", "fabrics"):
        state.cli("terms", "reopen", job, "--outdated")
    for job in ("mine", "food", "fabrics"):
        state.cli("run", job)
    assert state.far_end.asked == ["honey"]
    after = query(state, closed)
    assert [row["term"] for row in after if row not in before] == ["honey"]
    assert len(after) == len(before) + 1
    assert {row["prompt_version"] for row in after} == {row["prompt_version"] for row in before}
    assert state.json("terms", "resolve", "food", "Water")["water"]["vegan"] == "yes"


def test_the_pause_and_the_guards_hold(state):
    before = state.json("runs", "--job", "often")
    state.serve()
    state.cli("run", "hello")
    jobs = {job["name"]: job for job in state.json("status", status=None)["jobs"]}
    assert [name for name, job in jobs.items() if job["paused"]] == ["often"]
    assert jobs["broken"]["last"]["status"] == "failed"
    assert state.json("runs", "--job", "often") == before
    for statement in ("UPDATE runs SET status = 'failed'", "DELETE FROM run_items"):
        with pytest.raises((sqlite3.Error, psycopg.Error), match="owner"):
            query(state, statement)
    state.cli("resume", "often")
    wait_until(lambda: len(state.json("runs", "--job", "often")) > len(before))
