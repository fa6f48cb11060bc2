"""Fills a project with many postings, changes, companies, results, labels and terms, by SQL."""

from tests.curation.agency import FIELDS, schema_of
from tests.store.history import past_the_guards

PER_COMPANY = 4
JOBS = """
[jobs.jobs]
kind = "scrape"
catalog = "companies.csv"
keep = { not_titles = "intern" }

[jobs.prices]
kind = "python"
function = "prices:check"

[jobs.visa]
kind = "label"
rows = "ads.csv"
key = "code"
input = ["title", "text"]
schema = "fields.json"
model = { base_url = "MODEL", name = "mock" }

[jobs.food]
kind = "curate"
model = { base_url = "MODEL", name = "mock" }
"""
# The parked rows and the failing companies are the last ones, so only an index finds them quickly.
_STATE = "CASE WHEN n > {size} - 300 THEN 'parked' WHEN n % 3 = 0 THEN 'open' ELSE 'closed' END"
_FILL = f"""
INSERT INTO companies (id, job, name, url, country, listed, source, open_postings, failure_streak,
    last_outcome)
{{numbers}} SELECT n, 'jobs', 'Company ' || (1000000 + n), 'https://a.example', '', TRUE, 'page',
    {PER_COMPANY}, CASE WHEN n > {{companies}} - 250 THEN n % 3 ELSE 0 END,
    CASE WHEN n > {{companies}} - 250 THEN 'incomplete' ELSE 'ok' END
FROM t WHERE n <= {{companies}};
INSERT INTO postings (id, company_id, key, title, url, countries, first_seen, last_seen,
    description)
{{numbers}} SELECT n, n % {{companies}} + 1, 'k' || n,
    CASE WHEN n % 7 = 0 THEN 'Intern ' ELSE 'Engineer ' END || n, 'https://a.example/' || n,
    '["DE"]', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP, '{"We build boats. " * 20}' FROM t;
INSERT INTO posting_feeds VALUES (1, 'jobs', {{size}}, 0, 0, 0);
INSERT INTO posting_changes (feed_id, cursor, event, cause, at, company_id, posting_id)
SELECT 1, id, 'new', 'list', first_seen, company_id, id FROM postings ORDER BY id;
INSERT INTO job_results (id, job, item, last_outcome, tried_at, run_id, stored_at, size, value)
{{numbers}} SELECT n, 'prices', 'item ' || n, 'ok', CURRENT_TIMESTAMP, 1, CURRENT_TIMESTAMP, 20,
    '{{{{"price": ' || n || '}}}}' FROM t;
INSERT INTO label_rows (id, job, key, state, answer, input_hash, cut, sendable, seen_in, data_hash,
    data)
{{numbers}} SELECT n, 'visa', 'a' || n, {_STATE}, '{{{{"sponsors": true, "proof": "we do"}}}}', '',
    FALSE, TRUE, '', '', '{{{{"title": "Job ' || n || '", "text": "We sponsor visas."}}}}' FROM t;
INSERT INTO terms (id, job, key, term, state, frequency, answer)
{{numbers}} SELECT n, 'food', 'term ' || n, 'term ' || n, {_STATE}, n % 5,
    '{{{{"canonical": "salt", "allergens": [], "vegan": "yes"}}}}' FROM t
"""


def jobs(project, model="http://model.invalid/v1"):
    """Writes the files of four jobs, one of each kind, and returns their tables."""
    project.write("fields.json", schema_of(FIELDS))
    project.write("prices.py", "def check():\n    return 1\n")
    project.write("companies.csv", "name,url\nAcme,https://acme.invalid\n")
    return JOBS.replace("MODEL", model)


def add_stock(project, size):
    """`size` rows of each kind, and a quarter as many companies. The tables must be there."""
    numbers = f"WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < {size})"
    fill = _FILL.format(numbers=numbers, size=size, companies=size // PER_COMPANY)
    with past_the_guards(project) as database:
        for statement in fill.split(";"):
            database.execute(statement)
        if project.database:
            database.execute("ANALYZE")
