"""One page in the browser: takes snapshots of its frames through watch.js, and parses them."""

import json
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from playwright.sync_api import BrowserContext, Error, Frame

from scrapers.boards.registry import BoardRef, find_boards
from scrapers.fetch.browser.network import NetworkLog, names_a_list
from scrapers.fetch.browser.settling import PageActivity
from scrapers.pages.listing import Listing
from scrapers.pages.reader import read_page
from scrapers.protocol import MAX_REDIRECTS, PageRequest, ScrapeError

WATCH_SCRIPT = Path(__file__).with_name("watch.js").read_text()
MAX_FRAMES = 8
# A page handles a response this many seconds after we hear of it.
HANDLING_DELAY = 0.01
# Playwright's messages for a frame that navigated or went away during a call.
_FRAME_GONE = re.compile(r"context was destroyed|detached|find context|navigat|garbage collected")


class _FrameState(msgspec.Struct):
    """What `look` in watch.js returns. The page can tamper with it, so its types are checked."""

    html: str | None  # None if it has not changed
    too_large: bool
    at: float  # by the wall clock, the only one that the page shares with us
    version: float
    parsing: bool
    next_timer: float | None
    scrolls: bool  # a script listens for scrolling


@dataclass(frozen=True)
class FrameView:
    """A frame as it was last seen."""

    frame: Frame
    state: _FrameState
    html: str
    listing: Listing


class Tab:
    """A new page in `context`. Calls into the page have no timeout: a step's clock bounds them."""

    def __init__(self, context: BrowserContext, request: PageRequest) -> None:
        context.add_init_script(WATCH_SCRIPT)
        self.page = context.new_page()
        self.network = NetworkLog(self.page)
        self.views: dict[Frame, FrameView] = {}
        self._request = request
        self._is_handling_data = False  # at the last look, a response had only just arrived
        self._changed_at = time.monotonic()

    def look(self, wait: float) -> FrameView | None:
        """Wait up to `wait` seconds for a change, and return the frame with the best list.

        Returns None while the main frame is between two documents.
        """
        wait = HANDLING_DELAY if self._is_handling_data else wait
        main = self._look_at(self.page.main_frame, wait)
        if self.network.navigations > MAX_REDIRECTS:
            url = self._request.url
            raise ScrapeError(f"{url} keeps reloading: more than {MAX_REDIRECTS} times")
        if main is None:
            self.views = {}
            return None
        frames = self._inner_frames(main.listing.evidence.strong)
        views = [main, *filter(None, (self._look_at(frame, 0) for frame in frames))]
        self.views = {view.frame: view for view in views}
        return max(views, key=_rank)

    def ask_for_more(self, view: FrameView) -> bool:
        """Work the list's control, or else scroll to its end. Returns whether there was one."""
        self.network.note_action()
        selector = view.listing.more_selector
        if selector and self._call(view.frame, f"press({json.dumps(selector)})") is not False:
            return True
        self._call(view.frame, "scroll()")
        return False

    def boards(self) -> list[BoardRef]:
        """The boards whose API the page called, then those that its frames name."""
        named = (ref for v in self.views.values() for ref in find_boards(v.html, v.frame.url))
        return list(dict.fromkeys([*self.network.called_boards, *named]))

    def activity(self, view: FrameView, *, new_postings: bool, same_since: float) -> PageActivity:
        now, network = time.monotonic(), self.network
        # Count only the time that the page was watched for, and not our delay in hearing of it.
        seen_at = now - max(time.time() - view.state.at, 0)
        began = network.newest_list_request(scripts_count=view.listing.more)
        self._is_handling_data = network.last_data > min(seen_at, now - HANDLING_DELAY)
        if self._is_handling_data:
            began = now
        timers = [seen.state.next_timer for seen in self.views.values()]
        return PageActivity(
            new_postings=new_postings,
            says_empty=view.listing.says_empty and not view.listing.needs_scripts,
            same_for=seen_at - same_since,
            still_for=seen_at - max(self._changed_at, network.last_end),
            parsing=view.state.parsing,
            next_timer=min((timer for timer in timers if timer is not None), default=None),
            open_requests=not network.is_idle,
            list_request_for=None if began is None else now - began,
        )

    def _inner_frames(self, main_has_list: bool) -> list[Frame]:
        """The inner frames worth reading. Most are advertisements, and any of them may hang."""
        loaded = [f for f in self.page.frames[1:] if f.url.startswith(("http", "about:srcdoc"))]
        likely = [frame for frame in loaded if names_a_list(frame.url)]
        others = [] if main_has_list else [frame for frame in loaded if frame not in likely]
        return [*likely, *others][:MAX_FRAMES]

    def _look_at(self, frame: Frame, wait: float) -> FrameView | None:
        last, limit = self.views.get(frame), self._request.settings.max_body
        version = last.state.version if last else 0
        answer = self._call(frame, f"look({version}, {wait * 1000:.0f}, {limit})")
        if not isinstance(answer, str):
            return None
        try:
            state = msgspec.json.decode(answer, type=_FrameState)
        except msgspec.DecodeError:
            raise ScrapeError("the page's scripts keep it from being read") from None
        if state.too_large and frame == self.page.main_frame:
            raise ScrapeError(f"the rendered page is larger than max_body ({limit:,} bytes)")
        if last and state.html in (None, last.html):
            return replace(last, state=state)
        self._changed_at, html = time.monotonic(), state.html or ""
        url = frame.url if frame.url.startswith("http") else self.page.url
        return FrameView(frame, state, html, read_page(html, url, self._request.selector))

    def _call(self, frame: Frame, call: str) -> object:
        """Call a function of watch.js. Returns None if the frame has navigated or gone."""
        try:
            return frame.evaluate(f"window.__stepclock?.{call}")
        except Error as error:
            if frame == self.page.main_frame and not _FRAME_GONE.search(error.message):
                raise
        return None


def _rank(view: FrameView) -> tuple[bool, int]:
    return view.listing.evidence.strong, len(view.listing.postings)
