"""Reading the stored companies and postings back, in flat memory.

Rows come in keyset pages, each in a transaction of its own. A reader that is paused, as by a full
pipe, therefore holds no snapshot that would keep SQLite's WAL growing or PostgreSQL from vacuuming.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from scrapers.evidence import Evidence
from scrapers.keep import Keep
from scrapers.postings.memory import decode_evidence
from scrapers.postings.record import PostingRecord, optional_iso, posting_record
from scrapers.postings.tables import StoredRow, companies, postings
from supervisor import InputError

ROWS_PER_PAGE = 500
WINDOWS_PER_PAGE = 20  # of ROWS_PER_PAGE ids each, where other rows lie between those asked for
WHOLE_COMPANIES = sa.select(*(column for column in companies.c if column.name != "memory"))

_Query = sa.Select[*tuple[Any, ...]]


class CompanyRecord(NamedTuple):
    """A company as `companies` shows it."""

    job: str
    name: str
    url: str
    country: str
    source: str | None
    open_postings: int
    failure_streak: int
    last_outcome: str | None
    last_detail: str | None
    last_attempt: str | None
    last_success: str | None
    evidence: Evidence | None  # of the last read, unless it failed


@dataclass(frozen=True)
class PostingFilter:
    """Which postings to list. Case is folded in Python, as SQLite folds only ASCII."""

    companies: Sequence[str] = ()  # whole names, or else parts of names
    text: str = ""  # words that must all occur
    since: float | None = None  # first seen
    closed: bool = False  # also closed postings, and those of companies that left the catalog
    unwanted: bool = False  # also those that the job's `[keep]` rules refuse


def find_postings(
    connection: sa.Connection, jobs: Mapping[str, Keep], chosen: PostingFilter
) -> Iterator[tuple[str, PostingRecord]]:
    """Postings with their job, by job, company and age. An unknown company raises at once."""
    is_named = _name_filter(connection, list(jobs), chosen.companies)
    owners = sa.select(*companies.c["id", "job", "name", "country"])
    owners = owners.where(sa.exists().where(postings.c.company_id == companies.c.id))
    if not chosen.closed:
        owners = owners.where(companies.c.listed)
    of_company = sa.select(postings).where(postings.c.company_id == sa.bindparam("company"))
    pager = Pager(connection, of_company.where(*_conditions(chosen)), postings.c.id)
    return (
        (company.job, record)
        for company in _of_jobs(connection, list(jobs), owners, companies.c.name)
        if is_named(company.name)
        for row in pager.rows(company=company.id)
        if (record := if_chosen(row, company.name, company.country, jobs[company.job], chosen))
    )


def page_of_postings(
    connection: sa.Connection,
    job: str,
    keep: Keep,
    chosen: PostingFilter,
    after: int = 0,
    limit: int = ROWS_PER_PAGE,
) -> tuple[list[PostingRecord], int | None]:
    """Up to `limit` postings with ids above `after`, and the next `after`, or None at the end.

    A call looks at a bounded number of rows, so a page may be short or empty before the end.
    `chosen.companies` are parts of names.
    """
    parts = [name.strip().casefold() for name in chosen.companies] or [""]
    conditions = [companies.c.job == job, *_conditions(chosen)]
    if not chosen.closed:
        conditions.append(companies.c.listed)
    records: list[PostingRecord] = []
    for _ in range(WINDOWS_PER_PAGE):
        # With a join, or without the window, a database would go through all the job's companies.
        ids = sa.select(postings.c.id).where(postings.c.id > after).order_by(postings.c.id)
        window = connection.scalars(ids.limit(ROWS_PER_PAGE)).all()
        query = sa.select(postings, _of_its_company("name"), _of_its_company("country"))
        fits = sa.select(sa.and_(*conditions)).where(companies.c.id == postings.c.company_id)
        query = query.where(postings.c.id.in_(window), fits.correlate(postings).scalar_subquery())
        rows = connection.execute(query.order_by(postings.c.id)).all()
        for row in rows:
            is_named = any(part in row.name.casefold() for part in parts)
            if is_named and (record := if_chosen(row, row.name, row.country, keep, chosen)):
                if len(records) == limit:
                    return records, records[-1].id
                records.append(record)
        if len(window) < ROWS_PER_PAGE:
            return records, None
        after = window[-1]
        if len(records) == limit:
            break
    return records, after


def _of_its_company(column: str) -> sa.Label[Any]:
    query = sa.select(companies.c[column]).where(companies.c.id == postings.c.company_id)
    return query.scalar_subquery().label(column)


def _conditions(chosen: PostingFilter) -> list[sa.ColumnElement[bool]]:
    conditions: list[sa.ColumnElement[bool]] = []
    if not chosen.closed:
        conditions.append(postings.c.closed_at.is_(None))
    if chosen.since is not None:
        conditions.append(postings.c.first_seen >= chosen.since)
    return conditions


def if_chosen(
    row: StoredRow, company: str, country: str, keep: Keep, chosen: PostingFilter
) -> PostingRecord | None:
    wanted, words = keep.wants(row), chosen.text.casefold().split()
    if (wanted or chosen.unwanted) and (not words or _mentions(row, words)):
        return posting_record(row, company, country, wanted)
    return None


def find_companies(
    connection: sa.Connection, jobs: Sequence[str], failing: bool = False
) -> Iterator[CompanyRecord]:
    """The companies that are in the jobs' catalogs, in the order that they were added."""
    query = WHOLE_COMPANIES.where(companies.c.listed)
    if failing:
        query = query.where(companies.c.failure_streak > 0)
    return map(company_record, _of_jobs(connection, jobs, query, companies.c.id))


