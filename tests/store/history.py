"""Fills a project's database with a long history of runs, as its first owner would have."""

import contextlib
import sqlite3

from supervisor.store.backends.sqlite import GUARD_FUNCTION
from tests.postgres import connect

_NUMBERS = (
    "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {})"
)


@contextlib.contextmanager
def past_the_guards(project):
    """A connection whose writes the guards let through. It commits at the end."""
    if project.database:
        connection = connect(project.database)
        connection.execute("SET session_replication_role = replica")
    else:
        connection = sqlite3.connect(project.path / "state/stepclock.db", timeout=60)
        connection.create_function(GUARD_FUNCTION, 0, lambda: 1)
    with contextlib.closing(connection):
        yield connection
        connection.commit()


def add_old_runs(project, count, job="'old'", items=1, **columns):
    """Add runs that ended a second apart in the year 2000, each with `items` items of one step.

    `job` and the `columns` are SQL, and may use the run's number `n`. The database must have its
    tables and an owner, as it has after `stepclock pause`.
    """
    if project.database:
        ended = "timestamptz '2000-01-01Z' + n * interval '1 second'"
    else:
        ended = "datetime('2000-01-01', n || ' seconds') || '.000000'"
    values = {
        "job": job,
        "kind": "'command'",
        "status": "'succeeded'",
        "success": "true",
        "counts": f"""'{{"ok": {items}}}'""",
        "options": "'{}'",
        "redo": "false",
        "owner_id": "1",
        "started_at": ended,
        "ended_at": ended,
    } | columns
    with past_the_guards(project) as database:
        [(last,)] = database.execute("SELECT coalesce(max(id), 0) FROM runs")
        database.execute(
            f"INSERT INTO runs ({', '.join(values)}) {_NUMBERS.format(count)} "
            f"SELECT {', '.join(values.values())} FROM numbers"
        )
        database.execute(
            f"INSERT INTO run_items (run_id, position, name, outcome, seconds) "
            f"{_NUMBERS.format(items)} SELECT id, n, 'item', 'ok', 1 FROM runs, numbers "
            f"WHERE id > {last} ORDER BY id, n"
        )
        database.execute(
            "INSERT INTO run_steps (run_id, position, number, name, start, seconds, ok) "
            f"SELECT run_id, position, 1, 'step', 0, 1, true FROM run_items WHERE run_id > {last}"
        )
        if project.database:
            database.execute("ANALYZE")


def rows(project, statement):
    with past_the_guards(project) as database:
        return database.execute(statement).fetchall()
