"""Saving how the fetch of one detail ended. Each function is one small transaction."""

from dataclasses import replace

import sqlalchemy as sa

from scrapers.details import merged, retry_delay
from scrapers.posting import Posting
from scrapers.postings.detail_rows import UPDATE_DETAIL, Unfetched, encode
from scrapers.postings.memory import LONGEST_TEXT, public_text
from scrapers.postings.store import edit_posting
from scrapers.postings.tables import details, postings

NO_DESCRIPTION = "its record has no description"
CUT_SHORT = "the run's clock left it too little time"


def save_detail(
    connection: sa.Connection, posting: Unfetched, detail: Posting, run_id: int, now: float
) -> None:
    """Merge the detail into the posting, with its event.

    A record with no description gives its other fields, and counts as a failure.
    """
    earlier = sa.select(postings.c.description).where(postings.c.id == posting.id)
    described = replace(detail, description=detail.description or connection.scalar(earlier))
    edit_posting(connection, posting.id, merged(posting.entry, described), run_id, now)
    _save(connection, posting, detail=encode(detail), failures=0, due_at=None, error=None)
    if not detail.description:
        save_failure(connection, posting, NO_DESCRIPTION, now)


def save_failure(connection: sa.Connection, posting: Unfetched, error: str, now: float) -> None:
    """Note why, and when to try again. The posting's row stays as it is."""
    failures, error = posting.failures + 1, public_text(error)[:LONGEST_TEXT]
    _save(connection, posting, failures=failures, due_at=now + retry_delay(failures), error=error)


def save_cut_short(connection: sa.Connection, posting: Unfetched, now: float) -> None:
    """Send it to the back of its company's queue. That counts as no failure of the site's."""
    _save(connection, posting, failures=posting.failures, due_at=now, error=CUT_SHORT)


def _save(connection: sa.Connection, posting: Unfetched, **values: object) -> None:
    if not connection.execute(UPDATE_DETAIL, values | {"row": posting.id}).rowcount:
        new = {"posting_id": posting.id, "entry": encode(posting.entry)}
        connection.execute(details.insert(), values | new)
