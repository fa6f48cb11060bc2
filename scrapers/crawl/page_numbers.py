"""Turns the pages of a list that states their number, but links to none of them.

Such a pager is worked by a script, and most often its server takes `?page=N` as well.
"""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from scrapers.boards import Request
from scrapers.boards.urls import with_query
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.pages.listing import MoreSign
from scrapers.protocol import PageRequest, PageResult
from scrapers.result import ScrapeResult


def states_later_page(page: PageResult) -> bool:
    return not {MoreSign.PAGE_COUNT, MoreSign.PAGE_MENU}.isdisjoint(page.listing.more_signs)


def next_by_number(request: PageRequest, result: ScrapeResult) -> Request | None:
    """The request for the page with the next number, if the list has said that there is one."""
    page = result.last
    assert page
    number = parse_qs(urlsplit(page.url).query).get("page", [""])[0]
    # A pager may be missing from the later pages that it led to.
    is_numbered = request.by_page_number or (result.pages > 1 and number == str(result.pages))
    is_stated = request.by_page_number and states_later_page(page)
    if not (is_stated or (is_numbered and result.ends_early)):
        return None
    return Request(with_query(page.url, page=int(number) + 1 if number.isdecimal() else 2))


async def takes_page_numbers(
    dispatcher: Dispatcher, request: PageRequest, first: PageResult
) -> bool:
    """Whether `?page=1` is the list's first page, and `?page=2` another.

    A server that counts from 0 fails the first test, as following it would skip a page.
    """
    if first.next or len(first.batches) > 1 or not states_later_page(first):
        return False

    async def titles_on(number: int) -> list[str]:
        url = with_query(first.url, page=number)
        page = await dispatcher.read(replace(request, url=url, validators=None))
        return [posting.title for posting in page.listing.postings]

    shown = [posting.title for posting in first.listing.postings]
    return await titles_on(1) == shown and await titles_on(2) not in (shown, [])
