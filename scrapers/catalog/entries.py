"""The rows of a catalog file, from CSV or JSON, before their values are checked."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from supervisor import InputError, read_table
from supervisor.shared import fold_header, open_text

MAX_BYTES = 32 << 20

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
_FOLDED_COLUMNS = {key: [*map(fold_header, names)] for key, names in _COLUMNS.items()}
_JSON_START = re.compile(r'\s*(?:\[\s*[\]{"]|\{\s*["}])')


class CatalogEntry(NamedTuple):
    place: str  # "line 3" or "entry 3"
    values: dict[str, str]  # by column
    problem: str | None  # why the values can't be trusted


def read_entries(
    path: Path, encoding: str | None, warn: Callable[[str], None]
) -> Iterator[CatalogEntry]:
    """Yield the file's rows. Raises InputError. `warn` is told if its encoding is a guess."""
    with open_text(path, encoding, warn, MAX_BYTES) as file:
        start = file.read(1024).lstrip("\ufeff")
        is_json = _JSON_START.match(start) or path.suffix.lower() == ".json"
        items = _json_items(start + file.read()) if is_json else None
    if items is not None:
        for number, item in enumerate(items, 1):
            yield _json_entry(f"entry {number}", item)
        return
    for row in read_table(path, _COLUMNS, ("name", "url"), encoding=file.encoding):
        yield CatalogEntry(f"line {row.line}", row.values, row.problem)


def _json_entry(place: str, item: object) -> CatalogEntry:
    if not isinstance(item, dict):
        return CatalogEntry(place, {}, 'it is not an object such as {"name": ..., "url": ...}')
    given = {fold_header(key): value for key, value in item.items() if value not in (None, "")}
    values = {
        key: next((given[name] for name in names if name in given), "")
        for key, names in _FOLDED_COLUMNS.items()
    }
    cells = {key: str(value).strip() for key, value in values.items()}
    problem = None
    if nested := [key for key, value in values.items() if isinstance(value, list | dict)]:
        problem = f"its {nested[0]} is not a single value"
    elif "\ufffd" in cells["url"] or "\ufffd" in cells["name"]:
        problem = "it has damaged characters; set `encoding` or save the file as UTF-8"
    return CatalogEntry(place, cells, problem)


def _json_items(text: str) -> list[object]:
    """Accepts a list of companies, an object that holds one, one company, or names as keys."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON: {error}") from None
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = {
            fold_header(key): value for key, value in document.items() if isinstance(value, list)
        }
        if "companies" in lists or len(lists) == 1:
            return lists.get("companies", next(iter(lists.values())))
        if set(map(fold_header, document)) & set(_FOLDED_COLUMNS["url"]):
            return [document]
        if not lists:
            return [
                {"name": name} | (value if isinstance(value, dict) else {"url": value})
                for name, value in document.items()
            ]
    raise InputError('expected a list such as [{"name": ..., "url": ...}]')
