"""Downloads one page over plain HTTP, and has the page reader parse it."""

import html
from contextlib import suppress

from w3lib.html import get_meta_refresh

from scrapers.boards import Request
from scrapers.boards.registry import find_boards
from scrapers.fetch.board_links import offered_boards
from scrapers.fetch.failures import require_readable
from scrapers.fetch.responses import conditional_headers, has_new_body, page_text
from scrapers.pages.empty_page import is_cut_off
from scrapers.pages.reader import read_page
from scrapers.protocol import PageRequest, PageResult
from supervisor import step
from supervisor.shared import HttpClient, HttpRequest

PAGE_TYPES = "text/html, application/xhtml+xml, */*;q=0.5"
# A refresh that waits longer than this is a session's timeout, not a redirect.
MAX_REFRESH_DELAY = 5


def fetch_page(client: HttpClient, request: PageRequest, result: PageResult) -> None:
    """Fill in `result` from the page, or raise. A redirect is reported, and not followed."""
    if not (downloaded := download_page(client, request, result)):
        return
    url, settings, (text, refresh) = request.url, request.settings, downloaded
    with step("parse", settings.render):
        listing = read_page(text, url, request.selector)
        require_readable(listing, url)
        result.listing, result.boards = listing, find_boards(text, url)
        if not (listing.evidence.strong or all(ref.embedded for ref in result.boards)):
            result.offered_boards = offered_boards(text, url)
        result.next = Request(listing.next_url) if listing.next_url else None
        if is_cut_off(text):
            result.incomplete_reason = "the page breaks off before its end"
        if not listing.evidence.strong:
            result.moved_to = refresh_target(refresh, text, url)


def download_page(
    client: HttpClient, request: PageRequest, result: PageResult
) -> tuple[str, str | None] | None:
    """The page's text and its `Refresh` header, or None if it is unchanged or has moved."""
    url, settings = request.url, request.settings
    headers = {"Accept": PAGE_TYPES, **conditional_headers(request)}
    with step("fetch", settings.http), client.open(HttpRequest(url, headers=headers)) as response:
        result.moved_to = response.location
        if result.moved_to or not has_new_body(response, request, result):
            return None
        return page_text(response, settings.max_body), response.headers.get("refresh")


def refresh_target(header: str | None, text: str, url: str) -> str | None:
    """Where a `Refresh` header, or else a meta tag, sends the browser at once."""
    # The header's value has the tag's syntax.
    documents = [f'<meta http-equiv=refresh content="{html.escape(header)}">'] if header else []
    for document in (*documents, text):
        with suppress(ValueError):  # A browser, too, stays on a page that names no valid address.
            delay, target = get_meta_refresh(document, url)
            if delay is not None and delay <= MAX_REFRESH_DELAY and target != url:
                return target
    return None
