"""Keeping the table `companies` in line with a catalog. Each function is one small transaction."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.catalog.packing import pack
from scrapers.history import CompanyHistory
from scrapers.identity.company_row import NOT_STORED, CompanyRow
from scrapers.postings.memory import decode_history
from scrapers.postings.tables import StoredRow, companies

ROWS_PER_STEP = 5000

UPDATE_COMPANY = companies.update().where(companies.c.id == sa.bindparam("row"))
_WRITTEN = [name for name in CompanyRow.__struct_fields__ if name not in ("id", "source")]


class StoredCompany(NamedTuple):
    company: Company
    id: int
    history: CompanyHistory


def add_companies(connection: sa.Connection, job: str, listed: Sequence[Company]) -> None:
    write_companies(connection, job, [CompanyRow.of(company) for company in listed])


def write_companies(connection: sa.Connection, job: str, rows: Sequence[CompanyRow]) -> None:
    """Update the stored rows in the given order, and then add the others."""
    added, changed = [], []
    for row in rows:
        values = {name: getattr(row, name) for name in _WRITTEN}
        if row.id == NOT_STORED:
            added.append(values | {"job": job, "open_postings": 0, "failure_streak": 0})
        else:
            changed.append(values | {"row": row.id})
    if changed:
        connection.execute(UPDATE_COMPANY, changed)
    if added:
        connection.execute(companies.insert(), added)


def pack_stored(connection: sa.Connection, job: str, after: int) -> tuple[bytes | None, int | None]:
    """The next companies as packed `CompanyRow`s, and the next step's `after` or None."""
    rows, following = page_of_companies(connection, job, after, *CompanyRow.__struct_fields__[1:])
    return pack([CompanyRow(*row) for row in rows]) if rows else None, following


def page_of_companies(
    connection: sa.Connection, job: str, after: int, *columns: str
) -> tuple[Sequence[StoredRow], int | None]:
    """The job's next companies with ids above `after`, and the next page's `after` or None."""
    query = sa.select(*companies.c[("id", *columns)])
    query = query.where(companies.c.job == job, companies.c.id > after)
    rows = connection.execute(query.order_by(companies.c.id).limit(ROWS_PER_STEP)).all()
    return rows, rows[-1].id if len(rows) == ROWS_PER_STEP else None


def load_companies(
    connection: sa.Connection, job: str, listed: Sequence[Company]
) -> list[StoredCompany]:
    """The id and history of each company, which is stored under its name by now."""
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
) -> dict[str, StoredRow]:
    query = sa.select(*companies.c[("id", "name", *columns)]).where(
        companies.c.job == job, companies.c.name.in_([company.name for company in listed])
    )
    return {row.name: row for row in connection.execute(query)}
