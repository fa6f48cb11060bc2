"""The guarantees that hold for every job. Each check lists what breaks it, so it must be empty."""

import json
import re
from bisect import bisect
from collections import Counter

from tests.curation.mock_model import answer_for
from tests.soak.jobs import OVERLAP

# The database keeps its own account, which no later write can hide.
AUDIT = """
CREATE TABLE closings (id bigint);
CREATE FUNCTION closing() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO closings VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER UPDATE OF answer ON terms FOR EACH ROW EXECUTE FUNCTION closing();
CREATE TABLE markings (run bigint, pid int, at float, lease_over boolean, by_owner boolean);
CREATE FUNCTION marking() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO markings SELECT NEW.id, pid, extract(epoch FROM clock_timestamp()),
        lease_until < clock_timestamp(), id = stepclock_me()
    FROM run_owners WHERE id = NEW.owner_id;
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER UPDATE ON runs FOR EACH ROW EXECUTE FUNCTION marking();
"""
_QUERIES = {
    "runs ended twice": "SELECT run FROM markings GROUP BY run HAVING count(*) > 1",
    "slots run twice": "SELECT job, slot FROM runs GROUP BY job, slot HAVING count(*) > 1",
    "overlaps": f"SELECT id FROM runs WHERE job = 'exclusive' AND reason ~ 'status {OVERLAP}'",
    "runs left running": "SELECT id FROM runs WHERE status = 'running'",
    "runs that lost their end": "SELECT id FROM runs WHERE reason ~ 'did not keep its end'",
    # A run that is closed while its item rows are refused cannot mark them as skipped.
    "items left open": """
        SELECT run_id, name FROM run_items i WHERE outcome IS NULL AND NOT EXISTS (
            SELECT FROM markings JOIN refusals ON 'run_items' = ANY(tables)
            WHERE run = i.run_id AND during && tstzrange(to_timestamp(at - 2), to_timestamp(at))
        )""",
    "terms closed twice": "SELECT id FROM closings GROUP BY id HAVING count(*) > 1",
    "terms opened again": "SELECT id FROM closings JOIN terms USING (id) WHERE state <> 'closed'",
    "postings closed by a fault": """
        SELECT id FROM postings WHERE closed_at IS NOT NULL OR reopened_at IS NOT NULL""",
    "ok items on the wrong side of the cluster": """
        SELECT run_id, name FROM run_items JOIN runs ON id = run_id
        WHERE outcome = 'ok' AND (job ^@ 'far-') = (worker IS NULL)""",
}
_MARKED = "SELECT run, pid, at FROM markings WHERE NOT lease_over AND by_owner IS NOT true"
_REPORTED = r"""
    SELECT coalesce(sum(substring(detail FROM '^(\d+) closed')::int), 0)
    FROM run_items JOIN runs ON id = run_id WHERE job = 'words'
"""
_OF_A_CHILD = re.compile(r"\S+Z WARNING job=\S+ run=\d+   Traceback")
_OUR_FORM = re.compile(r"\S+Z [A-Z]+ |stepclock: ")


def violations(world):
    killed = world.supervisors[0].killed
    closed = world.sql("SELECT term, answer FROM terms WHERE state = 'closed'")
    lost = world.terms - world.count("terms WHERE state <> 'parked'")
    lost += max(world.sql(_REPORTED)[0][0] - len(closed), 0)
    return {name: world.sql(query) for name, query in _QUERIES.items()} | {
        "surviving processes": [
            (host.name, process.as_dict(["pid", "status", "cmdline"]))
            for host in world.hosts
            for process in host.mark.alive()
        ],
        "temp files": [path for host in world.hosts for path in host.temp.iterdir()],
        "live runs marked by another": [
            run for run, pid, at in world.sql(_MARKED) if at < killed.get(pid, 1e18)
        ],
        "commands started twice in a run": _repeats(world, "exclusive", "ran")
        + _repeats(world, "each-second", "ticked"),
        "terms lost": [lost] if lost else [],
        "terms with another's answer": [t for t, a in closed if json.loads(a) != answer_for(t)],
        "tracebacks and stray lines": [line for line in own_lines(world) if _is_stray(line)],
        # The first supervisor is also started while its database is away, or its disk is full.
        "exits that nobody asked for": [
            (node.name, status)
            for node in (world.scheduler, *world.workers, world.supervisors[1])
            for status in node.own_exits
        ],
    }


def own_lines(world):
    """The standard error of supervisors and workers, but for what they say of an item's child."""
    return [line for host in world.hosts for line in host.said() if " item=" not in line]


def _is_stray(line):
    """A run logs its child's stack as a warning, as on a full disk. A crash of ours is an error."""
    return not _OUR_FORM.match(line) or ("Traceback" in line and not _OF_A_CHILD.match(line))


def _repeats(world, job, file):
    """The runs of a command in which it really started again, before its job's next run.

    Run by run: in the totals, one that was killed before it could start would hide a repeat.
    """
    query = "SELECT extract(epoch FROM started_at)::float FROM runs WHERE job = %s ORDER BY 1"
    runs = [began for (began,) in world.sql(query, [job])]
    starts = Counter(bisect(runs, float(at)) for at in (world.folder / file).read_text().split())
    return [(job, number) for number, count in starts.items() if count > 1 or number == 0]
