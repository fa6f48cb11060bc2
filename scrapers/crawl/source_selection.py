"""Finds the source of a company's postings, cheapest first: a board, the page, the browser.

A recipe that an earlier read has learnt stands in for the browser.
"""

from dataclasses import replace

from scrapers.boards.registry import BoardRef, boards, recognise, unapplied_filters
from scrapers.catalog.company import Company
from scrapers.crawl import preference
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.page_boards import PageBoards
from scrapers.crawl.paging import is_redirected_to_home
from scrapers.crawl.recipes import Recipes
from scrapers.crawl.sources import SourceReader
from scrapers.history import CompanyHistory
from scrapers.protocol import FetchSettings, PageResult
from scrapers.result import RENDERED, ScrapeResult
from supervisor import StepclockError
from supervisor.shared import host_of, without_logins

MAX_LINKS_FOLLOWED = 2  # from a home page to the careers page, and from there to the list
_Trail = tuple[str, ...]  # the pages whose links led to this one


class SourceSelector:
    """Scrapes one company once. It chooses among sources, and a `SourceReader` reads them.

    A site's failure is part of the result. If `run` raises, as for a timeout, `result` has the
    postings that were found until then. Either way, `history` is what to judge the result by.
    """

    def __init__(
        self,
        company: Company,
        history: CompanyHistory,
        settings: FetchSettings,
        dispatcher: Dispatcher,
    ) -> None:
        self._company = company
        self._reader = SourceReader(company, history, settings, dispatcher)
        # A selector or a forced browser is the user's own choice of source.
        self._uses_boards = not (company.selector or company.browser)
        self._boards = PageBoards(self._reader)
        has_login = company.url != without_logins(company.url)
        # A selector may leave out a part of the page, and no record says which part it is in.
        uses_recipes = settings.recipes and not (has_login or company.selector)
        self._recipes = Recipes(self._reader, enabled=uses_recipes)
        self._has_left_careers_page = False  # by following one of its links
        self._lost_at: str | None = None  # the failure that ended a check of the careers page

    @property
    def result(self) -> ScrapeResult:
        return self._reader.latest

    @property
    def history(self) -> CompanyHistory:
        return self._reader.history

    async def run(self, now: float) -> ScrapeResult:
        if by_recipe := await self._recipes.read(now):
            self._reader.latest = by_recipe
            return by_recipe
        if ref := self._remembered_board():
            result = await self._from_remembered_board(ref, now)
        else:
            result = await self._from_careers_page()
            self._note_page_check(result, now, self._boards.doubt)
        self._reader.latest = result
        await self._reader.confirm(result)
        await self._recipes.learn(result, now)
        if result.board and (names := unapplied_filters(self._company.url, result.board)):
            result.notes.append(unapplied_filter_note(names))
        return result

    def _remembered_board(self) -> BoardRef | None:
        name, _, slug = (self.history.source or "").partition(":")
        usable = self._uses_boards and name in boards() and not recognise(self._company.url)
        return BoardRef(name, slug) if usable and slug else None

    async def _from_remembered_board(self, ref: BoardRef, now: float) -> ScrapeResult:
        """Read the board directly. Ask the careers page if it is gone or empty, or that is due."""
        reader, is_due = self._reader, preference.is_page_check_due(self.history, now)
        if is_due:  # A 304 would bring back the old evidence, whatever the page now says.
            reader.history = replace(self.history, validators=None)
        board = await reader.read_board(ref)
        is_live = preference.is_live(board)
        if is_live and (board.failure or not is_due):
            reads = self.history.reads_since_page_check + 1
            reader.history = replace(self.history, reads_since_page_check=reads)
            return board
        found = await (self._check_careers_page(board) if is_live else self._from_careers_page())
        if found is None:
            board.notes.append("the careers page could not be checked for a new board")
            self._note_page_check(board, now, self.history.page_doubt)
            return board
        doubt = self._boards.doubt
        if ref in self._boards.failed and not found.failure:
            # Nothing else takes its place, so it stays remembered.
            is_blocked = board.failure and board.failure.blocked
            found = board if is_blocked else ScrapeResult(board.url, ref)
        elif ref not in self._boards.named and (found is board or (is_live and found.failure)):
            why = f" ({self._lost_at})" if self._lost_at else ""
            doubt = doubt or (
                f"{self._company.url} no longer leads to this board{why}; put the address of the "
                "company's list, or of this board, in the catalog"
            )
        self._note_page_check(found, now, doubt)
        return found

    def _note_page_check(self, result: ScrapeResult, now: float, doubt: str | None) -> None:
        """A doubt is kept, so that every run looks at the careers page until it is gone."""
        result.mark_incomplete(doubt)
        self._reader.history = replace(
            self.history, page_checked_at=now, reads_since_page_check=0, page_doubt=doubt
        )

    async def _check_careers_page(self, board: ScrapeResult) -> ScrapeResult | None:
        """The source that the page leads to now, or else `board`. None if it is down for now."""
        try:
            found = await self._from_careers_page()
        except StepclockError as error:
            is_transient, self._lost_at = True, str(error)
        else:
            if found.board or preference.has_answer(found):
                return found
            is_transient = bool(found.failure and preference.is_transient(found.failure))
            self._lost_at = found.failure.detail if found.failure else None
        return None if is_transient and not self._has_left_careers_page else board

    async def _from_careers_page(self) -> ScrapeResult:
        browser = self._company.browser or self.history.source in RENDERED
        found = await self._from_page(self._company.url, browser)
        if found.board or preference.has_answer(found) or not self._uses_boards:
            return found
        feed = next((ref for ref in self._boards.named if ref.last_resort), None)
        if feed and (from_feed := await self._reader.read_board(feed)).postings:
            return from_feed
        return found if found.failure else self._boards.in_place_of(found) or found

    async def _from_page(self, url: str, browser: bool, trail: _Trail = ()) -> ScrapeResult:
        """The best of a page's own list and those that it leads to."""
        seeks_boards = self._uses_boards and not self._reader.boards_read
        request = self._reader.page_request(url, browser, seeks_boards)
        request = replace(request, drafts_recipe=self._recipes.wants_draft)
        page = await self._reader.read_page(request, stop_at=self._board_at)
        if ref := self._board_at(page.url):
            return await self._from_board_address(ref, page.url)
        own = ScrapeResult(url, browser=browser, failure=page.failure)
        if page.failure:
            return own
        own.add(page)
        own.redirected_to_home = is_redirected_to_home(self._company.url, page.url)
        if self._company.selector and not preference.has_answer(own):
            own.mark_incomplete(f"the selector finds nothing at {page.url}; correct it")
        stopped_early = browser and seeks_boards and not own.postings
        if self._uses_boards and (board := await self._boards.read(page, own, stopped_early)):
            return board
        if stopped_early and self._reader.boards_read:
            # The browser stopped early for a board that turned out to give nothing.
            return await self._from_page(url, True, trail)
        self._reader.keep(own)
        request = replace(request, seeks_boards=False, drafts_recipe=False)
        if await self._reader.takes_page_numbers(request, page):
            request = replace(request, by_page_number=True)
        elif better := await self._from_beyond(page, own, trail):
            return better
        await self._reader.read_later_pages(request, own)
        return own

    async def _from_beyond(
        self, page: PageResult, own: ScrapeResult, trail: _Trail
    ) -> ScrapeResult | None:
        """What the browser or a link to the full list gives, if that beats the page's own list."""
        rendered = None
        if not own.browser and preference.needs_browser(page):
            rendered = await self._from_page(page.url, True, trail)
            if preference.has_news(rendered) and preference.beats(rendered, own):
                return rendered
            if rendered.failure and own.postings:
                own.mark_incomplete(f"a browser could not look for more: {rendered.failure.detail}")
        # A page that waits for its scripts may say "0 jobs" until they have run.
        is_empty = own.says_empty and not rendered
        link = page.listing.listing_url
        if link and link not in (*trail, page.url) and not (is_empty or self._company.selector):
            if len(trail) < MAX_LINKS_FOLLOWED:
                self._has_left_careers_page = True
                linked = await self._from_page(link, self._company.browser, (*trail, page.url))
                if preference.beats(linked, own):
                    return linked
            own.mark_incomplete(
                f"the page points to a full list at {link}, which gave no more; put the list's "
                "address in the catalog, or a selector if this page is the list"
            )
        return None if own.postings else rendered

    async def _from_board_address(self, ref: BoardRef, url: str) -> ScrapeResult:
        """Read a board's API, or its hosted page if the API may be switched off and answers 404."""
        self._boards.note_address(ref)
        board = await self._reader.read_board(ref)
        if not (board.failure and board.failure.status == 404 and boards()[ref.board].api_optional):
            return board
        self._boards.api_off.add(ref)
        hosted = await self._from_page(url, self.history.source in RENDERED, trail=(url,))
        if not (hosted.failure or hosted.browser or preference.has_answer(hosted)):
            hosted = await self._from_page(url, True, trail=(url,))
        # An unknown company's page may lead to the vendor's own site, and the vendor's own jobs.
        if preference.has_answer(hosted) and host_of(hosted.url) == host_of(url):
            return hosted
        return board

    def _board_at(self, url: str) -> BoardRef | None:
        ref = recognise(url) if self._uses_boards else None
        return None if ref in self._boards.api_off else ref


def unapplied_filter_note(names: list[str]) -> str:
    return f"the whole board is read, without the address's filter ({', '.join(names)})"
