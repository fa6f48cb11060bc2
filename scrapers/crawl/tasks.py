"""The task for each kind of request: the function that a child runs, its clock and allowance."""

from scrapers.protocol import PageRequest
from supervisor import Task
from supervisor.shared import BROWSER_NEED, PortableTask

# A fresh child spends four times as long copying pages of memory as it does on a fetch. Each fetch
# still has its own clock, connections and cookies, and a timeout or a crash ends the child.
FETCHES_PER_CHILD = 50
# To start Playwright's driver and warm it up costs more than the browser that it then launches.
PAGES_PER_DRIVER = 200


def page_task(request: PageRequest) -> Task:
    settings = request.settings
    if request.browser:
        return PortableTask(
            target="scrapers.fetch.browser.render:read",
            args=(request,),
            name="browser",
            timeout=settings.browser,
            need=BROWSER_NEED,
            reuse=pages_per_child(settings.pages_per_browser),
        )
    return _http_task("read", request)


def pages_per_child(pages_per_browser: int | None) -> int:
    """A child outlasts several browsers, unless each page is to have processes of its own."""
    if pages_per_browser is None or pages_per_browser == 1:
        return 1
    return pages_per_browser * max(PAGES_PER_DRIVER // pages_per_browser, 1)


def robots_task(request: PageRequest) -> Task:
    return _http_task("read_robots", request)


def _http_task(function: str, request: PageRequest) -> Task:
    """It needs no clock inside the company's: each of its steps has `http` or `render`."""
    return PortableTask(
        target=f"scrapers.fetch.http:{function}",
        args=(request,),
        name="http",
        timeout=request.settings.company,
        reuse=FETCHES_PER_CHILD,
    )
