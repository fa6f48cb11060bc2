"""Weighs a company's sources against each other. These are plain functions, with no I/O."""

import re
from collections import Counter
from urllib.parse import urlsplit

from scrapers.boards.registry import BoardRef, recognise
from scrapers.boards.urls import origin_slug
from scrapers.history import CompanyHistory
from scrapers.protocol import FetchFailure, PageResult
from scrapers.result import ScrapeResult

# A remembered board is read directly. Its careers page is looked at again after this many such
# reads or this many seconds, in case the company has moved to another vendor.
READS_BETWEEN_PAGE_CHECKS = 4
SECONDS_BETWEEN_PAGE_CHECKS = 24 * 3600.0


def is_page_check_due(history: CompanyHistory, now: float) -> bool:
    reads = history.reads_since_page_check
    return is_check_due(history.page_checked_at, reads, history.page_doubt, now)


def is_check_due(checked_at: float, reads_since: int, doubt: str | None, now: float) -> bool:
    is_recent = 0 <= now - checked_at < SECONDS_BETWEEN_PAGE_CHECKS
    return reads_since >= READS_BETWEEN_PAGE_CHECKS or not is_recent or doubt is not None


def needs_browser(page: PageResult) -> bool:
    """Whether a browser may see postings that the plain page lacks."""
    listing = page.listing
    return not page.next and (listing.needs_scripts or listing.more or listing.may_scroll)


def candidate_boards(page: PageResult, own: ScrapeResult) -> list[BoardRef]:
    """The boards on a page that may hold this company's postings, likeliest first.

    A page with a convincing list keeps it, unless it embeds a board or half its postings lead
    to one. A mere link may be to a partner's or a parent's board.
    """
    named = [ref for ref in page.boards if not ref.last_resort]
    if not named:
        return []
    if not own.is_convincing:
        # Links to several boards are a group's subsidiaries, if the page has a list elsewhere.
        if page.listing.listing_url and sum(not ref.embedded for ref in named) > 1:
            return [ref for ref in named if ref.embedded]
        return named
    targets = Counter(recognise(posting.url) for posting in page.listing.postings)
    if len(targets.keys() - {None}) > 1:
        return []
    return [ref for ref in named if ref.embedded or 2 * targets[ref] >= targets.total()]


def is_live(board: ScrapeResult) -> bool:
    """Whether a board has postings, or is only down or turning us away for now."""
    if board.failure:
        return is_transient(board.failure)
    return bool(board.postings) or board.unchanged


def is_transient(failure: FetchFailure) -> bool:
    status = failure.status or 0
    return status == 429 or status >= 500 or (failure.transient and status != 400)


def may_stand_in(page: PageResult, board: ScrapeResult, history: CompanyHistory) -> bool:
    """Whether a page is the failed board's own, and so may be read in place of its API.

    An API that has worked and now refuses us is not switched off.
    """
    assert board.board and board.failure
    if board.failure.blocked and history.source == board.source:
        return False
    origin = origin_slug(urlsplit(page.url))
    is_in_slug = re.match(rf"{re.escape(origin)}(?![\w.-])", board.board.slug)
    return bool(is_in_slug) or origin == origin_slug(urlsplit(board.url))


def is_leftover_call(board: ScrapeResult, own: ScrapeResult, history: CompanyHistory) -> bool:
    """Whether a page's scripts ask for a board that does not exist, and draw a list without it."""
    is_unknown = board.failure is not None and board.failure.status == 404
    was_relied_on = history.source == board.source or history.page_doubt is not None
    if not (own.browser and own.is_convincing and is_unknown) or was_relied_on:
        return False
    return all(recognise(posting.url) != board.board for posting in own.postings.values())


def has_answer(result: ScrapeResult) -> bool:
    """Whether a source gave a list that can be believed, or its word that there is none."""
    return result.is_convincing or result.says_empty or result.unchanged


def has_news(rendered: ScrapeResult) -> bool:
    """Whether the browser found anything: a board, postings, or a loaded page that has none."""
    is_empty = rendered.says_empty and not rendered.incomplete_reason
    return bool(rendered.board or rendered.postings or is_empty)


def beats(other: ScrapeResult, own: ScrapeResult) -> bool:
    """Whether what a page led to, by a link or in the browser, is better than its `own` list."""
    if not own.postings:
        return True
    if not own.is_convincing:
        # Even a failure: what stands beside a link to the real list is not worth storing.
        is_longer = len(other.postings) >= len(own.postings)
        return bool(other.board or other.failure or has_answer(other) or is_longer)
    if other.board:
        return is_live(other)
    return other.unchanged or (other.is_convincing and len(other.postings) >= len(own.postings))
