"""What the supervisor asks of a child, and what comes back. One order reads one page."""

from dataclasses import dataclass, field
from importlib.metadata import version

from scrapers.boards.base import Request
from scrapers.boards.registry import BoardRef
from scrapers.postings.posting import Posting
from supervisor import StepclockError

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
REMEDY = "; to mend it, "  # parts a host's fault from the advice, which `doctor` shows apart


@dataclass(frozen=True)
class Rules:
    """The clocks and limits that hold for every company of a job."""

    http: float = HTTP_CLOCK
    render: float = RENDER_CLOCK
    browser: float = BROWSER_CLOCK
    company: float = COMPANY_CLOCK
    retries: int = RETRIES
    max_body: int = MAX_BODY
    max_pages: int = MAX_PAGES
    user_agent: str = USER_AGENT
    chromium: str | None = None
    sandbox: bool = True


@dataclass(frozen=True)
class Validators:
    """What a conditional request for `url` sends."""

    url: str
    etag: str | None
    modified: str | None


@dataclass(frozen=True)
class Order:
    url: str
    named_host: str  # the one host that may have a private address, as the catalog names it
    rules: Rules
    robots: str | None = ""  # the origin's robots.txt; None has the child fetch it first
    selector: str | None = None
    browser: bool = False
    seeks_boards: bool = True  # the browser may stop as soon as it sees a board's API
    board: BoardRef | None = None
    request: Request | None = None  # with `board`
    validators: Validators | None = None
    cookies: bytes = b""  # opaque to the supervisor


@dataclass(frozen=True)
class Failure:
    detail: str
    blocked: bool = False  # the site refuses robots
    passing: bool = False  # worth another try
    retry_after: float | None = None
    status: int | None = None


class ScrapeError(Exception):
    """An ordinary failure. A child returns its `failure`, so that a warm browser lives on."""

    def __init__(self, failure: Failure | str) -> None:
        super().__init__(failure)
        self.failure = Failure(failure) if isinstance(failure, str) else failure

    def __str__(self) -> str:
        return self.failure.detail


class BrowserCrashed(StepclockError):
    """Leaves the child as an exception, which ends the browser's whole tree."""


@dataclass
class Report:
    url: str  # where the answer came from, after redirects
    failure: Failure | None = None
    robots: str | None = None  # if the child fetched it
    moved_to: str | None = None  # another origin, which has its own robots.txt and limit
    unchanged: bool = False
    validators: Validators | None = None
    cookies: bytes = b""
    postings: list[Posting] = field(default_factory=list)
    how: str = "none"
    next: Request | None = None
    total: int | None = None
    short: str | None = None  # why these are not all the postings that the page has
    batches: list[int] = field(default_factory=list)  # new postings: at first, then on each request
    says_empty: bool = False
    only_invites: bool = False
    broken: bool = False  # the page has no real job, and shows an error message
    needs_browser: bool = False
    listing_url: str | None = None
    boards: list[BoardRef] = field(default_factory=list)
