"""A plain scrape in the test's own process, which is quicker than one in a child."""

from scrapers.api import read
from scrapers.catalog.company import Company
from scrapers.protocol import FetchSettings


def scrape(url):
    # No browser may start here: nothing would end it.
    return read(Company("Acme", url), FetchSettings(chromium="/no/browser"))
