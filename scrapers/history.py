"""What earlier runs learnt about a company."""

from dataclasses import dataclass

from scrapers.evidence import Evidence
from scrapers.protocol import Validators
from scrapers.recipes.recipe import Recipe


@dataclass(frozen=True, slots=True)
class ReadKind:
    """How a list was read and how it ended. Only reads of one kind are compared with each other."""

    reader: str  # a digest of the source, the page's address and the reader
    empty: bool = False  # it had no job, or only an open application
    blank_page: int | None = None  # the number of its last page, if that added nothing


@dataclass(frozen=True, slots=True)
class BoardUrlHistory:
    """How the catalog's `board_url` has fared."""

    fell_back: bool = False  # it gave no list, and the rest of the history is the careers page's
    checked_at: float = 0.0  # when the careers page was last looked at for another board
    reads: int = 0  # since then
    doubt: str | None = None  # why it then looked stale


@dataclass(frozen=True, slots=True)
class RecipeHistory:
    """A company's recipe, or how the tries to learn one have fared."""

    recipe: Recipe | None = None
    checked_at: float = 0.0  # when it last gave the same postings as the browser
    reads: int = 0  # since then
    sample: tuple[int, ...] = ()  # checksums of some of the keys that the browser then saw
    failures: int = 0  # recipes in a row that were refused or set aside
    wait: int = 0  # reads of the page before the next try to learn one


@dataclass(frozen=True, slots=True)
class CompanyHistory:
    """Loaded before a company is read, and saved with the result."""

    source: str | None = None
    validators: Validators | None = None
    open: int = 0
    trusted: ReadKind | None = None  # the kind of read that last closed postings
    doubted: ReadKind | None = None  # the kind of the last read, if it was not allowed to
    page_size: int = 0  # of the trusted read, if it ended on a blank page
    streak: int = 0
    older_reader: bool = False  # some open postings may have keys and titles from the first release
    evidence: Evidence | None = None  # of the read that `validators` came from
    list_digest: str | None = None  # of the last list of several pages
    page_checked_at: float = 0.0  # when the careers page last led to the remembered board
    reads_since_page_check: int = 0
    page_doubt: str | None = None  # why the careers page, when last seen, did not vouch for it
    whole_read_at: float = 0.0  # when a read was last allowed to close postings
    board_url: BoardUrlHistory | None = None
    recipe: RecipeHistory | None = None
