import itertools

import pytest

import supervisor
from scrapers.catalog.company import Company
from scrapers.history import CompanyHistory
from scrapers.keep import Keep
from scrapers.postings.closing import Judgement
from scrapers.postings.feed_reading import read_changes
from scrapers.postings.queries import PostingFilter, find_postings
from scrapers.postings.store import save_result
from scrapers.postings.tables import companies
from scrapers.result import ScrapeResult
from supervisor import Outcome


class Store:
    """Saves reads of the job `jobs` without a scrape. The nth is run n, on day n of 2026."""

    def __init__(self, project):
        project.configure('[jobs.jobs]\nkind = "scrape"\ncatalog = "companies.csv"')
        self.config = supervisor.load_config(project.path / "stepclock.toml")
        self.runs = itertools.count(1)

    @staticmethod
    def day(number):
        return 1767225600.0 + 86400 * number

    def connect(self, write=True):
        return supervisor.connect(self.config, write=write)

    def add_company(self, name="Acme", job="jobs"):
        row = {"job": job, "name": name, "url": "", "country": "", "listed": True}
        with self.connect() as connection:
            added = companies.insert().values(**row, open_postings=0, failure_streak=0)
            return connection.execute(added).inserted_primary_key[0]

    def save(self, company_id, postings, outcome=Outcome.OK):
        with self.connect() as connection:
            self.save_in(connection, company_id, postings, outcome)

    def save_in(self, connection, company_id, postings, outcome=Outcome.OK, now=None):
        run, company = next(self.runs), Company("Acme", "https://acme.example")
        result = ScrapeResult(company.url, postings={posting.key: posting for posting in postings})
        judgement = Judgement(outcome, "", CompanyHistory(), closes=outcome is Outcome.OK)
        save_result(connection, company_id, company, result, judgement, now or self.day(run), run)

    def changes(self, after=0, keep=None):
        with self.connect(write=False) as connection:
            found = read_changes(connection, "jobs", keep or Keep(), after, wanted_only=True)
            return [change.as_json() for change in found]

    def postings(self, keep=None):
        with self.connect(write=False) as connection:
            found = find_postings(connection, {"jobs": keep or Keep()}, PostingFilter())
            return {row.id: row._asdict() for _, row in found}


@pytest.fixture
def store(project):
    return Store(project)


@pytest.fixture
def any_store(any_project):
    return Store(any_project)


@pytest.fixture
def pg_store(project, postgres):
    project.database = postgres.new_database()
    return Store(project)
