"""The result of reading one page: its postings, and the evidence for them."""

from dataclasses import dataclass, field
from enum import StrEnum

from scrapers.posting import Posting


class JobSign(StrEnum):
    """A reason to believe that a list holds jobs. The value is shown to the user."""

    SELECTOR = "the catalog's selector"
    JOB_POSTING = "schema.org JobPosting markup"
    JOB_RECORDS = "job records in the page's data"
    RECIPE = "a request that has given the same postings as the browser"
    ROLE_TITLES = "titles that name roles"
    JOB_ADDRESSES = "links to job addresses"
    JOB_FACTS = "places or terms of employment"
    APPLY_BUTTONS = "a way to apply for each"
    OPENINGS_HEADING = "a heading that announces openings"
    JOB_MARKUP = "elements named for jobs"
    STATED_TOTAL = "a stated count that matches"


class MoreSign(StrEnum):
    """A sign that the list is longer than what one page shows. The value is shown to the user."""

    NEXT_LINK = "a link to the next page"
    PAGE_COUNT = "a stated number of pages"
    PAGE_MENU = "a drop-down list of pages"
    MORE_BUTTON = "a button for more postings"
    STATED_TOTAL = "a stated count above what is shown"
    FULL_LIST_LINK = "a link to the full list"
    FEATURED = "a heading that calls the jobs a selection"


@dataclass(frozen=True, slots=True)
class JobEvidence:
    """Why a list is believed to hold jobs. A list that is not `strong` may be something else."""

    signs: tuple[JobSign, ...] = ()
    strong: bool = False

    def __str__(self) -> str:
        return ", ".join(self.signs)


@dataclass(frozen=True, slots=True)
class Listing:
    """What one page says. It holds facts only: whether a scrape is `ok` is judged by the caller.

    The keys of `postings` are unique. A page with `more_signs` is not the whole list. The way on
    is `next_url`, `more_selector` or `listing_url`, where the page gives one.
    """

    postings: list[Posting] = field(default_factory=list)
    how: str = "none"  # or "selector", "json-ld", "microdata", "json", "links", "text"
    evidence: JobEvidence = JobEvidence()
    single_job: bool = False  # the page is one job's own advert; related jobs are left out
    only_open_application: bool = False  # it has no job but the likes of "General application"

    total: int | None = None  # the number of jobs that the page states for the whole list
    last_page: int = 0  # the highest page number that it states or links to
    more_signs: tuple[MoreSign, ...] = ()
    next_url: str | None = None
    more: bool = False  # the list goes on, and only a browser could get the rest
    more_selector: str | None = None  # the control to click for that, if there is one
    may_scroll: bool = False  # only a browser can tell whether scrolling brings more
    listing_url: str | None = None  # where the list is, if this page has none or a selection

    needs_scripts: bool = False  # a script has yet to draw the list
    empty_words: str | None = None  # the page's own words for "no openings"
    broken: bool = False  # it has no real job, and shows an error message
    challenge: bool = False  # a bot check stands in for the page
    unreadable: str | None = None  # why the page was not parsed at all

    @property
    def says_empty(self) -> bool:
        return self.empty_words is not None
