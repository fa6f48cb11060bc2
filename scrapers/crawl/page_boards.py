"""Chooses among the boards that a company's pages embed or link to."""

from scrapers.boards.registry import BoardRef
from scrapers.crawl import preference
from scrapers.crawl.sources import SourceReader
from scrapers.protocol import PageResult
from scrapers.result import ScrapeResult

MAX_BOARDS_TRIED = 3


class PageBoards:
    """What the pages of one read say about boards. It reads those that may hold the postings.

    `doubt` is set when a page shows jobs from a board that the chosen list lacks. It holds for
    the whole read, whichever source is chosen in the end.
    """

    def __init__(self, reader: SourceReader) -> None:
        self.named: list[BoardRef] = []
        self.api_off: set[BoardRef] = set()  # their hosted pages are read instead
        self.failed: set[BoardRef] = set()  # a page shows their jobs, and they gave no list
        self.doubt: str | None = None
        self._reader = reader
        self._offered: set[BoardRef] = set()  # a page sends its readers there for the jobs

    def note_address(self, ref: BoardRef) -> None:
        """Record that the catalog, a redirect or the link to the list led to a board."""
        self.named.append(ref)
        self._offered.add(ref)

    async def read(
        self, page: PageResult, own: ScrapeResult, stopped_early: bool
    ) -> ScrapeResult | None:
        """The board that a page embeds or links to, if that is where its postings are.

        A browser that `stopped_early` for a board loads the page again, and failures count then.
        """
        self.named += page.boards
        self._offered.update(page.offered_boards, (ref for ref in page.boards if ref.embedded))
        candidates = preference.candidate_boards(page, own)
        empty = None
        for number, ref in enumerate(candidates[:MAX_BOARDS_TRIED], 1):
            board = await self._reader.read_board(ref)
            if preference.is_live(board):
                if others := candidates[number : number + MAX_BOARDS_TRIED]:
                    board.notes.append(f"the page also names {', '.join(map(str, others))}")
                if not board.failure:
                    await self._compare(board, candidates[number:], page)
                return board
            if board.failure and (ref.embedded or own.is_convincing):
                if not (
                    stopped_early or preference.is_leftover_call(board, own, self._reader.history)
                ):
                    self._note_failure(ref, board, page)
            elif ref.embedded:
                empty = empty or board
        await self._compare(own, candidates[MAX_BOARDS_TRIED:], page)
        # An empty board that is merely linked may be an old one, so it waits until all else fails.
        return None if own.is_convincing else empty

    def in_place_of(self, found: ScrapeResult) -> ScrapeResult | None:
        """A board that was read, if its answer says more than pages with no list to believe."""
        for ref, board in self._reader.boards_read.items():
            if ref.last_resort:
                continue
            is_aside = board.says_empty and ref in self.named and ref not in self._offered
            if board.failure or is_aside:
                says_more = not found.postings
            else:
                is_its_own = ref in self.named or not found.postings
                says_more = is_its_own and not found.incomplete_reason
            if says_more:
                if is_aside:
                    board.mark_incomplete(
                        f"{found.url} only mentions this empty board, which may be an old one; put "
                        "the address of the company's list, or of this board, in the catalog"
                    )
                return board
        return None

    async def _compare(self, chosen: ScrapeResult, rest: list[BoardRef], page: PageResult) -> None:
        """Doubt the chosen list if another board that the page embeds may have further jobs."""
        known = {(posting.title, posting.location) for posting in chosen.postings.values()}
        for number, ref in enumerate(ref for ref in rest if ref.embedded):
            if number < MAX_BOARDS_TRIED:
                other = await self._reader.read_board(ref)
                if other.failure:
                    self._note_failure(ref, other, page)
                    continue
                jobs = {(posting.title, posting.location) for posting in other.postings.values()}
                if jobs <= known and not (other.unchanged or other.incomplete_reason):
                    continue
            self.doubt = self.doubt or (
                f"{page.url} also embeds {ref}; give each board's address a row in the catalog"
            )
            return

    def _note_failure(self, ref: BoardRef, board: ScrapeResult, page: PageResult) -> None:
        assert board.failure
        if ref in self.api_off or preference.may_stand_in(page, board, self._reader.history):
            return
        self.failed.add(ref)
        self.doubt = self.doubt or (
            f"{page.url} shows jobs from {ref}, which gave no list ({board.failure.detail}); if "
            "that board is gone, put the list's address in the catalog, or a selector"
        )
