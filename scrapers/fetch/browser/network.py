"""Tracks a browser page's requests: which may bring postings, which are open and which failed."""

import re
import time
from dataclasses import replace

from playwright.sync_api import Page, Request

from scrapers.boards.registry import BoardRef, recognise

_LIST_WORDS = re.compile(
    r"job|career|posit|posting|vacan|opening|requisit|offer|stelle|search|graphql|page=|offset=",
    re.IGNORECASE,
)
_TRACKER_WORDS = re.compile(
    r"track|analytic|collect|beacon|pixel|telemetry|metric|\b(?:events?|logs?|rum|ping)\b",
    re.IGNORECASE,
)
_DATA_TYPES = ("xhr", "fetch")
_MAX_URL_SHOWN = 200
_MAX_FINISHED = 500


class NetworkLog:
    """Listens to one page's request events, for as long as the page lives.

    An action is one of our clicks or scrolls. Instants are on the monotonic clock.
    """

    def __init__(self, page: Page) -> None:
        self.navigation: Request | None = None  # the main frame's latest
        self.navigations = 0  # since the last action, redirects not counted
        self.called_boards: list[BoardRef] = []
        self.asked_for_list = False  # since the last action
        self.last_end = self.last_data = time.monotonic()  # of any request; of one for data
        self.finished: list[Request] = []  # those for data that got their whole answer
        self._page = page
        self._open: dict[Request, float] = {}
        self._has_acted = False
        self._after_action: set[Request] = set()
        self._answered_patterns: set[str] = set()
        self._lost_data: dict[str, str] = {}
        self._missing_parts: dict[str, str] = {}
        page.on("request", self._began)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        page.on("response", lambda _: None)  # Playwright sends responses only to a listener.

    @property
    def is_idle(self) -> bool:
        return not self._open

    @property
    def is_document_loading(self) -> bool:
        return self.navigation in self._open

    @property
    def action_caused_request(self) -> bool:
        return bool(self._after_action)

    @property
    def lost_data(self) -> str | None:
        """The first failure of a request that may have held postings. No list is whole then."""
        return next(iter(self._lost_data.values()), None)

    @property
    def missing_part(self) -> str | None:
        """The first failure of a script or a list request, 404 included. It voids an empty page."""
        return next(iter(self._missing_parts.values()), None)

    def note_action(self) -> None:
        self._has_acted, self.navigations, self.asked_for_list = True, 0, False

    def newest_list_request(self, *, scripts_count: bool) -> float | None:
        """When the newest open request that may bring postings began.

        `scripts_count` is for a page with a button, which does nothing until its script arrives.
        """
        return max(
            (
                began
                for request, began in self._open.items()
                if (_is_for_content(request) and self._may_bring_postings(request))
                or (scripts_count and _is_own_script(request))
            ),
            default=None,
        )

    def _began(self, request: Request) -> None:
        self._open[request] = time.monotonic()
        if not _is_for_content(request):
            return
        if self._has_acted:
            self._after_action.add(request)
            self.asked_for_list |= self._may_bring_postings(request)
        if request.is_navigation_request() and request.frame == self._page.main_frame:
            self.navigation = request
            if not request.redirected_from:
                self.navigations += 1
        elif (board := recognise(request.url)) and board not in self.called_boards:
            self.called_boards.append(replace(board, embedded=True))

    def _ended(self, request: Request) -> None:
        self._open.pop(request, None)
        self.last_end = time.monotonic()
        is_data = request.resource_type in _DATA_TYPES
        if not (is_data or _is_own_script(request)):
            return
        url, response = request.url, request.existing_response
        status = response.status if response else 0
        # A page aborts the requests that it has no use for.
        error = request.failure if request.failure != "net::ERR_ABORTED" else None
        text = f"{f'HTTP {status}' if status >= 400 else error} from {url[:_MAX_URL_SHOWN]}"
        matters = not is_data or self._may_bring_postings(request)
        _note(self._missing_parts, url, text if matters and (error or status >= 400) else None)
        if is_data:
            self.last_data = self.last_end
            if not request.failure and len(self.finished) < _MAX_FINISHED:
                self.finished.append(request)
            # A 404 is how some lists end.
            failed = error or status >= 500 or status in (403, 408, 429)
            _note(self._lost_data, url, text if matters and failed else None)
            if not failed:
                self._answered_patterns.add(_url_pattern(url))

    def _may_bring_postings(self, request: Request) -> bool:
        if request == self.navigation or names_a_list(request.url):
            return True
        if _TRACKER_WORDS.search(request.url.partition("?")[0]):
            return False
        return _url_pattern(request.url) in self._answered_patterns or request in self._after_action


def names_a_list(url: str) -> bool:
    """Whether the path or a parameter's name has a word for jobs or for paging."""
    # A tracker's query quotes the page's own address, so the values don't count.
    return bool(_LIST_WORDS.search(re.sub(r"=[^&]*", "=", url.split("/", 3)[-1])))


def _note(failures: dict[str, str], url: str, failure: str | None) -> None:
    """Record a failure, or forget it when the page's own retry has succeeded."""
    if failure:
        failures[url] = failure
    else:
        failures.pop(url, None)


def _is_for_content(request: Request) -> bool:
    return request.resource_type in (*_DATA_TYPES, "document")


def _is_own_script(request: Request) -> bool:
    return request.resource_type == "script" and not _TRACKER_WORDS.search(request.url)


def _url_pattern(url: str) -> str:
    """The URL without its query and digits, which is the same for each page of one list."""
    return re.sub(r"\d+", "", url.partition("?")[0])
