"""Follows a list from its first page to its last, and checks that it did not shift meanwhile."""

import hashlib
from dataclasses import replace
from urllib.parse import urlsplit

from scrapers.boards.registry import boards
from scrapers.boards.vendors import BUILT_IN
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.page_numbers import next_by_number, states_later_page
from scrapers.history import CompanyHistory
from scrapers.identity.tokens import differ_only_by_tokens
from scrapers.protocol import PageRequest, PageResult
from scrapers.result import ScrapeResult
from supervisor.shared import host_of

# A board may give empty pages in the middle of its list. Some name a next page for ever.
MAX_EMPTY_PAGES = 8
# A longer list that meets its stated total gets no second pass, and closes postings a run later.
MAX_PAGES_READ_TWICE = 20


async def follow_pages(dispatcher: Dispatcher, request: PageRequest, result: ScrapeResult) -> None:
    """Add the later pages to `result`, whose first page `request` gave.

    Whatever keeps the list from its end becomes the result's `incomplete_reason`.
    """
    assert result.last
    page, empty_pages = result.last, 0
    while following := page.next or next_by_number(request, result):
        if _has_met_board_total(result) or (request.recipe and result.meets_total):
            break
        if request.board and not (page.listing.postings or page.skipped):
            empty_pages += 1
            if empty_pages >= MAX_EMPTY_PAGES:
                break
        elif result.made_progress:
            empty_pages = 0
        else:
            break
        if reason := _reason_to_stop(dispatcher, request, result):
            result.mark_incomplete(reason)
            return
        previous, url = page, following.url
        page = await dispatcher.read(
            replace(request, url=url, board_request=following, validators=None)
        )
        if page.failure:
            result.later_failure = page.failure
            result.mark_incomplete(f"page {result.pages + 1}: {page.failure.detail}")
            return
        if not request.board and _is_other_list(page, previous):
            result.mark_incomplete(f"page {result.pages + 1}, {page.url}, is not more of the list")
            return
        result.add(page)
        if not request.board:
            result.mark_incomplete(_page_fault(result, previous, page, url))
    if request.board:
        result.mark_incomplete(_board_fault(result))


async def confirm_list(
    dispatcher: Dispatcher, request: PageRequest, result: ScrapeResult, history: CompanyHistory
) -> str | None:
    """Read a list of several pages again if it has changed. Returns the digest to remember.

    When a posting moves or goes between two requests, another slips past the page break unseen,
    and would be closed. So such a list is believed only when two passes agree: this one and the
    last run's, or this one and a second. A long list is marked `unconfirmed` instead.
    """
    if len(result.batches) < 2 or result.incomplete_reason or result.shortfall or result.ends_early:
        return history.list_digest
    digest = _digest(result)
    if digest == history.list_digest or not (history.open or result.repeats):
        return digest
    if result.total and result.pages > MAX_PAGES_READ_TWICE:
        result.unconfirmed = True
        return digest
    second = await _second_pass(dispatcher, request, result)
    if second.incomplete_reason:
        result.later_failure = second.later_failure
        result.mark_incomplete(f"on a second pass, to confirm it: {second.incomplete_reason}")
        return digest
    if not _is_same_list(result, second):
        result.mark_incomplete("the list changed while it was read; the next run reads it again")
    return _digest(second)


def is_redirected_to_home(asked: str, reached: str) -> bool:
    """Whether an address within a site led to the site's front page."""
    hosts = {host_of(url).removeprefix("www.") for url in (asked, reached)}
    at_front = not (_path(reached) or urlsplit(reached).query)
    return len(hosts) == 1 and at_front and bool(_path(asked))


async def _second_pass(
    dispatcher: Dispatcher, request: PageRequest, first_pass: ScrapeResult
) -> ScrapeResult:
    result = ScrapeResult(first_pass.url, first_pass.board, first_pass.browser)
    if not dispatcher.has_time_for(request):
        result.mark_incomplete("the company's clock has no room for it; raise `company`")
        return result
    page = await dispatcher.read(replace(request, url=first_pass.url, validators=None))
    if page.failure:
        result.later_failure = page.failure
        result.mark_incomplete(page.failure.detail)
    else:
        result.add(page)
        await follow_pages(dispatcher, request, result)
    return result


