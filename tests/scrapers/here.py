"""A plain scrape in the test's own process: a job's selector and dispatcher, without children."""

import pytest

from scrapers.api import read
from scrapers.catalog.company import Company
from scrapers.protocol import FetchSettings
from supervisor.browser.finding import candidate_programs
from supervisor.browser.settings import BrowserSettings

# No browser may start here: nothing would end it.
SETTINGS = FetchSettings(chromium=BrowserSettings("/no/browser"))


def chromium_on_path():
    """A real browser for a test's script to wrap."""
    return next(filter(None, candidate_programs(None)), None) or pytest.skip("no Chromium on PATH")


def scrape(url):
    return read(Company("Acme", url), SETTINGS)
