"""Adds one large run to a project's history, with its items, steps and log."""

import json
import time

from supervisor.text import iso
from tests.store.history import add_old_runs, past_the_guards, rows

ITEMS_A_SECOND = 1000


def add_large_run(project, job, items, *, live=False):
    """Every tenth item failed, with one of three errors, and the one in the middle hung.

    The project must have its tables. A `live` run's second half has yet to start. Returns its id.
    """
    began, hung = int(time.time()) - 2 * 3600, items // 2 + 1
    seconds = items // ITEMS_A_SECOND + 31

    def instant(at):
        return f"'{iso(at)[:-1].replace('T', ' ')}.000000{'+00' if project.database else ''}'"

    counts = {"ok": items - items // 10 - 1, "failed": items // 10, "timed_out": 1}
    add_old_runs(
        project,
        1,
        job=f"'{job}'",
        status="'running'" if live else "'partial'",
        counts=f"'{json.dumps(counts)}'",
        started_at=instant(began),
        ended_at="NULL" if live else instant(began + seconds),
    )
    [(run,)] = rows(project, "SELECT max(id) FROM runs")
    waiting = f"WHEN n > {hung} THEN NULL" if live else "WHEN false THEN NULL"
    with past_the_guards(project) as database:
        database.execute(f"""
            INSERT INTO run_items (run_id, position, name, outcome, start, seconds, detail, stack)
            WITH RECURSIVE numbers(n) AS (
                SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {items}
            )
            SELECT {run}, n, 'item ' || n,
                CASE {waiting} WHEN n = {hung} THEN 'timed_out' WHEN n % 10 = 0 THEN 'failed'
                    ELSE 'ok' END,
                CASE {waiting} ELSE 1.0 * n / {ITEMS_A_SECOND} END,
                CASE WHEN n = {hung} THEN 30 ELSE n % 97 / 100.0 END,
                CASE WHEN n = {hung} THEN 'it hung' WHEN n % 970 = 0 THEN 'refused at once'
                    WHEN n % 20 = 0 THEN 'HTTP 500' WHEN n % 10 = 0 THEN 'HTTP 404' END,
                CASE WHEN n = {hung} THEN 'a stack' END
            FROM numbers""")
        database.execute(f"""
            INSERT INTO run_steps (run_id, position, number, name, start, seconds, ok)
            SELECT run_id, position, 0, 'fetch', start, seconds, outcome = 'ok' FROM run_items
            WHERE run_id = {run} AND start IS NOT NULL""")
        if project.database:
            database.execute("ANALYZE")
    with (project.path / "state/logs/stepclock.log").open("w") as log:
        for n in range(2, items + 1):
            at = began + n / ITEMS_A_SECOND
            stamp = f"{iso(at)[:-1]}.{n % ITEMS_A_SECOND:03}Z"
            log.write(f'{stamp} INFO    job={job} run={run} item="item {n}" began its work\n')
    return run
