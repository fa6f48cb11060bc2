"""Judges whether a read has the evidence that `ok` needs (G8)."""

from dataclasses import replace

from scrapers.evidence import EndProof, Evidence, JobsProof
from scrapers.history import CompanyHistory
from scrapers.pages.listing import MoreSign
from scrapers.result import ScrapeResult
from supervisor.shared import without_logins

_GIVE_THE_LIST = "put the address of the full list, or of its board, in the catalog"


def weigh(result: ScrapeResult, history: CompanyHistory) -> Evidence:
    """The evidence for a read that did not fail. An unchanged page keeps its earlier evidence."""
    if result.unchanged and history.evidence:
        if reason := result.incomplete_reason:
            return replace(history.evidence, is_whole=None, doubt=without_logins(reason))
        return history.evidence
    doubt = result.incomplete_reason or _doubt(result)
    if doubt and history.open and not result.postings:
        doubt = f"the list is suddenly empty, so its postings stay open: {doubt}"
    return Evidence(
        is_jobs=_jobs_proof(result),
        is_whole=None if doubt else _end_proof(result),
        signs=tuple(map(str, result.listing.evidence.signs)),
        total=result.total,
        pages=len(result.batches),
        empty_words=result.listing.empty_words or "",
        doubt=doubt and without_logins(doubt),
    )


def _doubt(result: ScrapeResult) -> str | None:
    """Why a list that was read without a fault is still not believed, and what to do about it."""
    if result.listing.single_job:
        return f"{result.url} is one job's own page, and not a list; {_GIVE_THE_LIST}"
    if result.shortfall:
        found = len(result.postings)
        if result.board:
            return f"the board has {result.total:,} postings and gave {found:,}"
        advice = f"if the next run does no better, {_GIVE_THE_LIST}"
        return f"{result.url} states {result.total:,} postings and gave {found:,}; {advice}"
    if not result.postings:
        return None if result.says_empty else _why_nothing(result)
    if not _is_jobs(result):
        return f"too little shows that the list at {result.url} is jobs; if it is, give a selector"
    if signs := _unfollowed_signs(result):
        return f"the page has {signs[0]}, but the rest could not be read; {_GIVE_THE_LIST}"
    if result.ends_early:
        read = f"has {result.last_page:,} pages and gave {result.pages_with_postings:,}"
        return f"the list at {result.url} {read}; if the next run does no better, {_GIVE_THE_LIST}"
    return None


def _why_nothing(result: ScrapeResult) -> str:
    if result.board:
        return "this board gives the same answer for a name that it does not know; check the name"
    if result.listing.broken:
        return f"{result.url} shows an error message in place of its list"
    return f"no list was recognised at {result.url}; if it has one, set `browser` or a selector"


def _unfollowed_signs(result: ScrapeResult) -> list[MoreSign]:
    """The signs of more postings that the list still showed where the read stopped."""
    assert result.last
    # A link to the full list has been followed or reported by now.
    settled = {MoreSign.FULL_LIST_LINK}
    if result.total is not None:
        settled.add(MoreSign.STATED_TOTAL)
    if result.how == "selector":
        settled.add(MoreSign.FEATURED)
    # A pager often stays on show at the list's end.
    if result.ends_blank or (len(result.batches) > 1 and result.total is not None):
        settled |= set(MoreSign) - {MoreSign.FEATURED, MoreSign.STATED_TOTAL}
    return [sign for sign in result.last.listing.more_signs if sign not in settled]


def _is_jobs(result: ScrapeResult) -> bool:
    """An open application loses to any other source, but may be all that a company has."""
    return result.is_convincing or bool(result.postings and result.only_open_application)


def _jobs_proof(result: ScrapeResult) -> JobsProof | None:
    if not _is_jobs(result):
        return None
    if result.board:
        return JobsProof.BOARD
    return JobsProof.SELECTOR if result.how == "selector" else JobsProof.PAGE_SIGNS


def _end_proof(result: ScrapeResult) -> EndProof:
    if not result.postings:
        return EndProof.NO_OPENINGS
    if result.meets_total:
        return EndProof.TOTAL_MET
    if len(result.batches) > 1:
        return EndProof.LAST_PAGE
    if result.by_recipe:
        return EndProof.ONLY_ANSWER
    return EndProof.BOARD_ANSWER if result.board else EndProof.ONLY_PAGE
