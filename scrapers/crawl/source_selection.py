"""Finding a company's postings: which source to try, cheapest first, and how far to page.

This decides and does nothing else. A `Courier` gets each order to a child.
"""

from dataclasses import replace
from typing import Protocol
from urllib.parse import urlsplit

from scrapers.boards import Request
from scrapers.boards.registry import BoardRef, boards, recognise
from scrapers.catalog.company import Company
from scrapers.fetch.addresses import host_of
from scrapers.history import CompanyHistory
from scrapers.protocol import (
    MAX_REDIRECTS,
    FetchFailure,
    FetchSettings,
    PageRequest,
    PageResult,
    ScrapeError,
)
from scrapers.result import BROWSER, ScrapeResult

FIRST_BACKOFF = 0.5
MAX_BOARDS_TRIED = 3
MAX_LINKS_FOLLOWED = 2  # from a home page to the careers page, and from there to the list


class Courier(Protocol):
    async def send(self, order: PageRequest) -> PageResult:
        """Carry out an order; `order.robots` is None where robots.txt must be obeyed."""

    async def wait(self, seconds: float) -> bool:
        """Wait outside any slot, or return False at once if that is too long."""

    def seconds_left(self) -> float:
        """What remains of the company's clock."""


def backoff(attempt: int, failure: FetchFailure, rules: FetchSettings) -> float:
    """The pause after failed attempt number `attempt`, from 0."""
    return max(failure.retry_after or 0.0, min(FIRST_BACKOFF * 2.0**attempt, rules.http))


