"""What earlier runs learnt about a company."""

from dataclasses import dataclass

from scrapers.evidence import Evidence
from scrapers.protocol import Validators


@dataclass(frozen=True, slots=True)
class CompanyHistory:
    """Loaded before a company is read, and saved with the result."""

    source: str | None = None
    validators: Validators | None = None
    open: int = 0
    trusted: str | None = None  # the kind of read that last closed postings
    doubted: str | None = None  # the kind of the last read, if it was not allowed to
    page_size: int = 0  # of the trusted read, if it ended on a blank page
    streak: int = 0
    evidence: Evidence | None = None  # of the read that `validators` came from
    list_digest: str | None = None  # of the last list of several pages
    page_checked_at: float = 0.0  # when the careers page last led to the remembered board
    reads_since_page_check: int = 0
