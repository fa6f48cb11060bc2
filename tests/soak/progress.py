"""How much work got done under the faults, so that a dead service or cluster cannot pass."""

import itertools

from tests.soak.jobs import WORKING

# In each such stretch of the faults, every job and every worker needs an ok item.
STRETCH = 300

_BY_JOB = """
SELECT job, count(*), count(*) FILTER (WHERE success), sum(tasks)::int, sum(ok)::int
FROM runs, LATERAL (
    SELECT count(start) AS tasks, count(*) FILTER (WHERE outcome = 'ok') AS ok
    FROM run_items WHERE run_id = id
) items GROUP BY job ORDER BY job
"""
_WORKED = """
SELECT DISTINCT unnest(ARRAY[job, worker]) FROM runs JOIN run_items ON id = run_id
WHERE outcome = 'ok' AND started_at BETWEEN to_timestamp(%s) AND to_timestamp(%s)
"""


def ok_items(world):
    return world.count("run_items WHERE outcome = 'ok'")


def by_job(world):
    names = ("runs", "successes", "tasks", "ok")
    return {job: dict(zip(names, row, strict=True)) for job, *row in world.sql(_BY_JOB)}


def violations(world, began, ended):
    expected = {*WORKING, *(worker.name for worker in world.workers)}
    count = int((ended - began) // STRETCH)
    edges = [began + (ended - began) * n / count for n in range(count + 1)] if count else []
    return {
        "jobs and workers with no progress": [
            (name, start, end)
            for start, end in [(0, 2 * ended), *itertools.pairwise(edges)]
            for name in expected - {name for (name,) in world.sql(_WORKED, [start, end])}
        ]
    }
