"""A company's history and evidence as the JSON of the columns `memory` and `evidence`."""

import hashlib
import json
from dataclasses import replace

import msgspec

from scrapers.catalog.company import Company
from scrapers.evidence import Evidence
from scrapers.history import CompanyHistory, ReadKind
from scrapers.protocol import USER_AGENT
from supervisor import storable
from supervisor.shared import without_logins

LONGEST_TEXT = 500


class _Memory(msgspec.Struct):
    row: str  # the fingerprint of the catalog row that was read
    history: CompanyHistory | None = None
    # In place of `history`, the first release wrote these.
    trusted: str | None = None
    doubted: str | None = None
    page_size: int = 0


def encode_history(history: CompanyHistory, company: Company) -> str:
    """A history as JSON, without `source`, `open` and `streak`, which have their own columns."""
    validators = history.validators
    if validators and validators.url != without_logins(validators.url):
        validators = None
    evidence = _cleaned(history.evidence) if history.evidence and validators else None
    kept = replace(history, source=None, open=0, streak=0, validators=validators, evidence=evidence)
    if kept.page_doubt:
        kept = replace(kept, page_doubt=public_text(kept.page_doubt)[:LONGEST_TEXT])
    if kept.board_url and kept.board_url.doubt:
        doubt = public_text(kept.board_url.doubt)[:LONGEST_TEXT]
        kept = replace(kept, board_url=replace(kept.board_url, doubt=doubt))
    return json.dumps({"row": _fingerprint(company), "history": msgspec.to_builtins(kept)})


def decode_history(
    memory: str | None, company: Company, source: str | None, open_postings: int, streak: int
) -> CompanyHistory:
    """The history in a row of `companies`. An edited catalog row starts the search afresh."""
    try:
        stored = msgspec.convert(json.loads(memory or "{}"), _Memory)
    except ValueError:  # Never read, or damaged. Either way, nothing is closed until reads agree.
        stored = _Memory(row="")
    # Released validators are dropped: "unchanged" would keep a list that has no evidence.
    history = stored.history or CompanyHistory(
        trusted=_released_kind(stored.trusted),
        doubted=_released_kind(stored.doubted),
        page_size=stored.page_size,
        older_reader=open_postings > 0,
    )
    history = replace(history, source=source, open=open_postings, streak=streak)
    if stored.row != _fingerprint(company):
        return replace(history, source=None, validators=None, board_url=None, recipe=None)
    return history


def encode_evidence(evidence: Evidence | None) -> str | None:
    return json.dumps(msgspec.to_builtins(_cleaned(evidence))) if evidence else None


def decode_evidence(text: str | None) -> Evidence | None:
    return msgspec.json.decode(text, type=Evidence) if text else None


def public_text(text: str) -> str:
    """Text that is fit to store. A page's relative links inherit the login in its catalog URL."""
    return without_logins(storable(text))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _cleaned(evidence: Evidence) -> Evidence:
    return replace(
        evidence,
        empty_words=public_text(evidence.empty_words)[:LONGEST_TEXT],
        doubt=evidence.doubt and public_text(evidence.doubt)[:LONGEST_TEXT],
    )


def _released_kind(text: str | None) -> ReadKind | None:
    """Read the released form: a digest, alone or followed by "empty" or "blank-page-N"."""
    if not text:
        return None
    reader, _, ending = text.partition(" ")
    page = ending.removeprefix("blank-page-")
    return ReadKind(reader, ending == "empty", int(page) if page.isdecimal() else None)


def _fingerprint(company: Company) -> str:
    """A hash that changes when the catalog row is edited, or stepclock has a new version."""
    row = (company.url, company.selector, company.browser, USER_AGENT)
    return sha256(repr(row) + company.board_url)[:16]
