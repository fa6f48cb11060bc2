"""A plain scrape in the test's own process, which is quicker than one in a child."""

from scrapers.catalog import Company
from scrapers.orders import Rules
from scrapers.single import read


def scrape(url):
    # No browser may start here: nothing would end it.
    return read(Company("Acme", url), Rules(chromium="/no/browser"))
