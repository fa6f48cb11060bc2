"""Loads a page in a tab, and explains a navigation that failed or was refused."""

import re

from playwright.sync_api import Error

from scrapers.fetch import robots
from scrapers.fetch.browser.tab import Tab
from scrapers.fetch.failures import require_readable, status_failure
from scrapers.protocol import FetchFailure, PageRequest, ScrapeError
from supervisor.shared import PROXY_LOGIN_REQUIRED, Chromium, origin_of, proxy_login_refused

# Playwright has one exception class, so its errors are told apart by their messages.
_CRASH = re.compile(r"crashed|has been closed|Connection closed", re.IGNORECASE)
_TRANSIENT = re.compile(r"ERR_(?:CONNECTION_(?:RESET|CLOSED)|EMPTY_RESPONSE|NETWORK_CHANGED)")


def is_crash(error: Error) -> bool:
    return bool(_CRASH.search(error.message))


class Navigation:
    """The main frame's way to the requested page. Failures are raised as for a plain fetch."""

    def __init__(self, chromium: Chromium, tab: Tab, request: PageRequest) -> None:
        self._proxy = chromium.proxy
        self._tab = tab
        self._request = request

    def start(self) -> None:
        """Navigate, and return as soon as the document begins to arrive."""
        url = self._request.url
        try:
            self._tab.page.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            if is_crash(error):
                raise
            if "Download is starting" in error.message:
                raise ScrapeError(f"{url} is a download, not a page") from None
            if "interrupted by another navigation" not in error.message:
                raise self._load_error(error.message) from None

    def has_left_origin(self) -> bool:
        """Whether the page went to another origin. Raises if it shows what we may not read."""
        tab = self._tab
        url, main = tab.page.url, tab.views.get(tab.page.main_frame)
        if url.startswith("chrome-error:"):
            last = tab.network.navigation
            raise self._load_error((last and last.failure) or "an error page")
        if origin_of(url) != origin_of(self._request.url):
            return True
        robots.require_allowed(self._request.robots or "", url)
        if main:
            require_readable(main.listing, url)
            if error := self._status_error():
                raise error
        return False

    def _load_error(self, message: str) -> Exception:
        last = self._tab.network.navigation
        url = last.url if last else self._request.url
        code = re.search(r"net::(\w+)", message)
        detail = f"can't load {url}: {code[1] if code else message.splitlines()[0][:200]}"
        failure = FetchFailure(detail, transient=bool(_TRANSIENT.search(message)))
        return self._status_error() or self._proxy.error_for(url) or ScrapeError(failure)

    def _status_error(self) -> Exception | None:
        last = self._tab.network.navigation
        response = last and last.existing_response
        if not response or response.status < 400:
            return None
        if response.status == PROXY_LOGIN_REQUIRED:
            return proxy_login_refused()
        return ScrapeError(status_failure(response.status, response.url, response.headers))
