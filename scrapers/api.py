"""One company, start to finish, in one child."""

import time
from dataclasses import dataclass, replace

from scrapers.catalog.company import Company, company_at
from scrapers.crawl.source_selection import Search
from scrapers.crawl.tasks import single_task
from scrapers.evidence import Evidence
from scrapers.fetch import http
from scrapers.fetch.addresses import origin_of
from scrapers.history import CompanyHistory
from scrapers.postings.closing import judge
from scrapers.postings.posting import Posting
from scrapers.protocol import FetchSettings, PageRequest, PageResult
from supervisor import Outcome, in_child, run_task, step


@dataclass(frozen=True)
class Scraped:
    """What `scrape` found. A site's failure is an `outcome`, with its reason in `detail`."""

    outcome: Outcome
    detail: str
    url: str  # where the list was read
    source: str  # "page", "browser" or "BOARD:SLUG"
    how: str  # the reader that found the postings
    pages: int
    postings: list[Posting]
    evidence: Evidence | None = None  # why the list is believed; None if the read failed


def scrape(
    url: str,
    *,
    selector: str | None = None,
    browser: bool = False,
    robots: bool = True,
    chromium: str | None = None,
    sandbox: bool = True,
) -> Scraped:
    """Read the postings of the company whose careers page is `url`, cheapest source first.

    It always works in a contained child: the one that it is called in, as through an Executor,
    or else one of its own. Raises InputError, StepTimeout, OverLimit, HostError or ChildCrashed.
    """
    company = replace(company_at(url, selector), browser=browser, robots=robots)
    rules = FetchSettings(chromium=chromium, sandbox=sandbox)
    found: Scraped = read(company, rules) if in_child() else run_task(single_task(company, rules))
    return found


def read(company: Company, rules: FetchSettings) -> Scraped:
    search = Search(company, CompanyHistory(), rules, _InProcess(rules)).run()
    try:
        # Nothing in it ever suspends, and Playwright refuses to run inside an event loop.
        search.send(None)
    except StopIteration as finished:
        reading = finished.value
    judgement = judge(reading, CompanyHistory())
    return Scraped(
        judgement.outcome,
        judgement.detail,
        reading.url,
        reading.source,
        reading.how,
        reading.pages,
        list(reading.postings.values()),
        judgement.evidence,
    )


class _InProcess:
    def __init__(self, rules: FetchSettings) -> None:
        self._deadline = time.monotonic() + rules.company
        self._robots: dict[str, str] = {}

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    async def wait(self, seconds: float) -> bool:
        if seconds >= self.seconds_left():
            return False
        with step("wait"):
            time.sleep(seconds)
        return True

    async def send(self, order: PageRequest) -> PageResult:
        if order.robots is None:
            origin = origin_of(order.url)
            if origin not in self._robots:
                report = http.read_robots(order)
                if report.robots is None:
                    return report
                self._robots[origin] = report.robots
            order = replace(order, robots=self._robots[origin])
        if not order.browser:
            return http.read(order)
        from scrapers.browser import render  # Most pages never need Playwright.

        with step("browser", order.settings.browser):
            return render.read(order)
