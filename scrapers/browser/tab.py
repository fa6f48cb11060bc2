"""One page in the browser: its requests, and what its frames show from one look to the next."""

import json
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from playwright.sync_api import BrowserContext, Error, Frame, Request

from scrapers.boards.registry import BoardRef, find_boards, recognise
from scrapers.browser.settling import Activity
from scrapers.pages.listing import Listing
from scrapers.pages.reader import read_page
from scrapers.protocol import MAX_REDIRECTS, PageRequest, ScrapeError

WATCH = Path(__file__).with_name("watch.js").read_text()
MAX_FRAMES = 8
# The page handles a response a moment after we hear of it.
HANDLING = 0.01
_LIST_WORDS = re.compile(
    r"job|career|posit|posting|vacan|opening|requisit|offer|stelle|search|graphql|page=|offset=",
    re.IGNORECASE,
)
_TRACKER_WORDS = re.compile(
    r"track|analytic|collect|beacon|pixel|telemetry|metric|\b(?:events?|logs?|rum|ping)\b",
    re.IGNORECASE,
)
_DATA = ("xhr", "fetch", "document")
# How Playwright says that a frame navigated or went away while it was being asked.
_MOVED_ON = re.compile(r"context was destroyed|detached|find context|navigat|garbage collected")


class _Look(msgspec.Struct):
    """What watch.js answers. The page can tamper with it, so it is checked."""

    html: str | None
    too_large: bool
    at: float  # by the wall clock, the only one that the page shares with us
    version: float
    parsing: bool
    next_timer: float | None
    scrolls: bool


@dataclass(frozen=True)
class View:
    """A frame as it was last seen."""

    frame: Frame
    look: _Look
    html: str
    listing: Listing


