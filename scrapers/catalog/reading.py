"""Reading a catalog: check its rows, keep one country's, merge duplicates, make names unique."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from scrapers.catalog.company import Company, company_from_row, countries_in
from scrapers.catalog.duplicates import Listed, drop_shared_ids, merge_duplicates, name_uniquely
from scrapers.catalog.entries import MAX_BYTES, ReadingNotes, read_entries
from scrapers.catalog.source import CatalogSource
from supervisor import InputError, printable
from supervisor.shared import is_workbook

MAX_ROWS = 1_000_000
_SHOWN_COUNTRIES = 12
_TOO_MANY_ROWS = "it has over {:,} rows; split it between several jobs"


@dataclass(frozen=True, slots=True)
class Catalog:
    companies: list[Company]
    problems: list[str]  # a guessed encoding, and rows that were skipped, merged or renamed
    ignored_columns: list[str]


def read_catalog(source: CatalogSource) -> Catalog:
    """The catalog's companies, or those of one country, under names that are unique.

    Raises InputError if it can't be read, is too large, or leaves no company to scrape.
    """
    _check_row_count(source)
    notes = ReadingNotes()
    problems = notes.problems
    rows: list[Listed] = []
    for count, (place, values, problem) in enumerate(read_entries(source, notes), 1):
        if count > MAX_ROWS:
            raise _refusal(source, _TOO_MANY_ROWS.format(MAX_ROWS))
        try:
            if problem:
                raise ValueError(problem)
            company, warning = company_from_row(values)
        except ValueError as error:
            problems.append(f"{place}: skipped: {error}")
            continue
        rows.append(Listed(place, company))
        if warning:
            problems.append(f"{place}: {warning}")
    if not rows:
        raise _refusal(source, "; ".join(["it lists no usable company", *problems[:3]]))
    if source.country and source.country.strip():
        rows = _in_country(rows, source.country, source)
    rows = drop_shared_ids(merge_duplicates(rows, problems), problems)
    companies = name_uniquely(rows, problems)
    return Catalog(companies, [*map(printable, problems)], notes.ignored_columns)


def _refusal(source: CatalogSource, reason: str) -> InputError:
    return InputError(printable(f"{source}: {reason}"))


def _check_row_count(source: CatalogSource) -> None:
    """Refuse too many rows before any is checked, which takes several times as long as counting."""
    path = source.origin
    if not isinstance(path, Path) or is_workbook(path) or path.stat().st_size > MAX_BYTES:
        return  # These are counted, or refused, as they are read.
    with suppress(OSError):
        content = path.read_bytes()
        # Each row takes a line of CSV, or a key of JSON.
        if max(map(content.count, (b"\n", b"\r", b'":'))) < MAX_ROWS:
            return
    if next(islice(read_entries(source, ReadingNotes()), MAX_ROWS, None), None):
        raise _refusal(source, _TOO_MANY_ROWS.format(MAX_ROWS))


def _in_country(rows: list[Listed], country: str, source: CatalogSource) -> list[Listed]:
    from scrapers.catalog.countries import country_key  # pycountry is slow to import.

    wanted = country_key(country)
    counts = Counter(company.country for _, company in rows if company.country)
    matching = {
        cell for cell in counts if wanted == country_key(cell) or wanted in countries_in(cell)
    }
    if not matching:
        seen = ", ".join(cell[:40] for cell, _ in counts.most_common(_SHOWN_COUNTRIES))
        has = f"it has {seen}" if seen else "no row has a country"
        raise _refusal(source, f"no company is in the country '{country}'; {has}")
    return [row for row in rows if row.company.country in matching]