class Search:
    """One company's scrape. If a step times out, `reading` holds what was found until then."""

    def __init__(
        self, company: Company, known: CompanyHistory, rules: FetchSettings, courier: Courier
    ) -> None:
        self._company = company
        self._known = known
        self._rules = rules
        self._courier = courier
        self._cookies = b""
        self._tried: dict[BoardRef, ScrapeResult] = {}
        # A selector or a forced browser is the user's own choice of source.
        self._uses_boards = not (company.selector or company.browser)
        self.reading = ScrapeResult(company.url)

    async def run(self) -> ScrapeResult:
        self.reading = await self._cheapest()
        return self.reading

    async def _cheapest(self) -> ScrapeResult:
        url = self._company.url
        remembered = self._remembered_board()
        if remembered and not recognise(url):
            board = await self._board(remembered)
            # An empty board may be one that the company has left.
            if _works(board) or (board.failure and _is_temporary(board.failure)):
                return board
        browser = self._company.browser or self._known.source == BROWSER
        found = await self._page(url, browser)
        if found.board or found.postings or found.says_empty or found.unchanged:
            return found
        # The page shows nothing by itself, so the news is what became of its board.
        return next(iter(self._tried.values()), found)

    def _remembered_board(self) -> BoardRef | None:
        name, _, slug = (self._known.source or "").partition(":")
        return BoardRef(name, slug) if slug and name in boards() and self._uses_boards else None

    async def _page(self, url: str, browser: bool, links: int = MAX_LINKS_FOLLOWED) -> ScrapeResult:
        order = self._page_order(url, browser)
        report = await self._arrive(order, stop_at_board=True)
        if self._uses_boards and (ref := recognise(report.moved_to or report.url)):
            return await self._hosted(ref, report.moved_to or report.url)
        reading = ScrapeResult(url, browser=browser, failure=report.failure)
        if report.failure:
            return reading
        reading.add(report)
        if self._company.selector and not report.listing.postings:
            reading.note = "the selector finds nothing"
        reading.redirected_to_home = is_sent_home(self._company.url, report.url)
        if board := await self._board_on(report):
            return board
        if browser and order.seeks_boards and self._tried and not report.listing.postings:
            return await self._page(url, True, links)  # It was left for a board that won't answer.
        self._hold(reading)
        if _needs_browser(report) and not browser and not report.next:
            rendered = await self._page(report.url, True, links)
            if rendered.postings or rendered.board or not reading.postings:
                return rendered
        elif (
            report.listing.listing_url
            and links
            and not (report.listing.says_empty or self._company.selector)
        ):
            linked = await self._page(report.listing.listing_url, self._company.browser, links - 1)
            if _works(linked) or not reading.postings:
                return linked
            reading.incomplete_reason = (
                f"the whole list, at {report.listing.listing_url}, could not be read"
            )
        await self._follow_pages(reading, report, replace(order, seeks_boards=False))
        return reading

    async def _hosted(self, ref: BoardRef, url: str) -> ScrapeResult:
        """A board's own address. Its pages are no substitute for an API that says it is gone."""
        board = await self._board(ref)
        if not (board.failure and board.failure.status == 404 and boards()[ref.board].api_optional):
            return board
        order = self._page_order(url, browser=True)
        report = await self._arrive(order)
        reading = ScrapeResult(url, browser=True)
        reading.add(report)
        return reading if reading.postings else board

    async def _board_on(self, report: PageResult) -> ScrapeResult | None:
        """Read the board that a page embeds or links to, if that is where its postings are."""
        candidates = candidate_boards(report) if self._uses_boards else []
        for ref in candidates[:MAX_BOARDS_TRIED]:
            board = await self._board(ref)
            if _works(board) or (board.failure and _is_temporary(board.failure)):
                if others := [str(other) for other in candidates if other not in self._tried]:
                    board.note = f"the page also names {', '.join(others[:MAX_BOARDS_TRIED])}"
                return board
        empty = (self._tried[ref] for ref in candidates if ref in self._tried)
        return None if report.listing.postings else next((b for b in empty if not b.failure), None)

    async def _board(self, ref: BoardRef) -> ScrapeResult:
        if ref in self._tried:
            return self._tried[ref]
        request = boards()[ref.board].request(ref.slug)
        while True:
            order = self._order(request.url, board=ref, request=request)
            report = await self._arrive(order)
            if not (report.failure and request.fallback) or _is_temporary(report.failure):
                break
            request = request.fallback
        reading = self._tried[ref] = ScrapeResult(request.url, ref, failure=report.failure)
        if not report.failure:
            reading.add(report)
            self._hold(reading)
            await self._follow_pages(reading, report, order)
        return reading

    async def _follow_pages(
        self, reading: ScrapeResult, first: PageResult, order: PageRequest
    ) -> None:
        total = first.listing.total if order.board else None
        capped = bool(order.board) and first.listing.total == _total_cap(order)
        report, added = first, len(reading.postings)
        while report.next and added:
            if total and len(reading.postings) >= total and not capped:
                break
            if reason := self._reason_to_stop(reading, order):
                reading.incomplete_reason = reading.incomplete_reason or reason
                return
            following = report.next
            report = await self._arrive(
                replace(order, url=following.url, board_request=following, validators=None)
            )
            if report.failure:
                reading.incomplete_reason = f"page {reading.pages + 1}: {report.failure.detail}"
                return
            added = reading.add(report)
            # Past its end, a list may lead back to one of its own pages, but to no other.
            strayed = _folder(report.url) != _folder(following.url) and not report.listing.postings
            if not order.board and (strayed or is_sent_home(first.url, report.url)):
                reading.incomplete_reason = (
                    reading.incomplete_reason or f"page {reading.pages} redirects to {report.url}"
                )
        reading.incomplete_reason = reading.incomplete_reason or shortfall(
            len(reading.postings), total, capped
        )
        # Many lists repeat their last page for any higher number. This one never turned at all.
        if (
            reading.pages == 2
            and report.listing.postings
            and not added
            and first.listing.total is None
        ):
            reading.incomplete_reason = reading.incomplete_reason or "page 2 only repeats page 1"
        if _needs_browser(report) and not report.listing.postings and reading.pages > 1:
            reading.incomplete_reason = (
                reading.incomplete_reason or f"page {reading.pages} needs scripts"
            )

    def _reason_to_stop(self, reading: ScrapeResult, order: PageRequest) -> str | None:
        if reading.pages >= self._rules.max_pages:
            return f"stopped at max_pages ({reading.pages})"
        if not self._has_time_for(order):
            return f"the company's clock has no room for page {reading.pages + 1}"
        return None

    async def _arrive(self, order: PageRequest, stop_at_board: bool = False) -> PageResult:
        """Send an order, and follow it to other origins."""
        report = PageResult(order.url)
        for _ in range(MAX_REDIRECTS + 1):
            if stop_at_board and self._uses_boards and recognise(order.url):
                return PageResult(order.url)
            report = await self._send(order)
            if not report.moved_to:
                return report
            order = replace(order, url=report.moved_to)
        return PageResult(
            report.url, FetchFailure(f"more than {MAX_REDIRECTS} redirects, to {order.url}")
        )

    async def _send(self, order: PageRequest) -> PageResult:
        """Send an order, again after a passing failure, while the company's clock has room."""
        attempt = 0
        while True:
            try:
                host_of(order.url)
                report = await self._courier.send(replace(order, cookies=self._cookies))
            except ScrapeError as error:
                return PageResult(order.url, error.failure)
            self._cookies = report.cookies or self._cookies
            failure = report.failure
            if not (failure and failure.transient):
                return report
            if attempt == self._rules.retries or not self._has_time_for(order):
                return report
            pause = backoff(attempt, failure, self._rules)
            if not await self._courier.wait(pause):
                detail = f"{failure.detail}; there is no time to wait {pause:.0f} s for another try"
                return PageResult(report.url, replace(failure, detail=detail))
            attempt += 1

    def _has_time_for(self, order: PageRequest) -> bool:
        clock = self._rules.browser if order.browser else self._rules.http
        return self._courier.seconds_left() > clock

    def _hold(self, reading: ScrapeResult) -> None:
        if reading.postings:
            self.reading = reading

    def _page_order(self, url: str, browser: bool) -> PageRequest:
        robots = None if self._company.robots else ""
        order = self._order(url)
        return replace(
            order,
            robots=robots,
            selector=self._company.selector,
            browser=browser,
            seeks_boards=self._uses_boards and not self._tried,
        )

    def _order(
        self, url: str, board: BoardRef | None = None, request: Request | None = None
    ) -> PageRequest:
        return PageRequest(
            url,
            host_of(self._company.url),
            self._rules,
            board=board,
            board_request=request,
            validators=self._known.validators,
        )


