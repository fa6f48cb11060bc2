"""Builds the request for a posting's detail, from how its company's list was read."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from scrapers.boards.records import RecordBoard
from scrapers.boards.registry import boards
from scrapers.boards.site import SiteBoard
from scrapers.catalog.company import Company
from scrapers.posting import Posting, url_key
from scrapers.postings.companies import StoredCompany
from scrapers.protocol import PageRequest
from scrapers.result import ScrapeResult
from supervisor.shared import InvalidUrl, origin_of


@dataclass(frozen=True)
class ListRead:
    """What is kept of a company's read until its details are fetched."""

    company: Company
    company_id: int
    request: PageRequest  # for the list's first page
    url: str  # where that page was found
    cookies: bytes
    is_one_job: bool  # the list is itself a job's page


def list_read(stored: StoredCompany, result: ScrapeResult, cookies: bytes) -> ListRead | None:
    """What a company's details need of its read, or None if no description is missing."""
    has_gaps = result.unchanged or not all(one.description for one in result.postings.values())
    if not (has_gaps and result.request):
        return None
    is_one_job = result.listing.single_job
    return ListRead(stored.company, stored.id, result.request, result.url, cookies, is_one_job)


def detail_request(read: ListRead, entry: Posting) -> PageRequest:
    """The request for the job's record if its board has any, or else for its page."""
    listed = read.request
    request = PageRequest(entry.url, listed.named_host, listed.settings, detail_of=entry)
    url, board = entry.url, listed.board and boards()[listed.board.board]
    if listed.board and listed.board_request and isinstance(board, RecordBoard):
        wanted = board.record_request(listed.board.slug, entry, listed.board_request)
        rules = None if listed.robots is None else ""
        return replace(
            request, url=wanted.url, robots=rules, board=listed.board, board_request=wanted
        )
    if isinstance(board, SiteBoard):
        url = board.job_page(url)
    rules = None if read.company.robots else ""
    return replace(request, url=_with_login(url, read.url), robots=rules, seeks_boards=False)


def shared_pages(read: ListRead, entries: Iterable[Posting]) -> set[str]:
    """The `page_of` values that are no one job's own: the list itself, or a form for several."""
    if read.request.board:
        return set()
    titles = Counter(page for page, _ in {(page_of(entry.url), entry.title) for entry in entries})
    lists = () if read.is_one_job else (read.url, read.company.url)
    return {*map(page_of, lists), *(page for page, count in titles.items() if count > 1)}


def page_of(url: str) -> str:
    """What identifies a page. A fragment counts only if it is a route that a script follows."""
    address, _, fragment = url.partition("#")
    return url_key(url if fragment.startswith(("/", "!")) else address)


def _with_login(url: str, list_url: str) -> str:
    """Give a stored link back the login that it inherited from the catalog's address."""
    site = urlsplit(list_url)
    try:
        if site.username and origin_of(url) == origin_of(list_url):
            return urlsplit(url)._replace(netloc=site.netloc).geturl()
    except InvalidUrl:  # The dispatcher will say what is wrong.
        pass
    return url
