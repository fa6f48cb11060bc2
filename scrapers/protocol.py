"""The messages between the supervisor and a child: one `PageRequest` gives one `PageResult`."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from scrapers.boards.base import Request
from scrapers.boards.registry import BoardRef
from scrapers.pages.listing import Listing
from scrapers.posting import Posting
from scrapers.recipes.recipe import Recipe
from supervisor import StepclockError
from supervisor.shared import BrowserSettings

ROBOT_NAME = "stepclock"
USER_AGENT = f"Mozilla/5.0 (compatible; {ROBOT_NAME}/{version('stepclock')}; job postings reader)"
HTTP_CLOCK = 15.0
RENDER_CLOCK = 30.0
BROWSER_CLOCK = 90.0
COMPANY_CLOCK = 300.0
MAX_BODY = 40 << 20
MAX_PAGES = 1000
MAX_REDIRECTS = 10
RETRIES = 2
PAGES_PER_BROWSER = 25
MAX_POSTINGS = 50_000  # for one company


@dataclass(frozen=True)
class FetchSettings:
    """The clocks, in seconds, and the limits that hold for every company of a job."""

    http: float = HTTP_CLOCK
    render: float = RENDER_CLOCK
    browser: float = BROWSER_CLOCK
    company: float = COMPANY_CLOCK
    retries: int = RETRIES
    max_body: int = MAX_BODY
    max_pages: int = MAX_PAGES
    user_agent: str = USER_AGENT
    per_host: int | None = None
    chromium: BrowserSettings = field(default_factory=BrowserSettings)
    pages_per_browser: int | None = None  # None in the caller's own child, which keeps its browser
    gazetteer: Path | None = None  # its index; None for the user's or the worker's own
    recipes: bool = False  # they are of use only where a history is kept


@dataclass(frozen=True)
class Validators:
    """The `ETag` and `Last-Modified` values that a conditional request for `url` sends."""

    url: str
    etag: str | None
    modified: str | None


@dataclass(frozen=True)
class PageRequest:
    """Asks a child to read one page, or one answer of a board's API."""

    url: str
    named_host: str  # the one host that may have a private address, as the catalog names it
    settings: FetchSettings
    robots: str | None = ""  # the origin's robots.txt; None if it has yet to be fetched
    selector: str | None = None
    browser: bool = False
    seeks_boards: bool = True  # the browser may stop as soon as it sees a board's API
    by_page_number: bool = False  # the later pages have no link, and are asked for as ?page=N
    board: BoardRef | None = None
    board_request: Request | None = None  # with `board` or `recipe`
    validators: Validators | None = None
    cookies: bytes = b""  # opaque to the supervisor
    detail_of: Posting | None = None  # asks for this job's own page or record, and for no list
    recipe: Recipe | None = None
    drafts_recipe: bool = False  # the browser looks for the request that its list came from


@dataclass(frozen=True)
class FetchFailure:
    """Why a site gave no page. This machine's own faults are raised as `HostError` instead."""

    detail: str
    blocked: bool = False  # the site refuses robots
    transient: bool = False  # worth another try
    retry_after: float | None = None
    status: int | None = None
    disallowed: bool = False  # by robots.txt, so that nothing was sent


class ScrapeError(Exception):
    """Carries a `FetchFailure` within a child, which returns it so that a warm browser lives on."""

    def __init__(self, failure: FetchFailure | str) -> None:
        super().__init__(failure)
        self.failure = FetchFailure(failure) if isinstance(failure, str) else failure

    def __str__(self) -> str:
        return self.failure.detail


class BrowserCrashed(StepclockError):
    """Chromium died or stopped obeying. It is raised out of the child, which ends its tree."""


@dataclass
class PageResult:
    """A child's answer: what the page says, in `listing`, and how the fetch went."""

    url: str  # where the answer came from, after redirects
    failure: FetchFailure | None = None
    listing: Listing = field(default_factory=Listing)
    boards: list[BoardRef] = field(default_factory=list)  # that the page names or calls
    offered_boards: list[BoardRef] = field(default_factory=list)  # linked as the way to the jobs
    next: Request | None = None  # for the list's next page
    skipped: int = 0  # a board's rows that count towards its total, but are no postings
    incomplete_reason: str | None = None  # why the listing lacks postings that the page has
    batches: list[int] = field(default_factory=list)  # new postings: at first, then on each click
    robots: str | None = None  # the origin's robots.txt, if the child fetched it
    moved_to: str | None = None  # a redirect that the supervisor has to follow
    unchanged: bool = False  # HTTP 304
    validators: Validators | None = None
    cookies: bytes = b""
    detail: Posting | None = None  # the answer to `detail_of`
    draft: Recipe | None = None  # the answer to `drafts_recipe`
    draft_refusal: str | None = None  # why the page's JSON gave none; empty if it had no postings
