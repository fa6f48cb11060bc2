"""`scrapers.scrape`: reads one company from start to finish in one child, and stores nothing."""

import time
from dataclasses import dataclass, replace

from scrapers.catalog.company import Company, company_at
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import InlineRunner
from scrapers.crawl.source_selection import SourceSelector
from scrapers.evidence import Evidence
from scrapers.history import CompanyHistory
from scrapers.posting import Posting
from scrapers.postings.closing import judge
from scrapers.protocol import FetchSettings
from scrapers.result import ScrapeResult
from supervisor import Outcome, Task, in_child, run_task
from supervisor.shared import BROWSER_NEED, BrowserSettings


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
    settings = FetchSettings(chromium=BrowserSettings(chromium, sandbox))
    if in_child():
        return read(company, settings)
    task = Task(
        target="scrapers.api:read",
        args=(company, settings),
        name="company",
        timeout=settings.company,
        need=BROWSER_NEED,
    )
    found: Scraped = run_task(task)
    return found


def read(company: Company, settings: FetchSettings) -> Scraped:
    """Scrape in this process, with the same selector and dispatcher as a job."""
    history = CompanyHistory()
    result = _run_inline(company, history, settings)
    judgement = judge(result, history)
    return Scraped(
        judgement.outcome,
        judgement.detail,
        result.url,
        result.source,
        result.how,
        result.pages,
        list(result.postings.values()),
        judgement.evidence,
    )


def _run_inline(company: Company, history: CompanyHistory, settings: FetchSettings) -> ScrapeResult:
    """Drive the scrape without an event loop, inside which Playwright refuses to run.

    It never suspends: the runner blocks, and no other company competes for these limits.
    """
    limits = RunLimits(HostPacing(), children=1, browsers=1)
    dispatcher = Dispatcher(InlineRunner(settings.company), limits)
    try:
        SourceSelector(company, history, settings, dispatcher).run(time.time()).send(None)
    except StopIteration as finished:
        result: ScrapeResult = finished.value
        return result
    raise RuntimeError("an inline scrape was suspended")
