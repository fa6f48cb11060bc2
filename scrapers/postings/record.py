"""A posting as the commands, the feed and other jobs get it."""

from dataclasses import asdict
from typing import Any, NamedTuple

from scrapers.postings.columns import stored_posting
from scrapers.postings.tables import StoredRow
from supervisor import iso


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
    wanted: bool  # by the job's `[keep]` rules, as they are now


def posting_record(row: StoredRow, company: str, country: str, wanted: bool) -> PostingRecord:
    """The record of a whole row of `postings`, whose company has this name and country."""
    posting = stored_posting(row)
    return PostingRecord(
        company=company,
        title=row.title,
        url=row.url,
        location=row.location,
        remote=row.remote,
        department=row.department,
        date=row.date,
        country=country,
        first_seen=iso(row.first_seen),
        last_seen=iso(row.last_seen),
        closed_at=optional_iso(row.closed_at),
        reopened_at=optional_iso(row.reopened_at),
        id=row.id,
        description=row.description,
        locations=list(posting.locations),
        countries=list(posting.countries),
        employment_type=posting.employment_type,
        salary=asdict(posting.salary) if posting.salary else None,
        wanted=wanted,
    )


def optional_iso(epoch: float | None) -> str | None:
    return None if epoch is None else iso(epoch)
