"""Judging a read: its outcome, and whether it may close the postings that it lacks (G7, G8).

`weighing.weigh` says whether the read has evidence by itself. Here it is compared with the
company's earlier reads.
"""

import math
import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from scrapers.evidence import Evidence
from scrapers.history import CompanyHistory, ReadKind
from scrapers.postings.memory import sha256
from scrapers.result import BROWSER, ScrapeResult
from scrapers.weighing import weigh
from supervisor import Outcome

_ROUNDING = 0.001  # seconds; the database keeps `last_seen` only to the microsecond
# A session id in a path: a `;parameter`, ASP.NET's `/(S(id))`, or a long random segment.
_SESSION = re.compile(r";[^/]*|/\([A-Z]\([^/]*\)\)|/(?=[a-zA-Z]*\d)[a-zA-Z\d]{16,}(?=/|$)")


@dataclass(frozen=True)
class Judgement:
    """What a read amounts to. `closes` is true only with the outcome `ok`."""

    outcome: Outcome
    detail: str
    history: CompanyHistory  # to remember; the store counts `open` itself
    closes: bool = False
    evidence: Evidence | None = None  # None for a read that failed
    spares_seen_since: float = math.inf  # a missing posting that was seen since then stays open

    def closes_posting(self, last_seen: float) -> bool:
        """Whether a posting that the read lacks is closed."""
        return self.closes and last_seen < self.spares_seen_since - _ROUNDING


def judge(result: ScrapeResult, history: CompanyHistory) -> Judgement:
    """Judge a read that ran to its end, given the company's history before it."""
    if result.failure:
        outcome = Outcome.BLOCKED if result.failure.blocked else Outcome.FAILED
        return judge_failure(outcome, result.failure.detail, result, history)
    evidence = weigh(result, history)
    judgement = _judge_list(result, replace(history, evidence=evidence), evidence.doubt)
    return replace(judgement, evidence=evidence)


def judge_failure(
    outcome: Outcome, detail: str, result: ScrapeResult, history: CompanyHistory
) -> Judgement:
    """Judge a read that failed. It closes nothing, and a host error is no part of a streak."""
    streak = history.streak if outcome is Outcome.HOST_ERROR else history.streak + 1
    validators = None if result.postings else history.validators
    after = replace(history, streak=streak, doubted=None, validators=validators)
    return Judgement(outcome, detail, after)


def _judge_list(result: ScrapeResult, history: CompanyHistory, doubt: str | None) -> Judgement:
    if result.unchanged:
        detail = f"{_count(history.open)} via {result.source}, unchanged"
        if doubt:
            after = replace(history, validators=None, doubted=None)
            return Judgement(Outcome.INCOMPLETE, f"{detail}: {doubt}", after)
        return Judgement(Outcome.OK, detail, replace(history, streak=0, doubted=None))

    found, kind, detail = len(result.postings), _kind_of(result, history), _describe(result)
    # A source is remembered while it works.
    source = result.source if found or result.says_empty or result.board else None
    after = replace(history, source=source, validators=None, doubted=None, streak=0)
    if reason := doubt or _suspicion(result, history, kind):
        after = replace(after, streak=0 if found else history.streak + 1)
        return Judgement(Outcome.INCOMPLETE, f"{detail}: {reason}", after)
    if _needs_confirming(result, history, kind):
        outcome = Outcome.OK if found else Outcome.INCOMPLETE
        detail += "; this differs from earlier reads, so nothing is closed until the next agrees"
        return Judgement(outcome, detail, replace(after, doubted=kind))
    # An empty list is never asked for conditionally: the company may have moved to another board.
    validators = result.validators if found else None
    page_size = history.page_size if result.by_recipe else _page_size(result)
    after = replace(after, trusted=kind, validators=validators, page_size=page_size)
    if result.unconfirmed:
        detail += "; it was read once, so only what two runs in a row lack is closed"
    since = history.whole_read_at if result.unconfirmed else math.inf
    return Judgement(Outcome.OK, detail, after, closes=True, spares_seen_since=since)


def _describe(result: ScrapeResult) -> str:
    return "; ".join([f"{_count(len(result.postings))} via {result.source}", *result.notes])


def _suspicion(result: ScrapeResult, history: CompanyHistory, kind: ReadKind) -> str | None:
    """Why a read that looks whole is not believed, however often it repeats."""
    if not history.open:
        return None
    moved = history.trusted is not None and history.trusted.reader != kind.reader
    # A home page may feature a few jobs. They are the list only if they always were.
    if result.redirected_to_home and moved:
        return f"the page now leads to {result.url}; if the list is there, put that in the catalog"
    if not moved and _is_newly_blank(result, history, kind):
        return f"page {len(result.batches)} suddenly adds nothing, so no posting is closed"
    return None


def _is_newly_blank(result: ScrapeResult, history: CompanyHistory, kind: ReadKind) -> bool:
    """Whether a list now ends early, on a blank page that follows a full one.

    Some lists always end on a blank page. When those shrink, the page before it has room left.
    """
    if not result.ends_blank or result.end_explained or len(result.postings) >= history.open:
        return False
    is_new = kind not in (history.trusted, history.doubted)
    return is_new and result.batches[-2] >= history.page_size


def _needs_confirming(result: ScrapeResult, history: CompanyHistory, kind: ReadKind) -> bool:
    """Whether the read is so unlike the trusted one that the next must agree with it first."""
    if not history.open or kind == history.doubted:
        return False
    if kind.empty and len(result.postings) < history.open:
        return True
    if history.trusted is None:  # No read has been whole yet.
        return history.source != result.source or result.ends_blank
    return kind != history.trusted


def _kind_of(result: ScrapeResult, history: CompanyHistory) -> ReadKind:
    address = urlsplit(result.url)
    path = _SESSION.sub("", address.path)
    source = BROWSER if result.by_recipe else result.source
    where = source if result.board else f"{source} {address.netloc}{path}"
    reader = sha256(f"{where} {result.how}")[:16]
    if not result.postings or result.only_open_application:
        return ReadKind(reader, empty=True)
    if result.by_recipe:  # It stands in for the browser's read, whichever way that one ended.
        known = (history.doubted, history.trusted)
        return next(
            (k for k in known if k and k.reader == reader and not k.empty), ReadKind(reader)
        )
    return ReadKind(reader, blank_page=len(result.batches) if result.ends_blank else None)


def _page_size(result: ScrapeResult) -> int:
    """The postings on a full page of a list that ends blank. Page 1 may add featured ones."""
    return min(result.batches[:-2] or result.batches[:1]) if result.ends_blank else 0


def _count(postings: int) -> str:
    return f"{postings:,} posting{'' if postings == 1 else 's'}"
