"""What one source gave for a company, over all its pages."""

from dataclasses import dataclass, field

from scrapers.boards.registry import BoardRef
from scrapers.identity.repeats import repeated_keys
from scrapers.pages.listing import Listing
from scrapers.posting import Posting
from scrapers.protocol import MAX_POSTINGS, FetchFailure, PageRequest, PageResult, Validators

PAGE = "page"
BROWSER = "browser"
RECIPE = "recipe"
RENDERED = (BROWSER, RECIPE)  # the sources of a page that needs its scripts
# The supervisor holds a company's postings until they are written.
MAX_TEXT = 64 << 20


@dataclass
class ScrapeResult:
    """The postings of one list, merged by key, with its first and last page as they were read.

    It records what happened and judges nothing: `weighing.weigh` does that.
    """

    url: str
    board: BoardRef | None = None
    browser: bool = False
    failure: FetchFailure | None = None  # of the first page; a later one's is `incomplete_reason`
    by_recipe: bool = False
    later_failure: FetchFailure | None = None  # behind `incomplete_reason`
    postings: dict[str, Posting] = field(default_factory=dict)
    request: PageRequest | None = None  # for the first page, once the list has been followed
    first: PageResult | None = None
    last: PageResult | None = None
    pages: int = 0
    batches: list[int] = field(default_factory=list)  # new postings of each page, click or scroll
    total: int | None = None  # the highest that any page stated
    last_page: int = 0  # the highest page number that any page stated or linked to
    repeats: int = 0  # postings that an earlier page had shown
    skipped: int = 0  # a board's rows that count towards its total, but are no postings
    made_progress: bool = False  # the last page brought rows that are new
    only_open_application: bool = False  # on every page
    redirected_to_home: bool = False  # the careers page led to its site's home page
    unconfirmed: bool = False  # it has changed, and is too long for a second pass
    incomplete_reason: str | None = None  # the first thing that kept the list from being read
    notes: list[str] = field(default_factory=list)  # for the user; they change no outcome
    _text_size: int = 0

    @property
    def source(self) -> str:
        """What is remembered, and shown: `page`, `browser`, `recipe` or `board:slug`."""
        if self.by_recipe:
            return RECIPE
        return str(self.board or (BROWSER if self.browser else PAGE))

    @property
    def listing(self) -> Listing:
        """What the first page says."""
        return self.first.listing if self.first else Listing()

    @property
    def how(self) -> str:
        return self.listing.how

    @property
    def is_convincing(self) -> bool:
        """Whether it has postings that are, on good evidence, a list of real jobs."""
        listing = self.listing
        is_list = listing.evidence.strong and not (listing.single_job or self.only_open_application)
        return bool(self.postings and (self.board or is_list))

    @property
    def shortfall(self) -> int:
        """How many rows of the stated total were not found."""
        return max((self.total or 0) - len(self.postings) - self.skipped, 0)

    @property
    def meets_total(self) -> bool:
        return self.total == len(self.postings) + self.skipped

    @property
    def pages_with_postings(self) -> int:
        return sum(map(bool, self.batches))

    @property
    def ends_early(self) -> bool:
        """Whether fewer pages gave postings than the list says that it has."""
        if self.meets_total or self.pages_with_postings >= self.last_page:
            return False
        # One scroll may load several pages.
        return not (self.browser and len(self.postings) > self.batches[0] * (self.last_page - 1))

    @property
    def says_empty(self) -> bool:
        return self.end_explained and not self.postings

    @property
    def unchanged(self) -> bool:
        return bool(self.first and self.first.unchanged)

    @property
    def validators(self) -> Validators | None:
        """The validators of a list of one page.

        An unchanged first page says nothing of a second.
        """
        first = self.first
        return first.validators if first and self.pages == 1 and not first.next else None

    @property
    def ends_blank(self) -> bool:
        """Whether the list led on to a page, click or scroll that brought nothing."""
        return len(self.batches) > 1 and not self.batches[-1]

    @property
    def end_explained(self) -> bool:
        """Whether the last page says that it has no jobs."""
        return bool(self.last and self.last.listing.says_empty)

    def mark_incomplete(self, reason: str | None) -> None:
        """Keep the first reason, as later ones tend to follow from it."""
        self.incomplete_reason = self.incomplete_reason or reason

    def add(self, page: PageResult) -> None:
        """Take in the list's next page."""
        listing = page.listing
        if self.first is None:
            self.first, self.url, self.only_open_application = page, page.url, True
        self.last = page
        self.pages += 1
        self.only_open_application &= listing.only_open_application
        if listing.total is not None:
            self.total = max(self.total or 0, listing.total)
        self.last_page = max(self.last_page, listing.last_page)
        self.mark_incomplete(page.incomplete_reason)
        # An empty first page closes nothing anyway, and may only lead on to the list.
        if listing.broken and (self.postings or listing.postings):
            self.mark_incomplete(f"page {self.pages} shows an error message")
        added = self._merge(listing.postings)
        self.made_progress = bool(added or (page.skipped and not listing.postings))
        if self.made_progress:
            self.skipped += page.skipped
        if added or not self.ends_blank:
            self.batches += page.batches if added and page.batches else [added]

    def _merge(self, postings: list[Posting]) -> int:
        """Add a page's postings. Returns how many are new."""
        before = len(self.postings)
        earlier = reversed(self.postings.values())
        repeated = set() if self.board else repeated_keys(earlier, postings)
        for posting in postings:
            if len(self.postings) >= MAX_POSTINGS or self._text_size >= MAX_TEXT:
                count = len(self.postings)
                self.mark_incomplete(f"stopped at the limit for one company, {count:,} postings")
                break
            if posting.key in self.postings or posting.key in repeated:
                self.repeats += 1
            else:
                self.postings[posting.key] = posting
                self._text_size += len(posting.title) + len(posting.description or "")
        return len(self.postings) - before
