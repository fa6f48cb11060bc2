"""The table `posting_details`: what each detail gave, or why it failed and when to try again.

A posting's row shows its entry and its detail merged. Both are kept here too, so that the next
read of the list can be compared with the last, and merged in turn.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec
import sqlalchemy as sa

from scrapers.details import changed_fields, merged, without_outdated
from scrapers.posting import Posting
from scrapers.postings.columns import stored_posting
from scrapers.postings.tables import StoredRow, details, postings

ROWS_PER_STEP = 500

UPDATE_DETAIL = details.update().where(details.c.posting_id == sa.bindparam("row"))
_OF_COMPANY = postings.c.company_id == sa.bindparam("company")
_KEPT = ("entry", "detail", "due_at", "failures", "error")
_SELECT_KEPT = sa.select(*details.c[("posting_id", *_KEPT)]).join(postings).where(_OF_COMPANY)
_SELECT_UNFETCHED = (
    sa.select(postings, *details.c["entry", "failures", "due_at", "error"])
    .outerjoin(details)
    .where(_OF_COMPANY, postings.c.id > sa.bindparam("after"), postings.c.closed_at.is_(None))
    .where(
        details.c.due_at.is_not(None)
        | (details.c.entry.is_(None) & postings.c.description.is_(None))
    )
    .order_by(postings.c.id)
    .limit(ROWS_PER_STEP)
)
_SELECT_FETCHED = (
    sa.select(postings.c.id)
    .join(details)
    .where(_OF_COMPANY, postings.c.closed_at.is_(None))
    .where(details.c.detail.is_not(None), details.c.due_at.is_(None))
    .order_by(postings.c.id.desc())
)


@dataclass(frozen=True, slots=True)
class Unfetched:
    """An open posting whose list gives no description, and whose detail is missing or outdated."""

    id: int
    entry: Posting
    failures: int  # in a row
    due_at: float
    error: str | None  # of the last try


def unfetched(connection: sa.Connection, company_id: int, after: int) -> list[Unfetched]:
    """Up to ROWS_PER_STEP of the company's, from the first whose id is above `after`."""
    rows = connection.execute(_SELECT_UNFETCHED, {"company": company_id, "after": after})
    return [
        Unfetched(row.id, _entry(row), row.failures or 0, row.due_at or 0.0, row.error)
        for row in rows
    ]


def newest_fetched(connection: sa.Connection, company_id: int, limit: int) -> set[int]:
    """The ids of the company's newest open postings whose detail is up to date."""
    return set(connection.scalars(_SELECT_FETCHED.limit(limit), {"company": company_id}))


def with_details(
    connection: sa.Connection,
    company_id: int,
    found: Mapping[str, Posting],
    stored: Mapping[str, StoredRow],
    now: float,
) -> dict[str, Posting]:
    """The list's entries, each merged with its detail. A changed entry makes its detail due.

    `stored` has the row of each entry that is known already, under the entry's key.
    """
    if not stored:
        return dict(found)
    whole, updates = dict(found), []
    keys = {row.id: key for key, row in stored.items()}
    for kept in connection.execute(_SELECT_KEPT, {"company": company_id}).all():
        if (key := keys.get(kept.posting_id)) is None:
            continue
        entry, detail = found[key], kept.detail and decode(kept.detail)
        changed = changed_fields(decode(kept.entry), entry)
        if detail:
            detail = without_outdated(detail, changed)
            whole[key] = merged(entry, replace(detail, description=stored[key].description))
        state = (kept.due_at, kept.failures, kept.error)
        if entry.description:
            state = (None, 0, None)
        elif changed or not (detail or kept.due_at):
            state = (now, 0, None)
        values = (kept.posting_id, encode(entry), detail and encode(detail), *state)
        if values != tuple(kept):
            updates.append(dict(zip(("row", *_KEPT), values, strict=True)))
    if updates:
        connection.execute(UPDATE_DETAIL, updates)
    return whole


def encode(posting: Posting) -> str:
    """A posting as JSON, without the key, link and description, which its own row has."""
    return json.dumps(msgspec.to_builtins(replace(posting, key="", url="", description=None)))


def decode(text: str) -> Posting:
    return msgspec.convert(json.loads(text), Posting)


def _entry(row: StoredRow) -> Posting:
    """The posting as its list gave it. Until the first try, that is the posting's own row."""
    return (
        replace(decode(row.entry), key=row.key, url=row.url) if row.entry else stored_posting(row)
    )
