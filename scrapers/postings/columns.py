"""Converts between a `Posting` and the columns of `postings` that hold its content."""

from typing import Any

from scrapers.posting import Posting, Salary, split_places
from scrapers.postings.memory import public_text
from scrapers.postings.tables import StoredRow
from supervisor import storable


def content_columns(posting: Posting) -> dict[str, Any]:
    """The column values for every field of the posting but its key."""
    salary = posting.salary or Salary()
    return {
        "title": storable(posting.title),
        "url": public_text(posting.url),
        "location": _text(posting.location),
        "remote": posting.remote,
        "department": _text(posting.department),
        "date": posting.date,
        "description": _text(posting.description),
        "locations": list(map(storable, posting.locations or split_places(posting.location))),
        "countries": list(map(storable, posting.countries)),
        "employment_type": _text(posting.employment_type),
        "salary_min": salary.min,
        "salary_max": salary.max,
        "salary_currency": _text(salary.currency),
        "salary_period": _text(salary.period),
    }


def stored_posting(row: StoredRow) -> Posting:
    """The posting in a whole row of `postings`."""
    salary = Salary(row.salary_min, row.salary_max, row.salary_currency, row.salary_period)
    return Posting(
        key=row.key,
        title=row.title,
        url=row.url,
        location=row.location,
        remote=row.remote,
        department=row.department,
        date=row.date,
        description=row.description,
        locations=tuple(row.locations or split_places(row.location)),
        countries=tuple(row.countries or ()),
        employment_type=row.employment_type,
        salary=None if salary == Salary() else salary,
    )


def _text(value: str | None) -> str | None:
    return value and storable(value)
