"""Judging a reading: its outcome, and whether it may close the postings that it lacks."""

import hashlib
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from scrapers.reading import Known, Reading
from supervisor import Outcome


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    detail: str
    known: Known  # what to remember; the store counts `open` itself
    closes: bool = False


def judge(reading: Reading, known: Known) -> Judgement:
    if reading.failure:
        outcome = Outcome.BLOCKED if reading.failure.blocked else Outcome.FAILED
        return judge_failure(outcome, reading.failure.detail, reading, known)
    if reading.unchanged:
        detail = f"{_count(known.open)} via {reading.source}, unchanged"
        return Judgement(Outcome.OK, detail, replace(known, streak=0, doubted=None))

    found, kind = len(reading.postings), _kind(reading)
    detail = "; ".join(filter(None, [f"{_count(found)} via {reading.source}", reading.note]))
    # A source is remembered while it works.
    source = reading.source if found or reading.says_empty or reading.board else None
    after = replace(known, source=source, validators=None, doubted=None, streak=0)
    if not (source or known.open or reading.short):
        detail += "; the page shows no list and does not say that there are no openings"
    elif reading.board and not (found or reading.says_empty or known.open or reading.short):
        detail += "; this board gives the same answer for a name that it does not know"

    if reason := reading.short or _unexplained_emptiness(reading, known) or _gone(reading, known):
        after = replace(after, streak=0 if found else known.streak + 1)
        return Judgement(Outcome.INCOMPLETE, f"{detail}: {reason}", after)
    first_whole = known.trusted is None and found and known.source == source
    if known.open and kind not in (known.trusted, known.doubted) and not first_whole:
        outcome = Outcome.OK if found else Outcome.INCOMPLETE
        detail += "; this differs from earlier reads, so nothing is closed until the next agrees"
        return Judgement(outcome, detail, replace(after, doubted=kind))
    # An empty list is always looked at again, as the company may have moved to another board.
    after = replace(after, trusted=kind, validators=reading.validators if found else None)
    return Judgement(Outcome.OK, detail, after, closes=True)


def judge_failure(outcome: Outcome, detail: str, reading: Reading, known: Known) -> Judgement:
    """What is known stays known. This machine's faults don't count against a company."""
    streak = known.streak + (outcome is not Outcome.HOST_ERROR)
    validators = None if reading.postings else known.validators
    after = replace(known, streak=streak, doubted=None, validators=validators)
    return Judgement(outcome, detail, after)


def _unexplained_emptiness(reading: Reading, known: Known) -> str | None:
    if reading.postings or reading.says_empty or not known.open:
        return None
    return f"the list is suddenly empty, so its {_count(known.open)} stay open"


def _gone(reading: Reading, known: Known) -> str | None:
    """A home page may feature a few jobs. They are the list only if they always were."""
    trusted = (known.trusted or "").partition(" ")[0]
    if not (reading.sent_home and known.open and trusted) or _kind(reading).startswith(trusted):
        return None
    return f"the page now leads to {reading.url}; if the list is there, put that in the catalog"


def _kind(reading: Reading) -> str:
    """Readings of one kind are comparable: the same source, read the same way, to the same end."""
    address = urlsplit(reading.url)
    where = reading.source if reading.board else f"{reading.source} {address.netloc}{address.path}"
    digest = hashlib.sha256(f"{where} {reading.how}".encode(errors="replace")).hexdigest()[:16]
    if not reading.postings:
        return f"{digest} empty"
    return f"{digest} blank-page-{reading.pages}" if reading.ends_blank else digest


def _count(postings: int) -> str:
    return f"{postings:,} posting{'' if postings == 1 else 's'}"
