"""The child's entry point for the browser: reads one page, with its "load more" and scrolling."""

import time
from dataclasses import replace

from playwright.sync_api import Error

from scrapers.boards import Request
from scrapers.fetch import robots
from scrapers.fetch.browser.drafting import add_draft
from scrapers.fetch.browser.navigation import Navigation, is_crash
from scrapers.fetch.browser.settling import STILL, is_settled
from scrapers.fetch.browser.tab import FrameView, Tab
from scrapers.fetch.countries import with_countries
from scrapers.fetch.detail import read_job_page
from scrapers.fetch.failures import recording_failure
from scrapers.pages.listing import Listing
from scrapers.posting import Posting
from scrapers.protocol import MAX_POSTINGS, BrowserCrashed, PageRequest, PageResult, ScrapeError
from supervisor import step
from supervisor.shared import Chromium, running_chromium

LOOK_EVERY = 0.15
# The share of the render clock for which a page that answers, but never rests, is watched.
WATCH_SHARE = 0.5
# The share of the browser clock after which nothing more is clicked or scrolled.
ACTION_SHARE = 0.7


def read(request: PageRequest) -> PageResult:
    """Read a page in a new context. The request must carry its origin's robots.txt."""
    assert request.robots is not None
    settings, result = request.settings, PageResult(request.url)
    stop_at = time.monotonic() + ACTION_SHARE * settings.browser
    with recording_failure(request, result):
        robots.require_allowed(request.robots, request.url)
    if result.failure:
        return result
    try:
        chromium = running_chromium(settings.chromium, settings.pages_per_browser)
        # Like the launch, this is the host's work. Under the render clock, a busy host would make
        # a healthy site time out.
        with step("open"):
            context = chromium.new_context([request.named_host], settings.user_agent)
            tab = Tab(context, request)
        with recording_failure(request, result):
            _Visit(chromium, tab, request, result, stop_at).read()
            add_draft(tab, request, result)
        # After any other error, the keeper kills the browser.
        with step("close", settings.render):
            context.close()
    except Error as error:
        what = "the browser crashed" if is_crash(error) else "the browser failed"
        raise BrowserCrashed(f"{what}: {error.message.splitlines()[0][:200]}") from None
    return with_countries(result, settings)


