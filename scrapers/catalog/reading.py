"""Reading a catalog: check its rows, keep one country's, merge duplicates, make names unique."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scrapers.catalog.company import MAX_NAME, Company, company_from_row
from scrapers.catalog.entries import MAX_BYTES, read_entries
from scrapers.posting import url_key
from supervisor import InputError, printable

MAX_ROWS = 1_000_000
_SHOWN_COUNTRIES = 12


@dataclass(frozen=True, slots=True)
class Catalog:
    companies: list[Company]
    problems: list[str]  # a guessed encoding, and rows that were skipped, merged or renamed


class _Listed(NamedTuple):
    place: str  # in the file
    company: Company


def read_catalog(
    path: str | Path, country: str | None = None, encoding: str | None = None
) -> Catalog:
    """The catalog's companies, or those of one country, under names that are unique.

    Raises InputError if the file can't be read, is too large, or leaves no company to scrape.
    """
    path = Path(path)
    _check_row_count(path, encoding)
    problems: list[str] = []
    rows: list[_Listed] = []
    for place, values, problem in read_entries(path, encoding, problems.append):
        try:
            if problem:
                raise ValueError(problem)
            rows.append(_Listed(place, company_from_row(values)))
        except ValueError as error:
            problems.append(f"{place}: skipped: {error}")
    if not rows:
        raise _refusal(path, "; ".join(["it lists no usable company", *problems[:3]]))
    if country and country.strip():
        rows = _in_country(rows, country, path)
    companies = _name_uniquely(_merge_duplicates(rows, problems), problems)
    return Catalog(companies, [printable(problem) for problem in problems])


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(printable(f"{path}: {reason}"))


def _check_row_count(path: Path, encoding: str | None) -> None:
    """Refuse too many rows before any is checked, which takes several times as long as counting."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return  # Reading it gives the reason.
    with suppress(OSError):
        content = path.read_bytes()
        # Each row takes a line of CSV, or a key of JSON.
        if max(map(content.count, (b"\n", b"\r", b'":'))) < MAX_ROWS:
            return
    if next(islice(read_entries(path, encoding, warn=lambda _: None), MAX_ROWS, None), None):
        raise _refusal(path, f"it has over {MAX_ROWS:,} rows; split it between several jobs")


def _in_country(rows: list[_Listed], country: str, path: Path) -> list[_Listed]:
    from scrapers.catalog.countries import country_key  # pycountry is slow to import.

    wanted = country_key(country)
    counts = Counter(company.country for _, company in rows if company.country)
    # A cell may list several countries, but "Korea, Republic of" is one.
    matching = {
        cell
        for cell in counts
        if wanted == country_key(cell) or wanted in map(country_key, re.split(r"[,;/|()]", cell))
    }
    if not matching:
        seen = ", ".join(cell[:40] for cell, _ in counts.most_common(_SHOWN_COUNTRIES))
        has = f"it has {seen}" if seen else "no row has a country"
        raise _refusal(path, f"no company is in the country '{country}'; {has}")
    return [row for row in rows if row.company.country in matching]


def _merge_duplicates(rows: list[_Listed], problems: list[str]) -> list[_Listed]:
    """Merge the rows for one page into the first, with the settings that any of them has.

    Rows with different selectors stay apart, since they pick out different lists.
    """
    merged: list[_Listed] = []
    first_of_page: dict[str, int] = {}
    by_selector: dict[tuple[str, str], int] = {}
    for row in rows:
        page, selector = url_key(row.company.url), row.company.selector
        index = first_of_page.setdefault(page, len(merged))
        if selector:
            has_selector = index < len(merged) and merged[index].company.selector
            index = by_selector.setdefault((page, selector), len(merged) if has_selector else index)
        if index == len(merged):
            merged.append(row)
            continue
        (place, company), (first, kept) = row, merged[index]
        problems.append(f"{place}: merged: {company.name} has the URL of {kept.name} ({first})")
        both = replace(
            kept,
            country=kept.country or company.country,
            selector=kept.selector or company.selector,
            browser=kept.browser or company.browser,
            robots=kept.robots and company.robots,
        )
        merged[index] = _Listed(first, both)
    return merged


def _name_uniquely(rows: list[_Listed], problems: list[str]) -> list[Company]:
    """The first row with a name keeps it, and each later one has its URL added to the name."""
    taken = {company.name.casefold() for _, company in rows}
    seen: set[str] = set()
    numbers: dict[str, int] = {}
    companies = []
    for place, company in rows:
        if company.name.casefold() in seen:
            name = stem = f"{company.name} ({url_key(company.url)[:MAX_NAME]})"
            while name.casefold() in taken:
                numbers[stem] = numbers.get(stem, 1) + 1
                name = f"{stem} {numbers[stem]}"
            taken.add(name.casefold())
            problems.append(f"{place}: renamed: {company.name} has another URL too; this is {name}")
            company = replace(company, name=name)
        seen.add(company.name.casefold())
        companies.append(company)
    return companies
