"""Reading the stored companies and postings back, in flat memory.

Rows come in keyset pages, each in a transaction of its own. A reader that is paused, as by a full
pipe, therefore holds no snapshot that would keep SQLite's WAL growing or PostgreSQL from vacuuming.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from scrapers.evidence import Evidence
from scrapers.postings.columns import stored_posting
from scrapers.postings.memory import decode_evidence
from scrapers.postings.tables import companies, postings
from supervisor import InputError, iso

ROWS_PER_PAGE = 500

_Row = sa.Row[*tuple[Any, ...]]
_Query = sa.Select[*tuple[Any, ...]]


class PostingRecord(NamedTuple):
    """A posting as the commands show it. Instants are in UTC, like 2026-03-01T08:00:00Z."""

    company: str
    title: str
    url: str
    location: str | None
    remote: bool | None
    department: str | None
    date: str | None
    country: str  # the company's
    first_seen: str
    last_seen: str
    closed_at: str | None
    reopened_at: str | None
    id: int
    description: str | None
    locations: list[str]
    countries: list[str]  # the posting's own, as ISO 3166 codes
    employment_type: str | None
    salary: dict[str, Any] | None  # the fields of `Salary`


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


def find_postings(
    connection: sa.Connection, jobs: Sequence[str], wanted: PostingFilter
) -> Iterator[PostingRecord]:
    """Postings by job, company and age. An unknown company raises InputError at once."""
    is_named = _name_filter(connection, jobs, wanted.companies)
    owners = sa.select(*companies.c["id", "name", "country"])
    owners = owners.where(sa.exists().where(postings.c.company_id == companies.c.id))
    of_company = sa.select(postings).where(postings.c.company_id == sa.bindparam("company"))
    if not wanted.closed:
        owners = owners.where(companies.c.listed)
        of_company = of_company.where(postings.c.closed_at.is_(None))
    if wanted.since is not None:
        of_company = of_company.where(postings.c.first_seen >= wanted.since)
    pager = _Pager(connection, of_company, postings.c.id)
    words = wanted.text.casefold().split()
    return (
        _posting(company, row)
        for company in _of_jobs(connection, jobs, owners, companies.c.name)
        if is_named(company.name)
        for row in pager.rows(company=company.id)
        if not words or _mentions(row, words)
    )


def find_companies(
    connection: sa.Connection, jobs: Sequence[str], failing: bool = False
) -> Iterator[CompanyRecord]:
    """The companies that are in the jobs' catalogs, in the order that they were added."""
    query = sa.select(*(column for column in companies.c if column.name != "memory"))
    query = query.where(companies.c.listed)
    if failing:
        query = query.where(companies.c.failure_streak > 0)
    return map(_company, _of_jobs(connection, jobs, query, companies.c.id))


class _Pager:
    """Runs a query page by page, in the order of a column that is unique among its rows."""

    def __init__(self, connection: sa.Connection, query: _Query, key: sa.ColumnClause[Any]) -> None:
        self._connection = connection
        self._key = key.name
        self._first = query.order_by(key).limit(ROWS_PER_PAGE)
        self._later = self._first.where(key > sa.bindparam("after"))

    def rows(self, **parameters: object) -> Iterator[_Row]:
        query = self._first
        while True:
            page = self._connection.execute(query, parameters).all()
            self._connection.commit()
            yield from page
            if len(page) < ROWS_PER_PAGE:
                return
            query, parameters["after"] = self._later, getattr(page[-1], self._key)


def _of_jobs(
    connection: sa.Connection, jobs: Sequence[str], query: _Query, key: sa.ColumnClause[Any]
) -> Iterator[_Row]:
    pager = _Pager(connection, query.where(companies.c.job == sa.bindparam("job")), key)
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


def _mentions(row: _Row, words: list[str]) -> bool:
    searched = (row.title, row.location, row.department, row.description)
    text = "\n".join(filter(None, searched)).casefold()
    return all(word in text for word in words)


def _posting(company: _Row, row: _Row) -> PostingRecord:
    posting = stored_posting(row)
    return PostingRecord(
        company=company.name,
        title=row.title,
        url=row.url,
        location=row.location,
        remote=row.remote,
        department=row.department,
        date=row.date,
        country=company.country,
        first_seen=iso(row.first_seen),
        last_seen=iso(row.last_seen),
        closed_at=_instant(row.closed_at),
        reopened_at=_instant(row.reopened_at),
        id=row.id,
        description=row.description,
        locations=list(posting.locations),
        countries=list(posting.countries),
        employment_type=posting.employment_type,
        salary=asdict(posting.salary) if posting.salary else None,
    )


def _company(row: _Row) -> CompanyRecord:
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
        last_attempt=_instant(row.last_attempt),
        last_success=_instant(row.last_success),
        evidence=decode_evidence(row.evidence),
    )


def _instant(epoch: float | None) -> str | None:
    return None if epoch is None else iso(epoch)
