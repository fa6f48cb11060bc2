"""Judging a reading: its outcome, and whether it may close the postings that it lacks."""

import hashlib
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from scrapers.evidence import Evidence
from scrapers.history import CompanyHistory
from scrapers.result import ScrapeResult
from scrapers.weighing import weigh
from supervisor import Outcome


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    detail: str
    known: CompanyHistory  # what to remember; the store counts `open` itself
    closes: bool = False
    evidence: Evidence | None = None  # None for a read that failed


def judge(reading: ScrapeResult, known: CompanyHistory) -> Judgement:
    if reading.failure:
        outcome = Outcome.BLOCKED if reading.failure.blocked else Outcome.FAILED
        return judge_failure(outcome, reading.failure.detail, reading, known)
    evidence = weigh(reading, known)
    judgement = _judge_read(reading, replace(known, evidence=evidence), evidence.doubt)
    return replace(judgement, evidence=evidence)


def _judge_read(reading: ScrapeResult, known: CompanyHistory, doubt: str | None) -> Judgement:
    if reading.unchanged:
        detail = f"{_count(known.open)} via {reading.source}, unchanged"
        return Judgement(Outcome.OK, detail, replace(known, streak=0, doubted=None))

    found, kind = len(reading.postings), _kind(reading)
    detail = "; ".join(filter(None, [f"{_count(found)} via {reading.source}", reading.note]))
    # A source is remembered while it works.
    source = reading.source if found or reading.says_empty or reading.board else None
    after = replace(known, source=source, validators=None, doubted=None, streak=0)
    if not (source or known.open or reading.incomplete_reason or reading.note):
        detail += "; no list was recognised: if the page has one, give a selector"
    elif reading.board and not (
        found or reading.says_empty or known.open or reading.incomplete_reason
    ):
        detail += "; this board gives the same answer for a name that it does not know"

    if reason := doubt or _suspicion(reading, known):
        after = replace(after, streak=0 if found else known.streak + 1)
        return Judgement(Outcome.INCOMPLETE, f"{detail}: {reason}", after)
    first_whole = known.trusted is None and known.source == source and not reading.ends_blank
    emptied = (not found or reading.only_open_application) and found < known.open
    familiar = not emptied and (first_whole or kind == known.trusted)
    if known.open and not familiar and kind != known.doubted:
        outcome = Outcome.OK if found else Outcome.INCOMPLETE
        detail += "; this differs from earlier reads, so nothing is closed until the next agrees"
        return Judgement(outcome, detail, replace(after, doubted=kind))
    # An empty list is always looked at again, as the company may have moved to another board.
    after = replace(after, trusted=kind, validators=reading.validators if found else None)
    # A first page may have featured jobs on top of its share.
    size = min(reading.batches[:-2] or reading.batches[:1]) if reading.ends_blank else 0
    return Judgement(Outcome.OK, detail, replace(after, page_size=size), closes=True)


def judge_failure(
    outcome: Outcome, detail: str, reading: ScrapeResult, known: CompanyHistory
) -> Judgement:
    """What is known stays known. This machine's faults don't count against a company."""
    streak = known.streak + (outcome is not Outcome.HOST_ERROR)
    validators = None if reading.postings else known.validators
    after = replace(known, streak=streak, doubted=None, validators=validators)
    return Judgement(outcome, detail, after)


def _suspicion(reading: ScrapeResult, known: CompanyHistory) -> str | None:
    """Why a reading that looks whole is not believed, however often it repeats."""
    if not known.open:
        return None
    if not (reading.postings or reading.says_empty):
        return f"the list is suddenly empty, so its {_count(known.open)} stay open"
    moved = not _kind(reading).startswith((known.trusted or "").partition(" ")[0])
    # A home page may feature a few jobs. They are the list only if they always were.
    if reading.redirected_to_home and moved:
        return f"the page now leads to {reading.url}; if the list is there, put that in the catalog"
    if not moved and _is_newly_blank(reading, known):
        return f"page {len(reading.batches)} suddenly adds nothing, so no posting is closed"
    return None


def _is_newly_blank(reading: ScrapeResult, known: CompanyHistory) -> bool:
    """Some lists always end on a blank page. When they shrink, the page before it has room left."""
    if not reading.ends_blank or reading.end_explained or len(reading.postings) >= known.open:
        return False
    is_new = _kind(reading) not in (known.trusted, known.doubted)
    return is_new and reading.batches[-2] >= known.page_size


def _kind(reading: ScrapeResult) -> str:
    """Readings of one kind are comparable: the same source, read the same way, to the same end."""
    address = urlsplit(reading.url)
    where = reading.source if reading.board else f"{reading.source} {address.netloc}{address.path}"
    digest = hashlib.sha256(f"{where} {reading.how}".encode(errors="replace")).hexdigest()[:16]
    if not reading.postings or reading.only_open_application:
        return f"{digest} empty"
    return f"{digest} blank-page-{len(reading.batches)}" if reading.ends_blank else digest


def _count(postings: int) -> str:
    return f"{postings:,} posting{'' if postings == 1 else 's'}"