class _Visit:
    """Fills in `result` from one tab. It starts no click or scroll after the instant `stop_at`."""

    def __init__(
        self, chromium: Chromium, tab: Tab, request: PageRequest, result: PageResult, stop_at: float
    ) -> None:
        self._navigation = Navigation(chromium, tab, request)
        self._tab = tab
        self._request = request
        self._result = result
        self._stop_at = stop_at
        self._found: dict[str, Posting] = {}

    def read(self) -> None:
        result = self._result
        with step("render", self._request.settings.render):
            until = self._watch_until()
            self._navigation.start()
            view = self._settle(until)
        if view is None:
            result.moved_to = self._tab.page.url
            return
        if self._request.detail_of:
            result.url = self._tab.page.url
            read_job_page(self._tab.views[self._tab.page.main_frame].html, self._request, result)
            return
        result.url, result.boards = self._tab.page.url, self._tab.boards()
        first = view.listing
        if not self._has_met_board() and (shown := self._collect(view)):
            result.batches.append(shown)
            try:
                view = self._extend(view)
            except ScrapeError as error:
                result.incomplete_reason = error.failure.detail
        if not self._has_met_board():
            result.incomplete_reason = result.incomplete_reason or self._failed_request(first)
        result.listing = _merged(first, view.listing, list(self._found.values()))
        result.next = Request(view.listing.next_url) if view.listing.next_url else None

    def _failed_request(self, listing: Listing) -> str | None:
        network = self._tab.network
        if network.lost_data:
            return f"a request of the page failed: {network.lost_data}"
        if network.missing_part and (not listing.postings or listing.only_open_application):
            return f"a part of {self._result.url} could not load: {network.missing_part}"
        return None

    def _watch_until(self) -> float:
        return min(time.monotonic() + WATCH_SHARE * self._request.settings.render, self._stop_at)

    def _settle(self, until: float) -> FrameView | None:
        """Watch until the page is at rest. Returns None if it goes to another origin."""
        tab, shown, same_since = self._tab, set[str](), time.monotonic()
        while True:
            view = tab.look(LOOK_EVERY)
            if self._navigation.has_left_origin():
                return None
            if view is None:
                tab.page.wait_for_timeout(10)
                continue
            # A weak list may be a menu beside a list that is still loading, so it counts as none.
            # On a job's own page, a list is of other jobs, and says nothing of the description.
            counts = (view.listing.evidence.strong or self._found) and not self._request.detail_of
            keys = {posting.key for posting in view.listing.postings} if counts else set()
            if keys != shown:
                shown, same_since = keys, time.monotonic()
            is_new = not keys <= self._found.keys()
            activity = tab.activity(view, new_postings=is_new, same_since=same_since)
            settled = is_settled(activity, after_action=bool(self._found))
            waiting = activity.list_request_for is not None
            if self._has_met_board() or (settled and not waiting):
                return view
            # With nothing to show, a page whose own document still drips is left to the clock.
            may_give_up = keys or not tab.network.is_document_loading
            if settled or (time.monotonic() >= until and may_give_up):
                if waiting or (is_new and not settled):
                    reason = "the page was still loading when its time was up; raise `render`"
                    self._result.incomplete_reason = reason
                return view

    def _has_met_board(self) -> bool:
        """Whether the page has called a board's API, which the supervisor will read instead."""
        called = self._tab.network.called_boards
        return self._request.seeks_boards and bool(called) and not self._found

    def _collect(self, view: FrameView) -> int:
        """Keep the postings on show, as a list may drop its old rows. Returns how many are new."""
        before = len(self._found)
        self._found |= {posting.key: posting for posting in view.listing.postings}
        return len(self._found) - before

    def _extend(self, view: FrameView) -> FrameView:
        """Click and scroll for as long as that brings postings. Raises if the list goes on."""
        max_pages = self._request.settings.max_pages
        for actions in range(max_pages):
            if view.listing.next_url or not (view.listing.more or view.state.scrolls):
                return view
            if time.monotonic() >= self._stop_at or len(self._found) >= MAX_POSTINGS:
                raise ScrapeError("the list goes on beyond what the browser clock has room for")
            clicked, view = self._ask_for_more(view)
            if clicked and not actions and self._had_no_effect(view):
                # A button is often shown a moment before the script behind it has run.
                clicked, view = self._ask_for_more(view, pause=STILL)
                if clicked and self._had_no_effect(view):
                    raise ScrapeError("its button for more postings does nothing")
            added = self._collect(view)
            if added or clicked or self._tab.network.asked_for_list:
                self._result.batches.append(added)
            if not added:
                return view
        raise ScrapeError(f"stopped at max_pages ({max_pages})")

    def _ask_for_more(self, view: FrameView, pause: float = 0) -> tuple[bool, FrameView]:
        """Returns whether there was a button to click, and what the page then showed."""
        clock = self._request.settings.render
        with step("more", clock):
            until = self._watch_until()
            time.sleep(min(pause, WATCH_SHARE * clock))
            clicked = self._tab.ask_for_more(view)
            after = self._settle(until)
        if after is None:
            raise ScrapeError("asking for more postings led to another site")
        return clicked, after

    def _had_no_effect(self, view: FrameView) -> bool:
        is_new = any(posting.key not in self._found for posting in view.listing.postings)
        return view.listing.more and not (is_new or self._tab.network.action_caused_request)


def _merged(first: Listing, last: Listing, postings: list[Posting]) -> Listing:
    """The whole visit as one listing: it is what it was at first, and ends as it did at last."""
    totals = [listing.total for listing in (first, last) if listing.total is not None]
    return replace(
        first,
        postings=postings,
        total=max(totals, default=None),
        last_page=max(first.last_page, last.last_page),
        more_signs=last.more_signs,
        next_url=last.next_url,
        # A browser has now done what it can.
        more=False,
        may_scroll=False,
        needs_scripts=False,
    )