class Pager:
    """Runs a query page by page, in the order of a column that is unique among its rows."""

    def __init__(self, connection: sa.Connection, query: _Query, key: sa.ColumnClause[Any]) -> None:
        self._connection = connection
        self._key = key.name
        self._first = query.order_by(key).limit(ROWS_PER_PAGE)
        self._later = self._first.where(key > sa.bindparam("after"))

    def rows(self, **parameters: object) -> Iterator[StoredRow]:
        return self._rows(self._first, parameters)

    def rows_after(self, key: object, **parameters: object) -> Iterator[StoredRow]:
        return self._rows(self._later, parameters | {"after": key})

    def _rows(self, query: _Query, parameters: dict[str, object]) -> Iterator[StoredRow]:
        while True:
            page = self._connection.execute(query, parameters).all()
            self._connection.commit()
            yield from page
            if len(page) < ROWS_PER_PAGE:
                return
            query, parameters["after"] = self._later, getattr(page[-1], self._key)


def _of_jobs(
    connection: sa.Connection, jobs: Sequence[str], query: _Query, key: sa.ColumnClause[Any]
) -> Iterator[StoredRow]:
    pager = Pager(connection, query.where(companies.c.job == sa.bindparam("job")), key)
    return chain.from_iterable(pager.rows(job=job) for job in sorted(jobs))


def _name_filter(
    connection: sa.Connection, jobs: Sequence[str], given: Sequence[str]
) -> Callable[[str], bool]:
    """Each given name selects the company that has it, or else those whose names contain it."""
    if not given:
        return lambda name: True
    wanted = {name.strip().casefold(): name for name in given}
    whole: set[str] = set()
    parts: set[str] = set()
    for row in _of_jobs(connection, jobs, sa.select(companies.c.name), companies.c.name):
        name = row.name.casefold()
        whole.update(text for text in wanted if text == name)
        parts.update(text for text in wanted if text in name)
    if unknown := [name for folded, name in wanted.items() if folded not in parts]:
        raise InputError(f'no company is named "{unknown[0]}"; `stepclock companies` lists them')
    parts -= whole
    return lambda name: name.casefold() in whole or any(p in name.casefold() for p in parts)


def _mentions(row: StoredRow, words: list[str]) -> bool:
    searched = (row.title, row.location, row.department, row.description)
    text = "\n".join(filter(None, searched)).casefold()
    return all(word in text for word in words)


def company_record(row: StoredRow) -> CompanyRecord:
    return CompanyRecord(
        job=row.job,
        name=row.name,
        url=row.url,
        country=row.country,
        source=row.source,
        open_postings=row.open_postings,
        failure_streak=row.failure_streak,
        last_outcome=row.last_outcome,
        last_detail=row.last_detail,
        last_attempt=optional_iso(row.last_attempt),
        last_success=optional_iso(row.last_success),
        evidence=decode_evidence(row.evidence),
    )
