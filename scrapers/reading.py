"""What one source gave for a company, over all its pages."""

from dataclasses import dataclass, field

from scrapers.boards.registry import BoardRef
from scrapers.postings.posting import Posting
from scrapers.protocol import Failure, Report, Validators

PAGE = "page"
BROWSER = "browser"
# The supervisor holds a company's postings until they are written.
MAX_POSTINGS = 50_000
MAX_TEXT = 64 << 20


@dataclass
class Reading:
    url: str
    board: BoardRef | None = None
    browser: bool = False
    how: str = "none"
    postings: dict[str, Posting] = field(default_factory=dict)
    pages: int = 0
    failure: Failure | None = None  # of the first page; a later one's makes the reading short
    short: str | None = None  # why this is not the whole list
    says_empty: bool = False
    batches: list[int] = field(default_factory=list)  # new postings of each page, click or scroll
    end_explained: bool = False  # its last page says that it has no jobs
    only_invites: bool = False  # it has no job but the likes of "General application"
    sent_home: bool = False  # the careers page redirected to its site's home page
    unchanged: bool = False
    validators: Validators | None = None
    note: str = ""
    text: int = 0

    @property
    def source(self) -> str:
        """What is remembered, and shown: `page`, `browser` or `board:slug`."""
        return str(self.board or (BROWSER if self.browser else PAGE))

    @property
    def ends_blank(self) -> bool:
        """Whether the list led on to a page, click or scroll that brought nothing."""
        return len(self.batches) > 1 and not self.batches[-1]

    @property
    def is_full(self) -> bool:
        return len(self.postings) >= MAX_POSTINGS or self.text >= MAX_TEXT

    def add(self, report: Report) -> int:
        """Take in a page, and say how many of its postings are new."""
        if not self.pages:
            self.url, self.how = report.url, report.how
            self.says_empty, self.unchanged = report.says_empty, report.unchanged
        self.only_invites = report.only_invites and (self.only_invites or not self.pages)
        self.end_explained = report.says_empty
        # An unchanged first page says nothing about a second.
        self.validators = None if self.pages or report.next else report.validators
        self.pages += 1
        self.short = self.short or report.short
        # An empty first page closes nothing anyway, and may only lead on to the list.
        if report.broken and (self.postings or report.postings):
            self.short = self.short or f"page {self.pages} shows an error message"
        before = len(self.postings)
        for posting in report.postings:
            if self.is_full:
                self.short = (
                    f"stopped at the limit for one company, {len(self.postings):,} postings"
                )
                break
            if posting.key not in self.postings:
                self.postings[posting.key] = posting
                self.text += len(posting.title) + len(posting.description or "")
        added = len(self.postings) - before
        self.batches += report.batches if added and report.batches else [added]
        return added


@dataclass(frozen=True, slots=True)
class Known:
    """What earlier runs learnt about a company."""

    source: str | None = None
    validators: Validators | None = None
    open: int = 0
    trusted: str | None = None  # the kind of reading that last closed postings
    doubted: str | None = None  # the kind of the last reading, if it was not allowed to
    page_size: int = 0  # of the trusted reading, if it ended on a blank page
    streak: int = 0