def _is_same_list(one: ScrapeResult, other: ScrapeResult) -> bool:
    if one.postings.keys() == other.postings.keys():
        return True
    # Links that carry a token give new keys at each request.
    return differ_only_by_tokens(one.postings.values(), other.postings.values())


def _digest(result: ScrapeResult) -> str:
    keys = "\n".join(sorted(result.postings))
    return hashlib.sha256(keys.encode(errors="replace")).hexdigest()[:16]


def _has_met_board_total(result: ScrapeResult) -> bool:
    """A board's total ends the paging. A page's does not, as it may count something else."""
    if not result.board or result.total is None or _is_capped(result):
        return False
    return not result.shortfall and (result.total > 0 or not result.postings)


def _is_capped(result: ScrapeResult) -> bool:
    cap = result.board and boards()[result.board.board].total_cap
    return bool(cap) and result.total == cap


def _reason_to_stop(
    dispatcher: Dispatcher, request: PageRequest, result: ScrapeResult
) -> str | None:
    if result.pages >= request.settings.max_pages:
        return f"stopped at max_pages ({result.pages})"
    if not dispatcher.has_time_for(request):
        return f"the company's clock has no room for page {result.pages + 1}; raise `company`"
    return None


def _is_other_list(page: PageResult, previous: PageResult) -> bool:
    """Whether a later page shows something else, such as a menu past the list's end.

    A short last page has few signs of its own, so it may also pass by its links' folders.
    """
    listing = page.listing
    if listing.evidence.strong or not listing.postings:
        return listing.single_job
    return _top_folders(page).isdisjoint(_top_folders(previous))


def _top_folders(page: PageResult) -> set[str]:
    paths = (_path(posting.url) for posting in page.listing.postings)
    return {path.partition("/")[0] if "/" in path else "" for path in paths}


def _page_fault(
    result: ScrapeResult, previous: PageResult, page: PageResult, asked: str
) -> str | None:
    """Why the page that was just added is not the next part of the list."""
    number, listing = result.pages, page.listing
    # Past its end, a list may lead back to one of its own pages, but to no other.
    strayed = _path(page.url) != _path(asked) and not listing.postings
    if strayed or is_redirected_to_home(result.url, page.url):
        return f"page {number} redirects to {page.url}"
    if result.made_progress:
        return None
    # Many lists repeat their last page for any higher number. This one never turned at all.
    if number == 2 and listing.postings:
        return "page 2 only repeats page 1; try `browser` in the catalog"
    if listing.needs_scripts:
        return f"page {number} needs scripts; set `browser` in the catalog"
    if states_later_page(previous):
        return f"page {number} adds nothing, though the list says that it has such a page"
    is_at_end = result.meets_total or 0 < result.last_page < number
    if not is_at_end and _repeats_earlier_page(result, previous, page):
        return f"page {number} repeats an earlier page; try `browser` in the catalog"
    return None


def _board_fault(result: ScrapeResult) -> str | None:
    assert result.board and result.last
    if _is_capped(result) and len(result.postings) + result.skipped == result.total:
        return f"the board shows no more than {result.total:,} postings"
    repeated = result.last.listing.postings and not result.made_progress
    if result.pages == 2 and repeated and result.total is None:
        return "page 2 only repeats page 1"
    if not result.last.next or result.total or result.says_empty or result.made_progress:
        return None
    # A user's board may name a next page whatever it is given. A built-in one has a reason to.
    if repeated or type(boards()[result.board.board]) in BUILT_IN:
        return f"page {result.pages} adds nothing, though the board says that there is more"
    result.notes.append(f"{MAX_EMPTY_PAGES} empty pages in a row were taken for the board's end")
    return None


def _repeats_earlier_page(result: ScrapeResult, previous: PageResult, page: PageResult) -> bool:
    """Whether a page that added nothing shows postings which the one before it did not."""
    shown, before = page.listing.postings, previous.listing.postings
    if all(posting.key in result.postings for posting in (*shown, *before)):
        return not {posting.key for posting in shown} <= {posting.key for posting in before}
    # Links that carry a token give new keys at each request.
    return not {posting.title for posting in shown} <= {posting.title for posting in before}


def _path(url: str) -> str:
    return urlsplit(url).path.strip("/")
