"""Helpers for turning the rows of a board's answer into postings, and into a `Page`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from scrapers.boards.base import Page, Request
from scrapers.employment import employment_type
from scrapers.posting import Posting, Salary, clean_text, each, html_to_text, iso_date

Row = dict[str, Any]  # one JSON object of a vendor's answer

_REMOTE = re.compile(r"\b(?:remote|home ?office|télétravail|remoto)\b", re.IGNORECASE)
_REMOTE_WORKPLACES = {"remote", "fullyremote", "remotelocal", "remoteglobal"}
_OFFICE_WORKPLACES = {"hybrid", "onsite", "inoffice"}
_CONTACT_HEADING = re.compile(
    r"(?:\w+ )?(?:(?:contact|kontakt)(?:o| ?person|daten| details| us)?|ansprech\S+|recruiter)\W*",
    re.IGNORECASE,
)


def dig(value: Any, *path: str) -> Any:
    """A nested value, or None where any level is missing or is not an object."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def read_rows(
    rows: Any, read: Callable[[Row], Posting | None], keep: Callable[[Row], bool] = lambda _: True
) -> list[Posting | None]:
    """Read each row that `keep` accepts. Anything but a list raises, as it is no empty board."""
    if not isinstance(rows, list):
        raise ValueError("it has no list of postings")
    kept = (row for row in rows if not isinstance(row, dict) or keep(row))
    return [read(row) if isinstance(row, dict) else None for row in kept]


def count(value: Any) -> int | None:
    """A whole number that is given as a number or as text, or None."""
    text = clean_text(value)
    return int(text) if text.isdecimal() else None


def joined(parts: Iterable[object], separator: str = "; ") -> str:
    """The distinct values that are not empty, as one line."""
    return separator.join(dict.fromkeys(filter(None, map(clean_text, parts))))


def place(value: Any, *names: str) -> str:
    """The named fields of an address, as in "Oslo, Norway"."""
    return joined(fields(value, *names), ", ")


def places(addresses: object, *names: str) -> str:
    """Several addresses, as in "Oslo, Norway; Bergen, Norway"."""
    return joined(place(address, *names) for address in each(addresses))


def names(objects: object, *path: str) -> str:
    """One nested field of several objects, as in "Sales; Support"."""
    return joined(values(objects, *path))


def fields(value: object, *names: str) -> list[object]:
    """Several fields of one object."""
    return [dig(value, name) for name in names]


def values(objects: object, *path: str) -> list[object]:
    """One nested field of each of several objects."""
    return [dig(one, *path) for one in each(objects)]


def is_remote(workplace: object) -> bool | None:
    """Whether a board's word for a kind of workplace means remote. Hybrid does not."""
    word = re.sub(r"[^a-z]", "", clean_text(workplace).lower())
    return word in _REMOTE_WORKPLACES if word in _REMOTE_WORKPLACES | _OFFICE_WORKPLACES else None


def sections(headed: Iterable[tuple[object, object]]) -> list[object]:
    """The headings and texts of a description, without the section that names a contact person."""
    kept = (pair for pair in headed if not _CONTACT_HEADING.fullmatch(clean_text(pair[0])[:100]))
    return [part for pair in kept for part in pair]


def posting(
    identity: object,
    title: object,
    url: object,
    *,
    location: object = None,
    remote: object = None,
    department: object = None,
    date: object = None,
    description: Iterable[object] = (),
    countries: Iterable[object] = (),
    employment: Iterable[object] = (),
    salary: Salary | None = None,
) -> Posting | None:
    """A posting from raw fields, or None if it lacks an id, a title or an address.

    `countries` has one for each place that the board gives one for, in any spelling.
    """
    key, name, where = clean_text(identity), clean_text(title), clean_text(location)
    if not (key and name and isinstance(url, str) and url.startswith(("http://", "https://"))):
        return None
    if not isinstance(remote, bool):
        remote = True if _REMOTE.search(where) else None
    return Posting(
        key=key,
        title=name,
        url=url.strip(),
        location=where or None,
        remote=remote,
        department=clean_text(department) or None,
        date=iso_date(date),
        description="\n".join(filter(None, map(html_to_text, description))) or None,
        countries=tuple(filter(None, map(clean_text, countries))),
        employment_type=employment_type(*employment),
        salary=salary,
    )


def merge_places(postings: list[Posting | None]) -> list[Posting | None]:
    """Merge the rows of a board that repeats a job for each place. One remote row makes it so."""
    by_key: dict[str, list[Posting]] = defaultdict(list)
    for row in filter(None, postings):
        by_key[row.key].append(row)
    merged = [
        replace(
            rows[0],
            location=joined(one for row in rows for one in (row.location or "").split("; "))
            or None,
            remote=any(row.remote for row in rows) or rows[0].remote,
            countries=tuple(country for row in rows for country in row.countries),
        )
        for rows in by_key.values()
    ]
    return [*merged, *(row for row in postings if row is None)]


def offset_page(
    postings: list[Posting | None],
    total: int | None,
    offset: int,
    request_from: Callable[[int], Request],
    *,
    size: int | None = None,
    cap: int | None = None,
) -> Page:
    """One page of a list that is paged by offset, with the request for the next if there is one.

    The list ends at its total. Without a total, it ends on an empty page, or on one with fewer than
    `size` rows if the board's page size is fixed. The board serves no offset from `cap` on.
    """
    end = offset + len(postings)
    is_last = end >= total if total else len(postings) < (size or 1)
    if is_last or not postings:
        return Page(postings, total)
    if cap is not None and end >= cap:
        return Page(postings, total, incomplete=f"the board shows no more than {end:,} postings")
    return Page(postings, total, request_from(end))


def numbered_page(
    postings: list[Posting | None], total: int | None, number: int, following: Request
) -> Page:
    """Page `number`, from 1, of a list that ends at its total, or else on an empty page."""
    # No earlier page had fewer rows than this one, whatever page size the server chose.
    is_last = not postings or (total and number * len(postings) >= total)
    return Page(postings, total, None if is_last else following)