class Tab:
    def __init__(self, context: BrowserContext, order: PageRequest) -> None:
        context.add_init_script(WATCH)
        self.page = context.new_page()
        self.navigation: Request | None = None  # the main frame's latest
        self.called_boards: list[BoardRef] = []
        self.views: dict[Frame, View] = {}
        self.asked_for_list = False  # since our last click or scroll
        self._is_handling = False  # at the last look, the page had only just got an answer
        self._lost: dict[str, str] = {}
        self._order = order
        self._navigations = 0
        self._open: dict[Request, float] = {}
        self._acting = False
        self._prompted: set[Request] = set()  # by our clicks and scrolls
        self._answered: set[str] = set()
        self._stirred = self._data_at = time.monotonic()
        self.page.on("request", self._began)
        self.page.on("requestfinished", self._ended)
        self.page.on("requestfailed", self._ended)
        self.page.on("response", lambda _: None)  # Playwright sends them only to a listener.

    @property
    def is_loading(self) -> bool:
        return self.navigation in self._open

    @property
    def lost(self) -> str | None:
        """A request that may have held postings, and failed. The list can't be called whole."""
        return next(iter(self._lost.values()), None)

    def _began(self, request: Request) -> None:
        self._open[request] = time.monotonic()
        if request.resource_type not in _DATA:
            return
        if self._acting:
            self._prompted.add(request)
            self.asked_for_list |= self._may_list(request)
        if request.is_navigation_request() and request.frame == self.page.main_frame:
            self.navigation = request
            self._navigations += not request.redirected_from
        elif (board := recognise(request.url)) and board not in self.called_boards:
            self.called_boards.append(replace(board, embedded=True))

    def _ended(self, request: Request) -> None:
        self._open.pop(request, None)
        self._stirred = time.monotonic()
        if request.resource_type in ("xhr", "fetch"):
            self._data_at, response = self._stirred, request.existing_response
            status = response.status if response else 0
            # A 404 is how some lists end, and a page aborts the requests that it has no use for.
            failure = request.failure if request.failure != "net::ERR_ABORTED" else None
            if not (failure or status >= 500 or status in (403, 408, 429)):
                self._answered.add(_shape(request.url))
                self._lost.pop(request.url, None)
            elif self._may_list(request):
                self._lost[request.url] = f"{failure or f'HTTP {status}'} from {request.url[:200]}"

    def look(self, patience: float) -> View | None:
        """Wait for the page to change, and return the frame with the most postings."""
        main = self._look_at(self.page.main_frame, HANDLING if self._is_handling else patience)
        if self._navigations > MAX_REDIRECTS:
            raise ScrapeError(f"the page keeps reloading: more than {MAX_REDIRECTS} times")
        if main is None:
            self.views = {}
            return None
        inner = (self._look_at(frame, 0) for frame in self._frames(bool(main.listing.postings)))
        views = [main, *filter(None, inner)]
        self.views = {view.frame: view for view in views}
        return max(views, key=lambda view: len(view.listing.postings))

    def _frames(self, has_list: bool) -> list[Frame]:
        """The inner frames worth asking. Most are advertisements, and any of them may hang."""
        # One that has yet to load can't answer.
        loaded = [f for f in self.page.frames[1:] if f.url.startswith(("http", "about:srcdoc"))]
        likely = [frame for frame in loaded if _names_list(frame.url)]
        others = [] if has_list else [frame for frame in loaded if frame not in likely]
        return [*likely, *others][:MAX_FRAMES]

    def _look_at(self, frame: Frame, patience: float) -> View | None:
        last, limit = self.views.get(frame), self._order.settings.max_body
        arguments = f"{last.look.version if last else 0}, {patience * 1000:.0f}, {limit}"
        answer = self._ask(frame, f"look({arguments})")
        if not isinstance(answer, str):
            return None
        try:
            look = msgspec.json.decode(answer, type=_Look)
        except msgspec.DecodeError:
            raise ScrapeError("the page's scripts keep it from being read") from None
        if look.too_large and frame == self.page.main_frame:
            raise ScrapeError(f"the rendered page is larger than max_body ({limit:,} bytes)")
        if last and look.html in (None, last.html):
            return replace(last, look=look)
        self._stirred, html = time.monotonic(), look.html or ""
        url = frame.url if frame.url.startswith("http") else self.page.url
        return View(frame, look, html, read_page(html, url, self._order.selector))

    @property
    def was_prompted(self) -> bool:
        """Whether any of our clicks and scrolls has led to a request."""
        return bool(self._prompted)

    def ask_for_more(self, view: View) -> bool:
        """Click the list's control, or else scroll to its end. Says whether it clicked."""
        self._acting, self._navigations, self.asked_for_list = True, 0, False
        selector = view.listing.more_selector
        if selector and self._ask(view.frame, f"press({json.dumps(selector)})") is not False:
            return True
        self._ask(view.frame, "scroll()")
        return False

    def _ask(self, frame: Frame, call: str) -> object:
        """Call watch.js. None means that the frame has moved on."""
        try:
            return frame.evaluate(f"window.__stepclock?.{call}")
        except Error as error:
            if frame == self.page.main_frame and not _MOVED_ON.search(error.message):
                raise
        return None

    def boards(self) -> list[BoardRef]:
        named = (find_boards(view.html, view.frame.url) for view in self.views.values())
        return list(dict.fromkeys([*self.called_boards, *(b for found in named for b in found)]))

    def activity(self, view: View, *, news: bool, same_since: float) -> Activity:
        now, looks = time.monotonic(), [seen.look for seen in self.views.values()]
        # Only the time that the page was watched for counts, not our delay in hearing of it.
        seen_at = now - max(time.time() - view.look.at, 0)
        began = [
            at
            for request, at in self._open.items()
            if (request.resource_type in _DATA and self._may_list(request))
            or (view.listing.more and _may_wire_controls(request))
        ]
        self._is_handling = self._data_at > min(seen_at, now - HANDLING)
        if self._is_handling:
            began.append(now)
        timers = [look.next_timer for look in looks if look.next_timer is not None]
        return Activity(
            postings=news,
            says_empty=view.listing.says_empty and not view.listing.needs_scripts,
            same_for=seen_at - same_since,
            still_for=seen_at - self._stirred,
            parsing=view.look.parsing,
            next_timer=min(timers, default=None),
            requests=bool(self._open),
            list_request_for=now - max(began) if began else None,
        )

    def _may_list(self, request: Request) -> bool:
        """Whether a request for data may bring postings. A page has many that don't."""
        if request == self.navigation or _names_list(request.url):
            return True
        if _TRACKER_WORDS.search(request.url.partition("?")[0]):
            return False
        return _shape(request.url) in self._answered or request in self._prompted


def _names_list(url: str) -> bool:
    # A tracker's query quotes the page's own address, so only the names in it count.
    return bool(_LIST_WORDS.search(re.sub(r"=[^&]*", "=", url.split("/", 3)[-1])))


def _may_wire_controls(request: Request) -> bool:
    """A click does nothing until the script behind the button has arrived."""
    return request.resource_type == "script" and not _TRACKER_WORDS.search(request.url)


def _shape(url: str) -> str:
    """Equal for the requests for two pages of one list."""
    return re.sub(r"\d+", "", url.partition("?")[0])
