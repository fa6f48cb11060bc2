"""Reading the stored companies and postings back."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from scrapers.postings.tables import companies, postings
from supervisor import InputError, iso

POSTING_COLUMNS = (
    *("company", "title", "url", "location", "remote", "department", "date", "country"),
    *("first_seen", "last_seen", "closed_at", "reopened_at", "id", "description"),
)
COMPANY_COLUMNS = (
    *("job", "name", "url", "country", "source", "open_postings", "failure_streak"),
    *("last_outcome", "last_detail", "last_attempt", "last_success"),
)
_INSTANTS = {"first_seen", "last_seen", "closed_at", "reopened_at", "last_attempt", "last_success"}
_SEARCHED = ("title", "location", "department", "description")
ROWS_AT_ONCE = 500


def find_postings(
    connection: sa.Connection,
    jobs: Sequence[str],
    *,
    company: Sequence[str] = (),
    text: str | None = None,
    since: float | None = None,
    closed: bool = False,
) -> Iterator[dict[str, Any]]:
    """Postings by company and age. Case is folded here, as SQLite folds only ASCII."""
    query = (
        sa.select(companies.c.name.label("company"), companies.c.country, postings)
        .join_from(companies, postings)
        .where(companies.c.job.in_(jobs))
        .order_by(companies.c.job, companies.c.name, postings.c.id)
    )
    if not closed:
        query = query.where(postings.c.closed_at.is_(None), companies.c.listed)
    if company:
        query = query.where(companies.c.id.in_(_named(connection, jobs, company)))
    if since is not None:
        query = query.where(postings.c.first_seen >= since)
    words = (text or "").casefold().split()
    rows = connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).mappings()
    return (_record(row, POSTING_COLUMNS) for row in rows if not words or _mentions(row, words))


def find_companies(connection: sa.Connection, jobs: Sequence[str]) -> list[dict[str, Any]]:
    query = sa.select(companies).where(companies.c.job.in_(jobs), companies.c.listed)
    rows = connection.execute(query.order_by(companies.c.job, companies.c.id)).mappings()
    return [_record(row, COMPANY_COLUMNS) for row in rows]


def _named(connection: sa.Connection, jobs: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """For each name, the company that has it, or else those whose names contain it."""
    query = sa.select(companies.c.id, companies.c.name).where(companies.c.job.in_(jobs))
    names = {number: name.casefold() for number, name in connection.execute(query)}
    numbers = []
    for given in wanted:
        folded = given.strip().casefold()
        exact = [number for number, name in names.items() if name == folded]
        matches = exact or [number for number, name in names.items() if folded in name]
        if not matches:
            raise InputError(f'no company is named "{given}"; `stepclock companies` lists them')
        numbers += matches
    return numbers


def _mentions(row: sa.RowMapping, words: list[str]) -> bool:
    text = "\n".join(row[name] or "" for name in _SEARCHED).casefold()
    return all(word in text for word in words)


def _record(row: sa.RowMapping, columns: Sequence[str]) -> dict[str, Any]:
    return {
        name: row[name] and iso(row[name]) if name in _INSTANTS else row[name] for name in columns
    }
