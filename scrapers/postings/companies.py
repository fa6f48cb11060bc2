"""Keeping the table `companies` in line with a catalog. Each function is one small transaction."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.history import CompanyHistory
from scrapers.postings.memory import decode_history, public_text
from scrapers.postings.tables import companies

ROWS_PER_STEP = 5000

UPDATE_COMPANY = companies.update().where(companies.c.id == sa.bindparam("row"))


class StoredCompany(NamedTuple):
    company: Company
    id: int
    history: CompanyHistory


def sync_companies(connection: sa.Connection, job: str, listed: Sequence[Company]) -> list[int]:
    """Add or update the rows for one piece of the job's catalog, and return their ids."""
    stored = _rows_by_name(connection, job, listed, "url", "country", "listed")
    added, changed = [], []
    for company in listed:
        url = public_text(company.url)
        values = {"url": url, "country": company.country, "listed": True}
        if (row := stored.get(company.name)) is None:
            counts = {"open_postings": 0, "failure_streak": 0}
            added.append(values | counts | {"job": job, "name": company.name})
        elif (row.url, row.country, row.listed) != (url, company.country, True):
            changed.append(values | {"row": row.id})
    if changed:
        connection.execute(UPDATE_COMPANY, changed)
    if added:
        connection.execute(companies.insert(), added)
        stored = _rows_by_name(connection, job, listed)
    return [row.id for row in stored.values()]


def unlist_companies(
    connection: sa.Connection, job: str, keep: Container[int], after: int
) -> int | None:
    """Mark the next companies as gone from the catalog, unless their ids are in `keep`.

    Returns the `after` for the next step, or None at the end.
    """
    rows = connection.execute(next_companies(job, after, "listed")).all()
    gone = [{"row": row.id, "listed": False} for row in rows if row.listed and row.id not in keep]
    if gone:
        connection.execute(UPDATE_COMPANY, gone)
    return rows[-1].id if len(rows) == ROWS_PER_STEP else None


def next_companies(job: str, after: int, *columns: str) -> sa.Select[*tuple[Any, ...]]:
    """A query for one step's worth of the job's companies whose ids are above `after`."""
    query = sa.select(*companies.c[("id", *columns)])
    query = query.where(companies.c.job == job, companies.c.id > after)
    return query.order_by(companies.c.id).limit(ROWS_PER_STEP)


def load_companies(
    connection: sa.Connection, job: str, listed: Sequence[Company]
) -> list[StoredCompany]:
    """The id and history of each company, which `sync_companies` has stored."""
    columns = ("memory", "source", "open_postings", "failure_streak")
    rows = _rows_by_name(connection, job, listed, *columns)
    found = []
    for company in listed:
        row = rows[company.name]
        history = decode_history(
            row.memory, company, row.source, row.open_postings, row.failure_streak
        )
        found.append(StoredCompany(company, row.id, history))
    return found


def _rows_by_name(
    connection: sa.Connection, job: str, listed: Sequence[Company], *columns: str
) -> dict[str, sa.Row[*tuple[Any, ...]]]:
    query = sa.select(*companies.c[("id", "name", *columns)]).where(
        companies.c.job == job, companies.c.name.in_([company.name for company in listed])
    )
    return {row.name: row for row in connection.execute(query)}
