"""Checks that no site, function or row is blamed for a fault of a worker or the scheduler.

An item may rightly fail when its own child, browser or keeper is hit. So each such strike excuses
one item. Any other that fails or times out during a fault of the cluster is misblamed.
"""

import re
from typing import NamedTuple

from tests.soak import noted
from tests.soak.far_end import HUNG_COMPANY, IN_THE_BROWSER
from tests.soak.jobs import CLUSTER_LEASE

# `penalties` has each rise of a company's failure streak, or of a row's tries.
AUDIT = """
CREATE TABLE blames (run bigint, position int, at float);
CREATE FUNCTION blame() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO blames VALUES (NEW.run_id, NEW.position, extract(epoch FROM clock_timestamp()));
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON run_items FOR EACH ROW
    WHEN (NEW.outcome NOT IN ('ok', 'host_error', 'skipped')) EXECUTE FUNCTION blame();
CREATE TABLE penalties (run bigint, name text, at float);
CREATE FUNCTION penalty() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO penalties
    SELECT id, to_jsonb(NEW) ->> TG_ARGV[0], extract(epoch FROM clock_timestamp())
    FROM runs WHERE job = NEW.job AND status = 'running';
    RETURN NULL; END $$;
CREATE TRIGGER penalty AFTER UPDATE ON companies FOR EACH ROW
    WHEN (NEW.failure_streak > OLD.failure_streak) EXECUTE FUNCTION penalty('name');
CREATE TRIGGER penalty AFTER UPDATE ON label_rows FOR EACH ROW
    WHEN (NEW.tries > OLD.tries) EXECUTE FUNCTION penalty('key');
"""
_RUN_BEGAN = "extract(epoch FROM started_at)::float"
_BLAMED = f"""
SELECT r.id, name, worker, outcome, step, detail, {_RUN_BEGAN}, {_RUN_BEGAN} + coalesce(start, 0),
    at
FROM (SELECT run, position, min(at) AS at FROM blames GROUP BY 1, 2) b
JOIN run_items i ON (i.run_id, i.position) = (b.run, b.position) JOIN runs r ON r.id = run
WHERE job ^@ 'far-' AND step IS DISTINCT FROM 'save' AND detail !~ 'refused by the soak' ORDER BY at
"""
_STREAKS = """
SELECT run, p.name, outcome, detail FROM penalties p JOIN runs ON id = run AND kind = 'scrape'
JOIN run_items i ON (run_id, i.name) = (run, p.name) WHERE outcome = 'host_error'
"""
_TRIES = f"""
SELECT run, name, job, {_RUN_BEGAN}, at FROM penalties JOIN runs ON id = run
WHERE job = 'far-labels'
"""
_NAMES_THE_CLUSTER = re.compile(r"\b(worker|lease|scheduler|Dask)\b")
# How long a frozen keeper or warm child may wait for the task that then meets it.
IDLE = 10


class Blamed(NamedTuple):
    run: int
    name: str
    worker: str | None
    outcome: str
    step: str | None
    detail: str
    run_began: float
    began: float
    ended: float


def violations(world, strikes):
    workers = {worker.name for worker in world.workers}
    own_hits = [strike for strike in strikes if strike.fault.part and strike.where in workers]
    return {
        "items blamed for a fault of the cluster": misblamed(
            [Blamed(*row) for row in world.sql(_BLAMED)], strikes
        ),
        "failure streaks raised by a host error": world.sql(_STREAKS),
        "rows that lost a try to a fault of the cluster": [
            (run, key)
            for run, key, _, began, at in world.sql(_TRIES)
            if not any(began - IDLE < strike.began < at for strike in own_hits)
        ],
    }


def misblamed(items, strikes):
    """`items` are in the order of their ends."""
    excuses, found = [strike for strike in strikes if strike.fault.part], []
    for item in items:
        if _NAMES_THE_CLUSTER.search(item.detail):
            found.append(item)
        elif _is_its_own_fault(item):
            continue
        elif excuse := next((strike for strike in excuses if _excuses(strike, item)), None):
            excuses.remove(excuse)
        elif any(_met(item, strike) for strike in strikes):
            found.append(item)
    return found


def _is_its_own_fault(item):
    """On a loaded machine, a healthy page may run out of time in the browser too."""
    if item.outcome == "timed_out" and item.name in {noted.HANGS, *IN_THE_BROWSER}:
        return True
    return item.name == HUNG_COMPANY or "its first call in a run fails" in item.detail


def _excuses(strike, item):
    fault = strike.fault
    if strike.where != item.worker or strike.began > item.ended:
        return False
    if fault.part == "browser":
        return item.name in IN_THE_BROWSER and strike.began > item.run_began
    if fault.verb == "kill":
        return item.outcome == "failed" and strike.began > item.began - 1
    return item.outcome == "timed_out" and strike.began > item.began - IDLE


def _met(item, strike):
    is_the_clusters = not strike.fault.part and strike.where in (item.worker, "scheduler")
    return (
        is_the_clusters and strike.began < item.ended and item.began < strike.ends + CLUSTER_LEASE
    )
