"""Why a read's list is believed to be jobs, and why it is believed to be whole (G8)."""

from dataclasses import dataclass
from enum import StrEnum


class JobsProof(StrEnum):
    """Why the things in a list are believed to be jobs."""

    BOARD = "board"
    SELECTOR = "selector"
    PAGE_SIGNS = "page_signs"


class EndProof(StrEnum):
    """Why a list is believed to be whole."""

    TOTAL_MET = "total_met"
    BOARD_ANSWER = "board_answer"
    ONLY_ANSWER = "only_answer"
    LAST_PAGE = "last_page"
    ONLY_PAGE = "only_page"
    NO_OPENINGS = "no_openings"


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a read rests on. It supports `ok` exactly when `doubt` is None."""

    is_jobs: JobsProof | None = None  # None for an empty list, or a doubtful one
    is_whole: EndProof | None = None
    signs: tuple[str, ...] = ()  # the page reader's reasons, with PAGE_SIGNS
    total: int | None = None  # the count that the site states
    pages: int = 0  # pages, clicks and scrolls that were read
    empty_words: str = ""  # the site's own words, with NO_OPENINGS
    doubt: str | None = None  # what is missing, and what the user can do about it

    def __str__(self) -> str:
        if self.is_whole is EndProof.NO_OPENINGS:
            return self._why_whole()
        return f"jobs: {self._why_jobs()}; whole: {self._why_whole()}"

    def _why_jobs(self) -> str:
        match self.is_jobs:
            case JobsProof.BOARD:
                return "a board lists them"
            case JobsProof.SELECTOR:
                return "the selector matches them"
            case JobsProof.PAGE_SIGNS:
                return ", ".join(self.signs) or "the page shows them as a list of jobs"
        return "not shown"

    def _why_whole(self) -> str:
        match self.is_whole:
            case EndProof.TOTAL_MET:
                return f"the stated total of {self.total:,} was met"
            case EndProof.BOARD_ANSWER:
                return "the board's answer names no further page"
            case EndProof.ONLY_ANSWER:
                return "the request's answer names no further page and no higher count"
            case EndProof.LAST_PAGE:
                return f"it was followed to its end, at page {self.pages:,}"
            case EndProof.ONLY_PAGE:
                return "the page has no pager, no button for more and no higher count"
            case EndProof.NO_OPENINGS if self.empty_words:
                return f'the site says "{self.empty_words}"'
            case EndProof.NO_OPENINGS:
                return "the site says that it has no openings"
        return "not shown"
