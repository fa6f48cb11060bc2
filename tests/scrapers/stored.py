"""One company in a database in memory, fed through the real judging and storing code."""

import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.postings.closing import judge
from scrapers.postings.companies import load_companies, sync_companies
from scrapers.postings.store import save_result
from scrapers.postings.tables import metadata, postings

URL = "https://acme.example/careers"


class StoredAcme:
    def __init__(self, url=URL):
        self.company = Company("Acme", url)
        self.connection = sa.create_engine("sqlite://", poolclass=sa.NullPool).connect()
        self.now = 1e9
        metadata.create_all(self.connection)
        (self.id,) = sync_companies(self.connection, "jobs", [self.company])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.connection.close()

    def history(self):
        return load_companies(self.connection, "jobs", [self.company])[0].history

    def save(self, result):
        self.now += 3600
        judgement = judge(result, self.history())
        save_result(self.connection, self.id, self.company, result, judgement, self.now)
        return judgement

    def rows(self):
        return self.connection.execute(sa.select(postings).order_by(postings.c.id)).all()
