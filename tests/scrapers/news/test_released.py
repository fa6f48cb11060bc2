"""The feed and the view, on the state that the release wrote."""

import supervisor
from scrapers.keep import Keep
from scrapers.postings.feed_reading import read_changes
from scrapers.postings.queries import PostingFilter, find_postings
from tests.release.state import query, released  # noqa: F401
from tests.scrapers.news.reader import by_id, told

VIEW = [
    *("id", "job", "company", "company_country", "title", "url", "location", "locations"),
    *("countries", "remote", "department", "employment_type", "salary_min", "salary_max"),
    *("salary_currency", "salary_period", "date", "first_seen", "last_seen", "closed_at"),
    *("reopened_at", "is_open", "description"),
]


def test_a_new_reader_gets_each_posting_once_and_the_first_run_edits_none(released):  # noqa: F811
    config = supervisor.load_config(released.path / "stepclock.toml")

    def read(after=0):
        with supervisor.connect(config) as connection:
            changes = read_changes(connection, "germany", Keep(), after, wanted_only=True)
            stored = find_postings(connection, {"germany": Keep()}, PostingFilter(closed=True))
            return [c.as_json() for c in changes], by_id(row._asdict() for _, row in stored)

    changes, stored = read()
    assert len(changes) == 15 and by_id(change["posting"] for change in changes) == stored
    for change in changes:
        event = "closed" if change["posting"]["closed_at"] else "new"
        assert (change["event"], change["cause"], change["run"]) == (event, "upgrade", None)

    released.far_end.openings += 1
    released.cli("run", "germany", status=1)
    later, stored = read(changes[-1]["cursor"])
    assert [event for event, _ in told(later)] == ["reopened"] * 3

    rows = query(released, "SELECT * FROM job_postings")
    assert list(rows[0])[: len(VIEW)] == VIEW
    assert {row["id"]: (row["company"], row["title"], bool(row["is_open"])) for row in rows} == {
        id: (row["company"], row["title"], not row["closed_at"]) for id, row in stored.items()
    }
