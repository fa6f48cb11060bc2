"""Judges whether a read has the evidence that `ok` needs (G8)."""

from scrapers.evidence import EndProof, Evidence, JobsProof
from scrapers.history import CompanyHistory
from scrapers.result import ScrapeResult


def weigh(result: ScrapeResult, history: CompanyHistory) -> Evidence:
    """The evidence for a read that did not fail. An unchanged page keeps its earlier evidence."""
    if result.unchanged and history.evidence:
        return history.evidence
    doubt = result.incomplete_reason
    return Evidence(
        is_jobs=_jobs_proof(result),
        is_whole=None if doubt else _end_proof(result),
        signs=tuple(map(str, result.listing.evidence.signs)),
        total=result.total,
        pages=len(result.batches),
        empty_words=result.listing.empty_words or "",
        doubt=doubt,
    )


def _jobs_proof(result: ScrapeResult) -> JobsProof | None:
    if not result.postings:
        return None
    if result.board:
        return JobsProof.BOARD
    return JobsProof.SELECTOR if result.how == "selector" else JobsProof.PAGE_SIGNS


def _end_proof(result: ScrapeResult) -> EndProof | None:
    if not result.postings:
        return EndProof.NO_OPENINGS if result.says_empty else None
    if result.total == len(result.postings):
        return EndProof.TOTAL_MET
    if len(result.batches) > 1:
        return EndProof.LAST_PAGE
    return EndProof.BOARD_ANSWER if result.board else EndProof.ONLY_PAGE
