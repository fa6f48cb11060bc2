"""One company, start to finish, in one child."""

import time
from dataclasses import dataclass, replace

from scrapers.catalog.reading import Company, company_at
from scrapers.crawl.source_selection import Search
from scrapers.crawl.tasks import single_task
from scrapers.fetch import http
from scrapers.fetch.addresses import origin_of
from scrapers.postings.closing import judge
from scrapers.postings.posting import Posting
from scrapers.protocol import Order, Report, Rules
from scrapers.reading import Known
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
    rules = Rules(chromium=chromium, sandbox=sandbox)
    found: Scraped = read(company, rules) if in_child() else run_task(single_task(company, rules))
    return found


def read(company: Company, rules: Rules) -> Scraped:
    search = Search(company, Known(), rules, _InProcess(rules)).run()
    try:
        # Nothing in it ever suspends, and Playwright refuses to run inside an event loop.
        search.send(None)
    except StopIteration as finished:
        reading = finished.value
    judgement = judge(reading, Known())
    return Scraped(
        judgement.outcome,
        judgement.detail,
        reading.url,
        reading.source,
        reading.how,
        reading.pages,
        list(reading.postings.values()),
    )


class _InProcess:
    def __init__(self, rules: Rules) -> None:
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

    async def send(self, order: Order) -> Report:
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

        with step("browser", order.rules.browser):
            return render.read(order)
