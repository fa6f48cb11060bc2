"""A page of `postings changes` with a million postings stored, beside one with a thousand.

`python -m benchmarks.changes` runs it alone. CHANGES_POSTINGS sets the larger size.
"""

import contextlib
import os
import random
import time
from functools import partial

import sqlalchemy as sa

import supervisor
from benchmarks import harness
from benchmarks.harness import Row
from scrapers.keep import Keep
from scrapers.postings.feed_reading import EVENTS_PER_PAGE, read_page
from tests.postgres import Postgres

SMALL, LARGE = 1000, int(os.environ.get("CHANGES_POSTINGS", 1_000_000))
PER_COMPANY = 100
PAGES_PER_ROUND = 10
TARGET = 1.5
KEEP = Keep(titles="engineer", countries="DE")
CONFIG = """
[clocks]
db = "10m"
[jobs.jobs]
kind = "scrape"
catalog = "companies.csv"
keep = { titles = "engineer", countries = "DE" }
"""
NUMBERS = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < {}) "
# Neighbouring events are of postings that lie far apart, as edits and closings are.
FILL = """
INSERT INTO companies (id, job, name, url, country, listed, open_postings, failure_streak)
{companies} SELECT n, 'jobs', 'Company ' || n, '', '', TRUE, {each}, 0 FROM t;
INSERT INTO postings (id, company_id, key, title, url, countries, first_seen, last_seen,
    description)
{postings} SELECT n, (n - 1) / {each} + 1, 'k' || n, 'Engineer ' || n, 'https://a.example/' || n,
    '["DE"]', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP, '{description}' FROM t;
INSERT INTO posting_feeds VALUES (1, 'jobs', {count}, 0, 0, 0);
INSERT INTO posting_changes (feed_id, cursor, event, cause, at, company_id, posting_id)
SELECT 1, (id * 7919) % {count} + 1, 'new', 'list', first_seen, company_id, id FROM postings
ORDER BY 2
"""


@contextlib.contextmanager
def _filled(count, database):
    with harness.project() as project:
        project.database = database
        config = supervisor.load_config(project.configure(CONFIG))
        statements = FILL.format(
            companies=NUMBERS.format(count // PER_COMPANY),
            postings=NUMBERS.format(count),
            each=PER_COMPANY,
            count=count,
            description="We build boats. " * 60,
        )
        with supervisor.connect(config, write=True) as connection:
            for statement in statements.split(";"):
                connection.execute(sa.text(statement))
        with supervisor.connect(config) as connection:
            yield project, connection


def _time_page(connection, count, chance):
    """One page from anywhere in the feed, made into JSON values."""
    after, began = chance.randrange(1, count - EVENTS_PER_PAGE), time.perf_counter()
    page = [change.as_json() for change in read_page(connection, "jobs", KEEP, after).changes]
    connection.commit()
    assert len(page) == EVENTS_PER_PAGE
    return (time.perf_counter() - began) * 1000


def _time_command(project, count):
    """The whole command, for the feed's last page."""
    began = time.perf_counter()
    page = project.json("postings", "changes", "jobs", "--after", count - EVENTS_PER_PAGE)
    assert len(page) == EVENTS_PER_PAGE
    return (time.perf_counter() - began) * 1000


def _measure(name, new_database, rounds):
    pages, commands, chance = {}, {}, random.Random(0)
    with contextlib.ExitStack() as stack:
        for count in (SMALL, LARGE):
            project, connection = stack.enter_context(_filled(count, new_database()))
            connection.commit()
            pages[f"{name}, a page of {count:,}"] = partial(_time_page, connection, count, chance)
            commands[f"{name}, the command of {count:,}"] = partial(_time_command, project, count)
        for what, contenders, times in (
            (f"A page of {EVENTS_PER_PAGE} changes", pages, rounds * PAGES_PER_ROUND),
            ("`postings changes` for one page", commands, rounds),
        ):
            small, large = harness.interleave(contenders, times, "ms").values()
            yield Row(
                f"{what}, {LARGE:,} postings, {name}",
                f"{large:.1f} ms",
                f"{small:.1f} ms with {SMALL:,}",
                f"{large / small:.2f} x",
                f"≤ {TARGET} x",
                large / small <= TARGET,
            )


def changes(rounds):
    found = list(_measure("SQLite", lambda: None, rounds))
    with contextlib.closing(Postgres()) as server:
        return found + list(_measure("PostgreSQL", server.new_database, rounds))


if __name__ == "__main__":
    for *cells, met in changes(3):
        print(f"{' | '.join(cells)} | {'met' if met else 'missed'}")
