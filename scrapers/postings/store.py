"""Saving one company's read. A job has one live run, so nobody else writes these rows."""

from dataclasses import replace

import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.identity.fingerprint import Fingerprint
from scrapers.posting import Posting
from scrapers.postings.closing import Judgement
from scrapers.postings.columns import content_columns
from scrapers.postings.companies import UPDATE_COMPANY
from scrapers.postings.matching import match_postings
from scrapers.postings.memory import (
    LONGEST_TEXT,
    digest,
    encode_evidence,
    encode_history,
    public_text,
)
from scrapers.postings.tables import postings
from scrapers.result import ScrapeResult
from supervisor import Outcome

LONGEST_KEY = 300  # PostgreSQL refuses to index much more

_OF_COMPANY = postings.c.company_id == sa.bindparam("company")
_SELECT_STORED = sa.select(
    *postings.c["id", "key", "title", "location", "url", "last_seen", "closed_at"]
).where(_OF_COMPANY)
_INSERT_POSTING = postings.insert()
_UPDATE_POSTING = postings.update().where(postings.c.id == sa.bindparam("row"))
_UPDATE_OPEN = postings.update().where(_OF_COMPANY, postings.c.closed_at.is_(None))


def save_result(
    connection: sa.Connection,
    company_id: int,
    company: Company,
    result: ScrapeResult,
    judgement: Judgement,
    now: float,
) -> None:
    """Store the postings that were found, and the company's outcome, evidence and history.

    Postings that the read lacks are closed only if `judgement.closes`.
    """
    history = judgement.history
    remembered = replace(history, older_reader=history.older_reader and not judgement.closes)
    if judgement.closes:
        remembered = replace(remembered, whole_read_at=now)
    values = {
        "row": company_id,
        "source": history.source and public_text(history.source),
        "failure_streak": history.streak,
        "last_outcome": judgement.outcome.value,
        "last_detail": public_text(judgement.detail)[:LONGEST_TEXT],
        "last_attempt": now,
        "memory": encode_history(remembered, company),
        "evidence": encode_evidence(judgement.evidence),
    }
    if judgement.outcome is Outcome.OK:
        values["last_success"] = now
    if result.unchanged:
        connection.execute(_UPDATE_OPEN, {"company": company_id, "last_seen": now})
    elif result.postings or judgement.closes:
        values["open_postings"] = _save_postings(connection, company_id, result, judgement, now)
    connection.execute(UPDATE_COMPANY, values)


def _save_postings(
    connection: sa.Connection,
    company_id: int,
    result: ScrapeResult,
    judgement: Judgement,
    now: float,
) -> int:
    """Add, refresh, reopen and close postings. Returns how many are then open."""
    found = {_stored_key(posting): posting for posting in result.postings.values()}
    unseen = {row.key: row for row in connection.execute(_SELECT_STORED, {"company": company_id})}
    stored_keys = match_postings(
        [
            Fingerprint(row.key, row.title, row.location, row.url, closed=bool(row.closed_at))
            for row in unseen.values()
        ],
        [Fingerprint(key, p.title, p.location, public_text(p.url)) for key, p in found.items()],
        from_board=result.board is not None,
        older_reader=judgement.history.older_reader,
    )
    added, kept, reopened = [], [], []
    for key, posting in found.items():
        values = {**content_columns(posting), "key": key, "last_seen": now}
        row = unseen.pop(stored_keys[key]) if key in stored_keys else None
        if row is None:
            added.append(values | {"company_id": company_id, "first_seen": now})
        elif row.closed_at is None:
            kept.append(values | {"row": row.id})
        else:
            reopened.append(values | {"row": row.id, "closed_at": None, "reopened_at": now})
    missing = [row for row in unseen.values() if not row.closed_at]
    gone = [row for row in missing if judgement.closes_posting(row.last_seen)]
    if added:
        connection.execute(_INSERT_POSTING, added)
    for rows in (kept, reopened):
        if rows:
            connection.execute(_UPDATE_POSTING, rows)
    if gone:
        connection.execute(_UPDATE_POSTING, [{"row": row.id, "closed_at": now} for row in gone])
    return len(found) + len(missing) - len(gone)


def _stored_key(posting: Posting) -> str:
    """The posting's key, or its digest if the key is too long or holds a login."""
    key = posting.key
    return key if len(key) <= LONGEST_KEY and key == public_text(key) else digest(key)
