"""In a child: read one page in the browser, with its "load more" and its endless scroll."""

import re
import time
from dataclasses import replace

from playwright.sync_api import Error

from scrapers.boards import Request
from scrapers.browser.launch import Chromium, chromium
from scrapers.browser.settling import STILL, is_settled
from scrapers.browser.tab import Tab, View
from scrapers.fetch import robots
from scrapers.fetch.addresses import origin_of
from scrapers.fetch.client import status_failure
from scrapers.fetch.documents import challenged
from scrapers.postings.posting import Posting
from scrapers.protocol import BrowserCrashed, FetchFailure, PageRequest, PageResult, ScrapeError
from scrapers.result import MAX_POSTINGS
from supervisor import step

LOOK_EVERY = 0.15
# The share of the render clock that a page which answers, but never rests, is waited for.
PATIENCE = 0.5
# The share of the browser clock after which no more of a list is asked for.
LAST_ACTION = 0.7
_CRASH = re.compile(r"crashed|has been closed|Connection closed", re.IGNORECASE)
_PASSING = re.compile(r"ERR_(?:CONNECTION_(?:RESET|CLOSED)|EMPTY_RESPONSE|NETWORK_CHANGED)")


def read(order: PageRequest) -> PageResult:
    assert order.robots is not None
    began, report = time.monotonic(), PageResult(order.url)
    try:
        robots.require_allowed(order.robots, order.url)
        running = chromium(order.settings)
        with running.proxy.serving(order.named_host):
            _visit(running, order, report, began)
    except ScrapeError as error:
        report.failure = error.failure
    except Error as error:
        what = "the browser crashed" if _CRASH.search(error.message) else "the browser failed"
        raise BrowserCrashed(f"{what}: {error.message.splitlines()[0][:200]}") from None
    return report


def _visit(running: Chromium, order: PageRequest, report: PageResult, began: float) -> None:
    with step("open", timeout=order.settings.render):
        context = running.browser.new_context(
            proxy={"server": f"http://127.0.0.1:{running.proxy.port}", "bypass": "<-loopback>"},
            user_agent=order.settings.user_agent,
            accept_downloads=False,
            no_viewport=True,
        )
        visit = _Visit(running, Tab(context, order), order, report)
    failure = None
    try:
        visit.read(began + LAST_ACTION * order.settings.browser)
    except ScrapeError as error:
        failure = error  # After any other error, the keeper ends the browser.
    with step("close", timeout=order.settings.render):
        context.close()
    if failure:
        raise failure


