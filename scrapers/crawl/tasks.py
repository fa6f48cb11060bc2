"""The child that each kind of order gets: its code, its clock and its allowance."""

from scrapers.catalog.company import Company
from scrapers.protocol import FetchSettings, PageRequest
from supervisor import Need, Task

# The processes and threads that a full Chromium takes for a bare page. Each frame adds more.
BARE_PAGE = (13, 125)
BROWSER_NEED = Need(processes=32, threads=320, memory=2 << 30, browser=True)
# A fresh child spends four times as long copying pages of memory as it does on a fetch. Each fetch
# still has its own clock, connections and cookies, and a timeout or a crash ends the child.
FETCHES_PER_CHILD = 50


def page_task(order: PageRequest, pages_per_browser: int = 1) -> Task:
    if order.browser:
        return Task(
            target="scrapers.browser.render:read",
            args=(order,),
            name="browser",
            timeout=order.settings.browser,
            need=BROWSER_NEED,
            reuse=pages_per_browser,
        )
    # Each request in it has the http clock. This one bounds the parsing.
    timeout = min(4 * order.settings.http + 5, order.settings.company)
    return Task(
        target="scrapers.fetch.http:read",
        args=(order,),
        name="http",
        timeout=timeout,
        reuse=FETCHES_PER_CHILD,
    )


def robots_task(order: PageRequest) -> Task:
    return Task(
        target="scrapers.fetch.http:read_robots",
        args=(order,),
        name="http",
        timeout=order.settings.company,
    )


def probe_task(rules: FetchSettings) -> Task:
    return Task(
        target="scrapers.browser.launch:probe",
        args=(rules,),
        name="browser",
        timeout=rules.render,
        need=BROWSER_NEED,
        repeatable=False,
    )


def single_task(company: Company, rules: FetchSettings) -> Task:
    return Task(
        target="scrapers.api:read",
        args=(company, rules),
        name="company",
        timeout=rules.company,
        need=BROWSER_NEED,
    )
