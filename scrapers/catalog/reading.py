"""The user's list of companies, from CSV or JSON."""

import ipaddress
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

import supervisor
from scrapers.postings.posting import clean_text, url_key

MAX_BYTES = 32 << 20
MAX_NAME = 200
MAX_URL = 2000

_COLUMNS = {
    "name": (
        *("name", "company", "company_name", "employer", "organization", "organisation"),
        *("firma", "unternehmen", "entreprise", "empresa"),
    ),
    "url": (
        *("careers_url", "career_url", "jobs_url", "careers_page", "career_page", "jobs_page"),
        *("careers_page_url", "career_page_url", "careers_link", "careers_site", "career_site"),
        *("url", "careers", "link", "website"),
    ),
    "country": ("country", "country_code", "country_name", "land", "pays", "país"),
    "selector": ("selector", "css_selector", "css"),
    "browser": ("browser", "use_browser", "force_browser"),
    "robots": ("robots", "robots_txt"),
}
# Spreadsheets save TRUE and FALSE in the language that they run in.
_YES = {"1", "1.0", "x", "y", "yes", "on", "true", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
_NO = {"0", "0.0", "n", "no", "off", "false", "nein", "falsch", "non", "faux", "falso"}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?")
_SHOWN_COUNTRIES = 12


@dataclass(frozen=True, slots=True)
class Company:
    name: str
    url: str
    country: str = ""
    selector: str | None = None
    browser: bool = False
    robots: bool = True


@dataclass(frozen=True, slots=True)
class Catalog:
    companies: list[Company]
    problems: list[str]  # rows that were skipped, merged or renamed, each with its place


# Where it is ("line 3"), its values, and what is already known to be wrong with it.
_Entry = tuple[str, dict[str, str], str | None]


def read_catalog(path: str | Path, country: str | None = None) -> Catalog:
    """The catalog's companies, or those of one country, under names that are unique.

    Raises InputError if the file can't be read or leaves no company to scrape.
    """
    path = Path(path)
    problems: list[str] = []
    found: list[tuple[str, Company]] = []
    for place, values, problem in _json_entries(path) if _is_json(path) else _csv_entries(path):
        try:
            if problem:
                raise ValueError(problem)
            found.append((place, _company(values)))
        except ValueError as error:
            problems.append(f"{place}: skipped: {error}")
    if not found:
        raise _refusal(path, "it lists no usable company" + "".join(f"; {p}" for p in problems[:3]))
    if country and country.strip():
        found = _in_country(found, country, path)
    companies = _name_uniquely(_merge(found, problems), problems)
    return Catalog(companies, [supervisor.printable(problem) for problem in problems])


def company_at(url: str, selector: str | None = None) -> Company:
    """A company for one address, checked as a catalog's row is. Raises InputError."""
    try:
        url = _url(url.strip())
        return Company(urlsplit(url).hostname or url, url, selector=_selector(selector or ""))
    except ValueError as error:
        raise supervisor.InputError(supervisor.printable(str(error))) from None


def _refusal(path: Path, reason: str) -> Exception:
    return supervisor.InputError(supervisor.printable(f"{path}: {reason}"))


def _csv_entries(path: Path) -> Iterator[_Entry]:
    for row in supervisor.read_table(path, _COLUMNS, ("name", "url"), max_bytes=MAX_BYTES):
        yield f"line {row.line}", row.values, row.problem


def _is_json(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(1024).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    except OSError:
        return False  # read_table says what is wrong with it
    return bool(re.match(rb'\[\s*[\]{"]|\{\s*["}]', start)) or path.suffix.lower() == ".json"


def _json_entries(path: Path) -> Iterator[_Entry]:
    for number, item in enumerate(_json_items(path), 1):
        place = f"entry {number}"
        if not isinstance(item, dict):
            yield place, {}, 'it is not an object such as {"name": ..., "url": ...}'
            continue
        given = {_fold(key): value for key, value in item.items() if value not in (None, "")}
        values = {
            key: next((given[name] for name in map(_fold, names) if name in given), "")
            for key, names in _COLUMNS.items()
        }
        nested = [key for key, value in values.items() if isinstance(value, list | dict)]
        problem = f"its {nested[0]} is not a single value" if nested else None
        yield place, {key: str(value).strip() for key, value in values.items()}, problem


def _json_items(path: Path) -> list[object]:
    """A list of companies, an object that holds one, one company, or a mapping from names."""
    if path.stat().st_size > MAX_BYTES:
        raise _refusal(path, f"the file is over the limit of {MAX_BYTES:,} bytes")
    try:
        document = json.loads(path.read_bytes())
    except UnicodeDecodeError:
        raise _refusal(path, "JSON must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _refusal(path, f"this is not valid JSON: {error}") from None
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = {_fold(key): value for key, value in document.items() if isinstance(value, list)}
        if "companies" in lists or len(lists) == 1:
            return lists.get("companies", next(iter(lists.values())))
        if set(map(_fold, document)) & set(map(_fold, _COLUMNS["url"])):
            return [document]
        if not lists:
            return [
                {"name": name} | (value if isinstance(value, dict) else {"url": value})
                for name, value in document.items()
            ]
    raise _refusal(path, 'expected a list such as [{"name": ..., "url": ...}]')


def _fold(key: str) -> str:
    return re.sub(r"[\W_]", "", key.casefold())


def _company(values: dict[str, str]) -> Company:
    name = clean_text(values["name"])
    if "\n" in values["name"] and "/" in name:
        raise ValueError("the name runs over several rows; look for a stray quotation mark")
    if len(name) > MAX_NAME:
        raise ValueError(f"the name is longer than {MAX_NAME} characters")
    if not name:
        raise ValueError("it has no name")
    if not values["url"]:
        raise ValueError(f"{name} has no URL")
    return Company(
        name=name,
        url=_url(values["url"]),
        country=clean_text(values["country"]),
        selector=_selector(values["selector"]),
        browser=_flag(values, "browser", default=False),
        robots=_flag(values, "robots", default=True),
    )


def _url(cell: str) -> str:
    if len(cell) > MAX_URL:
        raise ValueError(f"the URL is longer than {MAX_URL} characters")
    url = clean_text(cell).strip("<>")
    has_scheme = bool(_SCHEME.match(url))
    url = url if has_scheme else "https://" + url.removeprefix("//")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        if ":" in host:
            ipaddress.IPv6Address(host)
    except ValueError:
        raise ValueError(f"'{cell[:80]}' is not a URL") from None
    if parts.scheme not in ("http", "https"):
        raise ValueError(f"'{cell[:80]}' is not an http or https URL")
    # Without a scheme, "tbd" and "jobs@acme.com" would both pass for hosts.
    plausible = has_scheme or (("." in host or port) and parts.username is None)
    if not plausible or not (":" in host or _HOST.fullmatch(host)):
        raise ValueError(f"'{cell[:80]}' is not a URL")
    if "\n" in cell or re.search(r"\s(?:https?://|www\.)", url):
        raise ValueError("the URL cell holds more than one URL or line; give each its own row")
    return parts.scheme + url[len(parts.scheme) :].replace(" ", "%20")


def _selector(cell: str) -> str | None:
    if not cell:
        return None
    # Imported here, like the countries, so that unpickling a Company stays light.
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(cell)
    except (SelectolaxError, ValueError):
        raise ValueError(f"'{cell[:80]}' is not a CSS selector") from None
    return cell


def _flag(values: dict[str, str], column: str, default: bool) -> bool:
    word = values[column].casefold()
    if word and word not in _YES and word not in _NO:
        raise ValueError(f"{column} is '{values[column][:80]}'; write yes or no")
    return word in _YES if word else default


def _in_country(
    found: list[tuple[str, Company]], country: str, path: Path
) -> list[tuple[str, Company]]:
    from scrapers.catalog.countries import country_key

    wanted = country_key(country)
    counts = Counter(company.country for _, company in found if company.country)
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
    return [(place, company) for place, company in found if company.country in matching]


def _merge(found: list[tuple[str, Company]], problems: list[str]) -> list[tuple[str, Company]]:
    """Rows for one page become one company: the first, with the settings that any of them has."""
    pages: dict[str, list[tuple[str, Company]]] = {}
    for place, company in found:
        rows = pages.setdefault(url_key(company.url), [])
        # Two selectors on one page pick out two lists.
        at = next((i for i, (_, kept) in enumerate(rows) if _same_list(kept, company)), None)
        if at is None:
            rows.append((place, company))
            continue
        first, kept = rows[at]
        problems.append(f"{place}: merged: {company.name} has the URL of {kept.name} ({first})")
        merged = replace(
            kept,
            country=kept.country or company.country,
            selector=kept.selector or company.selector,
            browser=kept.browser or company.browser,
            robots=kept.robots and company.robots,
        )
        rows[at] = first, merged
    return [row for rows in pages.values() for row in rows]


def _same_list(one: Company, other: Company) -> bool:
    return not one.selector or not other.selector or one.selector == other.selector


def _name_uniquely(found: list[tuple[str, Company]], problems: list[str]) -> list[Company]:
    """Postings are stored by name. The first row keeps it; a later one adds its URL to it."""
    taken = {company.name.casefold() for _, company in found}
    seen: set[str] = set()
    companies = []
    for place, company in found:
        name = company.name
        if name.casefold() in seen:
            stem = f"{name} ({url_key(company.url)[:MAX_NAME]})"
            name, number = stem, 1
            while name.casefold() in taken:
                number += 1
                name = f"{stem} {number}"
            taken.add(name.casefold())
            problems.append(f"{place}: renamed: {company.name} has another URL too; this is {name}")
        seen.add(name.casefold())
        companies.append(replace(company, name=name))
    return companies
