"""Saving one company's read. A job has one live run, so nobody else writes these rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.identity.fingerprint import Fingerprint
from scrapers.posting import Posting
from scrapers.postings.closing import Judgement
from scrapers.postings.columns import content_columns
from scrapers.postings.companies import UPDATE_COMPANY
from scrapers.postings.detail_rows import with_details
from scrapers.postings.edits import is_edit, is_list_edit
from scrapers.postings.feed import Cause, ChangeLog, Event, whole_rows
from scrapers.postings.matching import match_postings
from scrapers.postings.memory import (
    LONGEST_TEXT,
    encode_evidence,
    encode_history,
    public_text,
    sha256,
)
from scrapers.postings.tables import StoredRow, companies, postings
from scrapers.result import ScrapeResult
from supervisor import Outcome

LONGEST_KEY = 300  # PostgreSQL refuses to index much more

_OF_COMPANY = postings.c.company_id == sa.bindparam("company")
_SELECT_STORED = sa.select(
    *postings.c["id", "key", "title", "location", "url", "last_seen", "closed_at"]
).where(_OF_COMPANY)
_SELECT_NEWER = (
    sa.select(postings.c.id)
    .where(_OF_COMPANY, postings.c.id > sa.bindparam("after"))
    .order_by(postings.c.id)
)
_SELECT_LAST_SUCCESS = sa.select(companies.c.last_success).where(
    companies.c.id == sa.bindparam("company")
)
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
    run_id: int | None = None,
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
        log = ChangeLog(company_id, Cause.LIST, run_id, now)
        values["open_postings"] = _save_postings(connection, result, judgement, log)
    connection.execute(UPDATE_COMPANY, values)


def edit_posting(
    connection: sa.Connection, posting_id: int, posting: Posting, run_id: int | None, now: float
) -> None:
    """Store what a posting's own page or record gave, with an `edited` event if it adds to it."""
    (row,) = whole_rows(connection, [posting_id])
    values = content_columns(posting)
    if row.closed_at is None and is_edit(row, values):
        log = ChangeLog(row.company_id, Cause.DETAILS, run_id, now)
        log.add(Event.EDITED, row, values)
        log.write(connection)
    connection.execute(_UPDATE_POSTING, values | {"row": posting_id})


def _save_postings(
    connection: sa.Connection, result: ScrapeResult, judgement: Judgement, log: ChangeLog
) -> int:
    """Add, refresh, reopen and close postings, with their events. Returns how many are open."""
    company_id, now = log.company_id, log.now
    found = {_stored_key(posting): posting for posting in result.postings.values()}
    known = connection.execute(_SELECT_STORED, {"company": company_id}).all()
    ids = _match(known, found, result, judgement)
    matched = set(ids.values())
    missing = [row for row in known if not row.closed_at and row.id not in matched]
    gone = [row.id for row in missing if judgement.closes_posting(row.last_seen)]
    rows = {row.id: row for row in whole_rows(connection, [*matched, *gone])}
    stored = {key: rows[posting_id] for key, posting_id in ids.items()}
    found = with_details(connection, company_id, found, stored, now)

    added, kept, reopened = [], [], []
    for key, posting in found.items():
        values = {**content_columns(posting), "key": key, "last_seen": now}
        if (row := stored.get(key)) is None:
            added.append(values | {"company_id": company_id, "first_seen": now})
        elif row.closed_at is None:
            kept.append(values | {"row": row.id})
            if is_list_edit(row, values, from_board=result.board is not None):
                log.add(Event.EDITED, row, values)
        else:
            reopened.append(values | {"row": row.id, "closed_at": None, "reopened_at": now})
            log.add(Event.REOPENED, row)
    if added:
        connection.execute(_INSERT_POSTING, added)
        newer = {"company": company_id, "after": max((row.id for row in known), default=0)}
        is_first = _is_first_read(connection, company_id, judgement, has_postings=bool(known))
        log.add_new(connection.scalars(_SELECT_NEWER, newer), is_first_read=is_first)
    for posting_id in gone:
        log.add(Event.CLOSED, rows[posting_id])
    for updates in (kept, reopened, [{"row": row, "closed_at": now} for row in gone]):
        if updates:
            connection.execute(_UPDATE_POSTING, updates)
    log.write(connection)
    return len(found) + len(missing) - len(gone)


def _match(
    known: Sequence[StoredRow],
    found: Mapping[str, Posting],
    result: ScrapeResult,
    judgement: Judgement,
) -> dict[str, int]:
    """Map the key of each found posting that is stored already to its id."""
    stored_keys = match_postings(
        [
            Fingerprint(row.key, row.title, row.location, row.url, closed=bool(row.closed_at))
            for row in known
        ],
        [Fingerprint(key, p.title, p.location, public_text(p.url)) for key, p in found.items()],
        from_board=result.board is not None,
        older_reader=judgement.history.older_reader,
    )
    ids = {row.key: row.id for row in known}
    return {key: ids[stored_key] for key, stored_key in stored_keys.items()}


def _is_first_read(
    connection: sa.Connection, company_id: int, judgement: Judgement, *, has_postings: bool
) -> bool:
    """Whether this is the first read that gave postings, or the first that is whole."""
    if has_postings and judgement.outcome is not Outcome.OK:
        return False
    return connection.scalar(_SELECT_LAST_SUCCESS, {"company": company_id}) is None


def _stored_key(posting: Posting) -> str:
    """The posting's key, or its digest if the key is too long or holds a login."""
    key = posting.key
    return key if len(key) <= LONGEST_KEY and key == public_text(key) else sha256(key)
