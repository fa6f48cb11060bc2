"""Reads a company from its `board_url`, and from its careers page if that gives no list."""

from dataclasses import replace

from scrapers.catalog.company import Company
from scrapers.crawl import preference
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.source_selection import SourceSelector
from scrapers.history import BoardUrlHistory, CompanyHistory
from scrapers.protocol import FetchFailure, FetchSettings
from scrapers.result import ScrapeResult
from supervisor import StepclockError, StepTimeout

FAILURES_EXCUSED = 2  # in a row, before a board that is down counts as gone


def selector_for(
    company: Company, history: CompanyHistory, settings: FetchSettings, dispatcher: Dispatcher
) -> "SourceSelector | BoardUrlSelector":
    kind = SourceSelector if company.first_url == company.url else BoardUrlSelector
    return kind(company, history, settings, dispatcher)


class BoardUrlSelector:
    """Has the interface of `SourceSelector`, and runs one of those for each of the two addresses.

    A board that was left behind may answer for years, so the careers page is looked at now and
    then. That it shows no board is no doubt: it is often why the catalog names one.
    """

    def __init__(
        self,
        company: Company,
        history: CompanyHistory,
        settings: FetchSettings,
        dispatcher: Dispatcher,
    ) -> None:
        self._company = company
        self._state = history.board_url or BoardUrlHistory()
        # While a board that has worked is down, another list would only close its postings.
        has_worked = history.source is not None and not self._state.fell_back
        self._excuses_outage = has_worked and history.streak < FAILURES_EXCUSED
        # What was remembered holds only for the address that it was learnt from.
        fresh = replace(history, source=None, validators=None, page_doubt=None, recipe=None)
        for_board, for_page = (fresh, history) if self._state.fell_back else (history, fresh)
        at_board = replace(company, url=company.board_url)
        self._board = self._chosen = SourceSelector(at_board, for_board, settings, dispatcher)
        self._page = SourceSelector(company, for_page, settings, dispatcher)

    @property
    def result(self) -> ScrapeResult:
        return self._chosen.result

    @property
    def history(self) -> CompanyHistory:
        state = replace(self._state, fell_back=self._chosen is self._page)
        return replace(self._chosen.history, board_url=state)

    async def run(self, now: float) -> ScrapeResult:
        try:
            board = await self._board.run(now)
        except StepTimeout as error:
            if self._excuses_outage or self._board.result.postings:
                raise
            board = ScrapeResult(self._company.board_url, failure=FetchFailure(str(error)))
        if board.failure and preference.is_transient(board.failure) and self._excuses_outage:
            return board
        if not (board.is_convincing or board.unchanged):
            return await self._fall_back(board, now)
        state = self._state
        if not state.checked_at:
            self._state = replace(state, checked_at=now)
        elif preference.is_check_due(state.checked_at, state.reads, state.doubt, now):
            self._state = BoardUrlHistory(checked_at=now, doubt=await self._find_doubt(board, now))
        else:
            self._state = replace(state, reads=state.reads + 1)
        board.mark_incomplete(self._state.doubt)
        return board

    async def _fall_back(self, board: ScrapeResult, now: float) -> ScrapeResult:
        """The careers page's list, if it has one. Otherwise `board_url`'s answer stands."""
        self._chosen = self._page
        page = await self._page.run(now)
        has_list = page.is_convincing or page.unchanged
        if has_list or (page.says_empty and not board.says_empty):
            why = f" ({board.failure.detail})" if board.failure else ""
            page.notes.append(f"board_url gave no list{why}, so the careers page was read")
            return page
        if self._state.fell_back:  # The page's list is the known one, and is what failed.
            return page
        if page.failure and preference.is_transient(page.failure):
            board.mark_incomplete("board_url has no jobs, and the careers page could not be read")
        self._chosen = self._board
        return board

    async def _find_doubt(self, board: ScrapeResult, now: float) -> str | None:
        """Why `board_url` looks stale: the careers page leads to another board, with other jobs."""
        try:
            page = await self._page.run(now)
        except StepclockError:
            page = None
        if page is None or (page.failure and preference.is_transient(page.failure)):
            return self._state.doubt
        if not (page.board and page.postings) or page.board == board.board:
            return None
        return (
            f"{self._company.url} now leads to {page.board}; correct board_url, or make it the "
            "row's url if it is right"
        )