class _Visit:
    def __init__(self, running: Chromium, tab: Tab, order: PageRequest, report: PageResult) -> None:
        self._proxy = running.proxy
        self._tab = tab
        self._order = order
        self._report = report
        self._found: dict[str, Posting] = {}

    def read(self, stop_at: float) -> None:
        report, rules = self._report, self._order.settings
        with step("render", timeout=rules.render):
            until = min(time.monotonic() + PATIENCE * rules.render, stop_at)
            self._load()
            view = self._settle(until)
        if view is None:
            return
        report.url, report.boards = self._tab.page.url, self._tab.boards()
        first = view.listing
        if not self._has_board() and (shown := self._take(view)):
            report.batches.append(shown)
            try:
                view = self._extend(view, stop_at)
            except ScrapeError as error:
                report.incomplete_reason = error.failure.detail
        if self._tab.lost and not self._has_board():
            report.incomplete_reason = (
                report.incomplete_reason or f"a request of the page failed: {self._tab.lost}"
            )
        postings = list(self._found.values())
        report.listing = replace(
            first, postings=postings, more=False, may_scroll=False, needs_scripts=False
        )
        report.next = Request(view.listing.next_url) if view.listing.next_url else None

    def _load(self) -> None:
        try:
            self._tab.page.goto(self._order.url, wait_until="commit", timeout=0)
        except Error as error:
            if _CRASH.search(error.message):
                raise
            if "Download is starting" in error.message:
                raise ScrapeError(f"{self._order.url} is a download, not a page") from None
            if "interrupted by another navigation" not in error.message:
                raise self._not_loaded(error.message) from None

    def _not_loaded(self, message: str) -> Exception:
        request = self._tab.navigation
        url = request.url if request else self._order.url
        if failure := self._refused():
            return ScrapeError(failure)
        code = re.search(r"net::(\w+)", message)
        detail = f"can't load {url}: {code[1] if code else message.splitlines()[0][:200]}"
        failure = FetchFailure(detail, transient=bool(_PASSING.search(message)))
        return self._proxy.refusal(url) or ScrapeError(failure)

    def _refused(self) -> FetchFailure | None:
        request = self._tab.navigation
        response = request and request.existing_response
        if not response or response.status < 400:
            return None
        if response.headers.get("cf-mitigated") == "challenge":
            return challenged(response.url)
        return status_failure(response.status, response.url, response.headers)

    def _settle(self, until: float) -> View | None:
        """Watch until the page is at rest. None means that it has gone to another origin."""
        tab, shown, same_since = self._tab, set[str](), time.monotonic()
        while True:
            view = tab.look(LOOK_EVERY)
            if not self._is_here():
                return None
            if view is None:
                tab.page.wait_for_timeout(10)
                continue
            if (keys := {posting.key for posting in view.listing.postings}) != shown:
                shown, same_since = keys, time.monotonic()
            news = not keys <= self._found.keys()
            activity = tab.activity(view, news=news, same_since=same_since)
            rested = is_settled(activity, after_action=bool(self._found))
            waiting = activity.list_request_for is not None
            if self._has_board() or (rested and not waiting):
                return view
            # With nothing to show, a page whose own document still drips is left to the clock.
            if rested or (time.monotonic() >= until and (keys or not tab.is_loading)):
                if waiting or (news and not rested):
                    self._report.incomplete_reason = (
                        "the page was still loading when its time was up"
                    )
                return view

    def _is_here(self) -> bool:
        """Raises if the main frame shows anything but a page that we may read."""
        tab, order = self._tab, self._order
        url, main = tab.page.url, tab.views.get(tab.page.main_frame)
        if url.startswith("chrome-error:"):
            raise self._not_loaded((tab.navigation and tab.navigation.failure) or "an error page")
        if origin_of(url) != origin_of(order.url):
            self._report.moved_to = None if self._found else url
            return False
        robots.require_allowed(order.robots or "", url)
        if main and main.listing.challenge:
            raise ScrapeError(challenged(url))
        if main and (failure := self._refused()):
            raise ScrapeError(failure)
        return True

    def _has_board(self) -> bool:
        return self._order.seeks_boards and bool(self._tab.called_boards) and not self._found

    def _take(self, view: View) -> int:
        """Keep what is shown, as a list may drop its old rows. Says how much of it is new."""
        before = len(self._found)
        self._found |= {posting.key: posting for posting in view.listing.postings}
        return len(self._found) - before

    def _extend(self, view: View, stop_at: float) -> View:
        """Click and scroll for as long as that brings postings."""
        rules = self._order.settings
        for rounds in range(rules.max_pages):
            if view.listing.next_url or not (view.listing.more or view.look.scrolls):
                return view
            if time.monotonic() >= stop_at or len(self._found) >= MAX_POSTINGS:
                raise ScrapeError("the list goes on beyond what the browser clock has room for")
            clicked, after = self._ask_for_more(view, stop_at)
            if clicked and not rounds and self._is_unmoved(after):
                # A button is often shown a moment before the script behind it has run.
                clicked, after = self._ask_for_more(after, stop_at, pause=STILL)
                if clicked and self._is_unmoved(after):
                    raise ScrapeError("its button for more postings does nothing")
            added = self._take(after)
            if added or clicked or self._tab.asked_for_list:
                self._report.batches.append(added)
            if not added:
                stated = after.listing.more and not after.listing.more_selector
                if stated and len(after.listing.postings) == len(self._found):
                    raise ScrapeError("the page says that it has more postings than it shows")
                return after
            view = after
        raise ScrapeError(f"stopped at max_pages ({rules.max_pages})")

    def _ask_for_more(self, view: View, stop_at: float, pause: float = 0) -> tuple[bool, View]:
        """Says whether there was a button to click, and what the page then showed."""
        clock = self._order.settings.render
        with step("more", timeout=clock):
            until = min(time.monotonic() + PATIENCE * clock, stop_at)
            time.sleep(min(pause, PATIENCE * clock))
            clicked = self._tab.ask_for_more(view)
            after = self._settle(until)
        if after is None:
            raise ScrapeError("asking for more postings led to another site")
        return clicked, after

    def _is_unmoved(self, view: View) -> bool:
        news = any(posting.key not in self._found for posting in view.listing.postings)
        return view.listing.more and not (news or self._tab.was_prompted)