def candidate_boards(report: PageResult) -> list[BoardRef]:
    """The boards on a page that may hold this company's postings, likeliest first.

    A page with postings of its own keeps them, unless it embeds a board or they all lead to one:
    a mere link may be to a partner's or a parent's board.
    """
    if not report.listing.postings:
        return report.boards
    targets = {recognise(posting.url) for posting in report.listing.postings}
    if len(targets - {None}) > 1:
        return []
    return [ref for ref in report.boards if ref.embedded or ref in targets]


def shortfall(found: int, total: int | None, capped: bool) -> str | None:
    if total is None or found > total or (found == total and not capped):
        return None
    if capped and found == total:
        return f"the board shows no more than {total:,} postings"
    return f"the board has {total:,} postings and gave {found:,}"


def is_sent_home(asked: str, reached: str) -> bool:
    """Whether an address within a site led to the site's front page."""
    hosts = {host_of(url).removeprefix("www.") for url in (asked, reached)}
    at_front = not (_folder(reached) or urlsplit(reached).query)
    return len(hosts) == 1 and at_front and bool(_folder(asked))


def _needs_browser(report: PageResult) -> bool:
    listing = report.listing
    return (listing.more or listing.may_scroll) if listing.postings else listing.needs_scripts


def _folder(url: str) -> str:
    return urlsplit(url).path.strip("/")


def _total_cap(order: PageRequest) -> int:
    return (order.board and boards()[order.board.board].total_cap) or -1


def _works(board: ScrapeResult) -> bool:
    return bool(board.postings) or board.unchanged


def _is_temporary(failure: FetchFailure) -> bool:
    """A board that is down or turns us away is still the company's board."""
    return failure.status == 429 or (failure.transient and failure.status != 400)
