"""Makes the database refuse rows, and checks that no success or ping was given for lost work."""

import http.server
import re
import threading
from collections import Counter

from tests.postgres import sql

ITEM_ROWS, JOBS_ROWS = ["run_items"], ["companies", "postings", "terms"]
# The item rows of this job are refused throughout, so it has no right to any ping at all.
DOOMED = "doomed"
PINGED = ["sites", "words", "calls", "each-second", DOOMED]

# `stored` is written in the transaction of the rows that it vouches for, so it is rolled back
# with them.
SCHEMA = f"""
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
    WHERE job = 'sites' AND status = 'running' ON CONFLICT DO NOTHING;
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
    count(*) FILTER (WHERE r.job = 'sites' AND i.outcome = 'ok' AND NOT EXISTS (
        SELECT FROM stored JOIN companies c ON c.id = company WHERE run = r.id AND c.name = i.name
    )),
    coalesce(sum(substring(i.detail FROM '^(\d+) closed')::int), 0)
FROM runs r LEFT JOIN run_items i ON i.run_id = r.id GROUP BY r.id
"""
_SENT_PING = re.compile(r"\S+ INFO +job=(\S+) run=(\d+) sent the ping")


def refuse(url, tables, seconds):
    during = "tstzrange(now(), now() + %s * interval '1s')"
    sql(url, f"INSERT INTO refusals VALUES (%s, {during})", [tables, seconds])


class PingReceiver(http.server.ThreadingHTTPServer):
    """Counts the pings for each job."""

    def __init__(self):
        self.jobs = []
        super().__init__(("127.0.0.1", 0), _PingHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """A sender may be killed halfway."""

    def close(self):
        self.shutdown()
        self.server_close()


class _PingHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.jobs.append(self.path.removeprefix("/"))
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"OK")

    def log_message(self, *_):
        pass


def violations(world, log_lines):
    """Each run is judged here from its rows alone, and then set against what was said of it."""
    succeeded, stored = _judge_runs(world)
    pings = Counter(world.pings.jobs)
    # A ping does not name its run, and one that is tried again may arrive twice. The log names it.
    sent = [(found[1], int(found[2])) for found in map(_SENT_PING.match, log_lines) if found]
    expected = set(PINGED) - {DOOMED}
    unseen = (expected - set(pings)) | (expected - {job for job, _ in sent})
    return {
        "successes for work that is not stored": len(succeeded - stored),
        "pings logged for work that is not stored": sum(run not in stored for _, run in sent),
        "pings received for the job that stores nothing": pings[DOOMED],
        "jobs whose pings went unchecked": len(unseen)
        + (world.count(f"runs WHERE job = '{DOOMED}' AND ended_at IS NOT NULL") == 0),
    }


def _judge_runs(world):
    """The ids of the runs that were called a success, and of those whose work is all there."""
    planned = {"sites": len(world.companies), "calls": world.calls}
    closed = dict(sql(world.url, "SELECT run_id, count(*) FROM terms GROUP BY 1"))
    last_to_close = max(filter(None, closed), default=0)
    still_open = world.count("terms WHERE state = 'open'")
    succeeded, stored = set(), set()
    for row in sql(world.url, _EVIDENCE):
        run, job, success, items, last_position, worked, unsaved, no_postings, said_closed = row
        if job == "words":
            had_work = still_open or run <= last_to_close
            done = said_closed == closed.get(run, 0) and (said_closed or not had_work)
        else:
            done = items == planned.get(job, 1) and worked and not no_postings
        if done and items == last_position and not unsaved:
            stored.add(run)
        if success:
            succeeded.add(run)
    return succeeded, stored
