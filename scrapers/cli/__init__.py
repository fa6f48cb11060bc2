"""The commands of the `scrape` job kind.

They import the queries when they run, so that `--help` does not load SQLAlchemy.
"""

from scrapers.cli.companies import companies
from scrapers.cli.postings import postings
from scrapers.cli.scrape import scrape

__all__ = ["companies", "postings", "scrape"]
