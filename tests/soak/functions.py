"""Checks the `python` jobs: the calls that their function noted, against what was stored."""

import json
from collections import Counter, defaultdict

from tests.soak.jobs import RETRIES

AUDIT = """
CREATE TABLE stores (run bigint, job text, item text, value jsonb);
CREATE FUNCTION store() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO stores VALUES (NEW.run_id, NEW.job, NEW.item, NEW.value::jsonb);
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF value ON job_results
    FOR EACH ROW WHEN (NEW.value IS NOT NULL) EXECUTE FUNCTION store();
"""
_OK_WITH_NO_VALUE = """
SELECT run_id, name FROM run_items JOIN runs ON id = run_id WHERE kind = 'python' AND outcome = 'ok'
EXCEPT SELECT run, item FROM stores
"""


def violations(world):
    path = world.notes / "calls"
    calls = [json.loads(line) for line in path.read_text().splitlines()]
    found = judge(calls, world.sql("SELECT run, job, item, value FROM stores"))
    return found | {"ok items with no value": world.sql(_OK_WITH_NO_VALUE)}


def judge(calls, stores):
    """`calls` are the function's notes, in order. A value is the note of its own call."""
    attempts, runs, listings = defaultdict(list), defaultdict(set), defaultdict(set)
    for call in calls:
        attempts[call["job"], call["listing"], call["name"]].append(call)
    for run, _, _, value in stores:
        runs[value["listing"]].add(run)
        listings[run].add(value["listing"])
    times_stored = Counter((run, item) for run, _, item, _ in stores)
    return {
        "calls repeated unasked": [
            made for (job, _, _), made in attempts.items() if len(made) > RETRIES[job] + 1
        ],
        "retries beside their earlier call": [c for c in calls if c["beside"] == c["listing"]],
        "calls beside one of an earlier run": [
            call for call in calls if call["beside"] not in (None, call["listing"])
        ],
        "values stored twice": [key for key, times in times_stored.items() if times > 1],
        "values that are not of their item's last call": [
            (run, item, value)
            for run, job, item, value in stores
            if attempts.get((job, value["listing"], item), [None])[-1] != value
            or len(runs[value["listing"]]) > 1
            or len(listings[run]) > 1
        ],
    }
