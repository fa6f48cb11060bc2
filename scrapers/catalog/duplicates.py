"""Rows that share a page, an id or a name."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from scrapers.catalog.company import MAX_NAME, Company, countries_in
from scrapers.posting import url_key


class Listed(NamedTuple):
    place: str  # in the file
    company: Company


def merge_duplicates(rows: list[Listed], problems: list[str]) -> list[Listed]:
    """Merge the rows for one page into the first, with every country and setting that they have.

    Rows with different selectors, boards or ids stay apart, since they are different companies.
    """
    merged: list[Listed] = []
    first_of_page: dict[str, int] = {}
    by_marks: dict[tuple[str, ...], int] = {}
    for row in rows:
        page = url_key(row.company.url)
        index = first_of_page.setdefault(page, len(merged))
        if index < len(merged):
            marks = _marks(row.company)
            pairs = zip(marks, _marks(merged[index].company), strict=True)
            if any(ours and theirs and ours != theirs for ours, theirs in pairs):
                index = by_marks.setdefault((page, *marks), len(merged))
        if index == len(merged):
            merged.append(row)
            continue
        (place, company), (first, kept) = row, merged[index]
        problems.append(f"{place}: merged: {company.name} has the URL of {kept.name} ({first})")
        both = replace(
            kept,
            country=_both_countries(kept.country, company.country),
            selector=kept.selector or company.selector,
            browser=kept.browser or company.browser,
            robots=kept.robots and company.robots,
            id=kept.id or company.id,
            board_url=kept.board_url or company.board_url,
        )
        merged[index] = Listed(first, both)
    return merged


def _marks(company: Company) -> tuple[str, str, str]:
    return company.selector or "", company.id, company.board_url and url_key(company.board_url)


def _both_countries(kept: str, other: str) -> str:
    if not (kept and other) or kept == other:
        return kept or other
    is_known = countries_in(other) <= countries_in(kept)
    return kept if is_known or len(kept) > 10 * MAX_NAME else f"{kept}; {other}"


def drop_shared_ids(rows: list[Listed], problems: list[str]) -> list[Listed]:
    """Clear each id that several companies have, as after copying a row."""
    counts = Counter(company.id for _, company in rows if company.id)
    for index, (place, company) in enumerate(rows):
        if counts[company.id] > 1:
            problems.append(f"{place}: the id '{company.id}' is ignored, as another row has it too")
            rows[index] = Listed(place, replace(company, id=""))
    return rows


def name_uniquely(rows: list[Listed], problems: list[str]) -> list[Company]:
    """The first row with a name keeps it, and each later one has its URL added to the name."""
    taken = {company.name.casefold() for _, company in rows}
    seen: set[str] = set()
    numbers: dict[str, int] = {}
    companies = []
    for place, company in rows:
        if company.name.casefold() in seen:
            name = stem = company.name + url_suffix(company.url)
            while name.casefold() in taken:
                numbers[stem] = numbers.get(stem, 1) + 1
                name = f"{stem} {numbers[stem]}"
            taken.add(name.casefold())
            problems.append(f"{place}: renamed: {company.name} has another row too; this is {name}")
            company = replace(company, name=name, shared_name=company.name)
        seen.add(company.name.casefold())
        companies.append(company)
    return companies


def url_suffix(url: str) -> str:
    return f" ({url_key(url)[:MAX_NAME]})"
