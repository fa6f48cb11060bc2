"""Reads one source of a company to its end: a board, or a page and those that follow it."""

from collections.abc import Callable
from dataclasses import replace

from scrapers.boards import Request
from scrapers.boards.registry import BoardRef, boards, obeys_robots
from scrapers.catalog.company import Company
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.page_numbers import takes_page_numbers
from scrapers.crawl.paging import confirm_list, follow_pages
from scrapers.crawl.preference import is_live
from scrapers.history import CompanyHistory
from scrapers.protocol import FetchFailure, FetchSettings, PageRequest, PageResult
from scrapers.recipes.recipe import Recipe
from scrapers.result import ScrapeResult
from supervisor.shared import host_of

# Requests that give no rows before a board's list begins, such as one for a token.
MAX_OPENING_REQUESTS = 10


class SourceReader:
    """Builds one company's requests and reads its lists. Each board is read at most once.

    `latest` is the last result that had postings, so that a timeout loses none of them.
    """

    def __init__(
        self,
        company: Company,
        history: CompanyHistory,
        settings: FetchSettings,
        dispatcher: Dispatcher,
    ) -> None:
        self.history = history
        self.latest = ScrapeResult(company.url)
        self.boards_read: dict[BoardRef, ScrapeResult] = {}
        self._company = company
        self._settings = settings
        self._dispatcher = dispatcher

    def keep(self, result: ScrapeResult) -> None:
        if result.is_convincing:
            self.latest = result

    def page_request(self, url: str, browser: bool, seeks_boards: bool) -> PageRequest:
        request = self._request(url, obeys_robots=True)
        selector = self._company.selector
        return replace(request, selector=selector, browser=browser, seeks_boards=seeks_boards)

    async def read_page(self, request: PageRequest, stop_at: Callable[[str], object]) -> PageResult:
        return await self._dispatcher.read(request, stop_at)

    async def takes_page_numbers(self, request: PageRequest, first: PageResult) -> bool:
        return await takes_page_numbers(self._dispatcher, request, first)

    async def read_later_pages(self, request: PageRequest, result: ScrapeResult) -> None:
        """Add the pages after the first, which `request` gave."""
        result.request = request
        self.keep(result)
        await follow_pages(self._dispatcher, request, result)

    async def read_board(self, ref: BoardRef) -> ScrapeResult:
        if ref not in self.boards_read:
            self.boards_read[ref] = await self._read_board(ref)
        return self.boards_read[ref]

    async def read_by_recipe(self, recipe: Recipe, *, is_trial: bool) -> ScrapeResult:
        """A trial gets no retry and no second pass: it is compared with the browser's read."""
        request = self._request(recipe.url, obeys_robots=True)
        request = replace(request, recipe=recipe, board_request=recipe.request, validators=None)
        if is_trial:
            request = replace(request, settings=replace(self._settings, retries=0))
        result = ScrapeResult(recipe.page_url, by_recipe=True, request=request)
        if not self._dispatcher.has_time_for(request):
            result.failure = FetchFailure("the company's clock has no room for the request")
            return result
        page = await self._dispatcher.read(request)
        result.failure = page.failure
        if not page.failure:
            result.add(page)
            await follow_pages(self._dispatcher, request, result)
            if not is_trial:
                await self.confirm(result)
            result.url = recipe.page_url
        return result

    async def confirm(self, result: ScrapeResult) -> None:
        """Make sure that the chosen list did not shift while it was read."""
        if result.request:
            digest = await confirm_list(self._dispatcher, result.request, result, self.history)
            self.history = replace(self.history, list_digest=digest)

    async def _read_board(self, ref: BoardRef) -> ScrapeResult:
        wanted, opening_requests = boards()[ref.board].request(ref.slug), 0
        unreadable = stated_zero = None
        while True:
            request = self._board_request(ref, wanted)
            page = await self._dispatcher.read(request)
            result = ScrapeResult(wanted.url, ref, failure=page.failure)
            if stated_zero and page.failure and page.failure.status in (400, 404):
                page = stated_zero  # There is no such page, as the total said.
                break
            if page.failure:
                is_refusal = page.failure.blocked and page.failure.status is None
                if is_live(result) or is_refusal:  # by a challenge or robots.txt
                    return result
                # An answer that can't be read says more than the other API's 403 or 404.
                if page.failure.status is None:
                    unreadable = unreadable or result
                if not wanted.fallback:
                    return unreadable or result
                wanted = wanted.fallback
            elif page.next and _has_no_rows(page) and opening_requests < MAX_OPENING_REQUESTS:
                stated_zero = page if page.listing.total == 0 else stated_zero
                wanted, opening_requests = page.next, opening_requests + 1
            else:
                break
        if stated_zero and _has_no_rows(page) and not page.listing.total:
            page = stated_zero
        result = ScrapeResult(wanted.url, ref)
        result.add(page)
        if opening_requests and result.first:
            result.first.validators = None  # They would say nothing of the requests before.
        if page.next and _has_no_rows(page) and page is not stated_zero:
            result.mark_incomplete("the board gives empty pages, and never a last one")
        else:
            await self.read_later_pages(request, result)
        return result

    def _board_request(self, ref: BoardRef, wanted: Request) -> PageRequest:
        request = self._request(wanted.url, obeys_robots=obeys_robots(ref))
        return replace(request, board=ref, board_request=wanted)

    def _request(self, url: str, obeys_robots: bool) -> PageRequest:
        return PageRequest(
            url,
            named_host=host_of(self._company.url),
            settings=self._settings,
            robots=None if obeys_robots and self._company.robots else "",
            # A read with no evidence, as an earlier version stored it, has to be made again.
            validators=self.history.validators if self.history.evidence else None,
        )


def _has_no_rows(page: PageResult) -> bool:
    return not (page.listing.postings or page.skipped or page.incomplete_reason)
