"""Makes the database refuse rows, and checks that no success or ping was given for lost work."""

import re
from bisect import bisect
from collections import Counter

from tests.soak.jobs import DOOMED, LABELS, PINGED, PLANNED_ITEMS

ITEM_ROWS = ["run_items"]
JOBS_ROWS = ["companies", "postings", "terms", "label_rows", "job_results"]
MET_A_REFUSAL = f"runs WHERE job <> '{DOOMED}' AND reason ~ 'refused by the soak'"

# `stored` is written in the transaction of the rows that it vouches for, so it is rolled back
# with them.
AUDIT = f"""
CREATE TABLE refusals (tables text[], during tstzrange);
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF EXISTS (SELECT FROM refusals
               WHERE TG_TABLE_NAME = ANY(tables) AND during @> clock_timestamp())
    THEN RAISE check_violation USING MESSAGE = 'refused by the soak'; END IF;
    RETURN NEW; END $$;
CREATE FUNCTION doom() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT job FROM runs WHERE id = NEW.run_id) = '{DOOMED}'
    THEN RAISE check_violation USING MESSAGE = 'refused by the soak'; END IF;
    RETURN NEW; END $$;
CREATE TRIGGER doom BEFORE INSERT ON run_items FOR EACH ROW EXECUTE FUNCTION doom();

CREATE TABLE stored (run bigint, company bigint, PRIMARY KEY (run, company));
CREATE FUNCTION storing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO stored SELECT id, NEW.company_id FROM runs
    WHERE job = (SELECT job FROM companies WHERE id = NEW.company_id) AND status = 'running'
    ON CONFLICT DO NOTHING;
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON postings FOR EACH ROW EXECUTE FUNCTION storing();
""" + "".join(
    f"CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON {table} "
    "FOR EACH ROW EXECUTE FUNCTION refuse();"
    for table in ITEM_ROWS + JOBS_ROWS
)

_EVIDENCE = r"""
SELECT r.id, r.job, r.success,
    count(i.position), coalesce(max(i.position), 0),
    count(*) FILTER (WHERE i.outcome IN ('ok', 'incomplete')),
    count(i.position) FILTER (WHERE i.outcome IS NULL OR i.step = 'save'),
    count(*) FILTER (WHERE r.kind = 'scrape' AND i.outcome = 'ok' AND NOT EXISTS (
        SELECT FROM stored JOIN companies c ON c.id = company WHERE run = r.id AND c.name = i.name
    )),
    coalesce(sum(substring(i.detail FROM '^(\d+) closed')::int), 0)
FROM runs r LEFT JOIN run_items i ON i.run_id = r.id GROUP BY r.id
"""
_LABEL_RUNS = """
SELECT id, extract(epoch FROM started_at)::float, open, last_edit
FROM runs JOIN label_ends ON run = id
"""
_SENT_PING = re.compile(r"\S+ INFO +job=(\S+) run=(\d+) sent the ping")


def refuse(world, tables, seconds):
    during = "tstzrange(now(), now() + %s * interval '1s')"
    world.sql(f"INSERT INTO refusals VALUES (%s, {during})", [tables, seconds])


def violations(world, log_lines):
    """Each run is judged here from its rows alone, and then set against what was said of it."""
    succeeded, stored = _judge_runs(world)
    pings = Counter(world.far_end.pings)
    # A ping does not name its run, and one that is tried again may arrive twice. The log names it.
    sent = [(found[1], int(found[2])) for found in map(_SENT_PING.match, log_lines) if found]
    expected = set(PINGED) - {DOOMED}
    unseen = (expected - set(pings)) | (expected - {job for job, _ in sent})
    if not world.count(f"runs WHERE job = '{DOOMED}' AND ended_at IS NOT NULL"):
        unseen.add(DOOMED)
    return {
        "successes for work that is not stored": sorted(succeeded - stored),
        "pings logged for work that is not stored": [run for _, run in sent if run not in stored],
        "pings received for the job that stores nothing": [DOOMED] * pings[DOOMED],
        "jobs whose pings went unchecked": sorted(unseen),
    }


def _judge_runs(world):
    """The ids of the runs that were called a success, and of those whose work is all there."""
    closed = dict(world.sql("SELECT run_id, count(*) FROM terms GROUP BY 1"))
    last_to_close = max(filter(None, closed), default=0)
    closed |= dict(world.sql("SELECT run, count(*) FROM labellings GROUP BY 1"))
    still_open = world.count("terms WHERE state = 'open'")
    # For each run of a `label` job that stored the file as it was at its start: the rows left open.
    left_open = {
        run: rows
        for run, began, rows, last_edit in world.sql(_LABEL_RUNS)
        if last_edit >= bisect(world.source.edits, began - 0.01)
    }
    succeeded, stored = set(), set()
    for row in world.sql(_EVIDENCE):
        run, job, success, items, last_position, worked, unsaved, no_postings, said_closed = row
        is_true = said_closed == closed.get(run, 0)
        if job == "words":
            done = is_true and (said_closed or not (still_open or run <= last_to_close))
        elif job in LABELS:
            done = is_true and run in left_open and (said_closed or not left_open[run])
        else:
            done = items == PLANNED_ITEMS.get(job, 1) and worked and not no_postings
        if done and items == last_position and not unsaved:
            stored.add(run)
        if success:
            succeeded.add(run)
    return succeeded, stored
