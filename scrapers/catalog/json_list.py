"""Finding the list of companies in a JSON document."""

import json
from collections.abc import Iterator

from scrapers.catalog.columns import REQUIRED, catalog_columns
from supervisor import InputError, printable
from supervisor.shared import fold_header

MAX_DEPTH = 4
ENTRIES_LOOKED_AT = 20


def json_items(text: str) -> list[object]:
    """Accepts a list of companies, an object that holds one, one company, or names as keys."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON: {error}") from None
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = {fold_header(key): v for key, v in document.items() if isinstance(v, list)}
        if "companies" in lists:
            return lists["companies"]
        if (found := _choose_list(dict(_company_lists(document, ())))) is not None:
            return found
        if "url" in catalog_columns(document):
            return [document]
        if len(lists) == 1:
            return lists.popitem()[1]
        if not lists:
            return [
                {"name": name} | (value if isinstance(value, dict) else {"url": value})
                for name, value in document.items()
            ]
    raise InputError('expected a list such as [{"name": ..., "url": ...}]')


def _company_lists(
    holder: dict[str, object], keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], list[object]]]:
    """Each list of objects with a name and a URL, under the keys that lead to it."""
    for key, value in holder.items():
        if isinstance(value, list) and any(map(_is_company, value[:ENTRIES_LOOKED_AT])):
            yield (*keys, key), value
        elif isinstance(value, dict) and len(keys) < MAX_DEPTH and not _has_url(value):
            yield from _company_lists(value, (*keys, key))


def _has_url(item: dict[str, object]) -> bool:
    return isinstance(item.get(catalog_columns(item).get("url", "")), str)


def _is_company(item: object) -> bool:
    return isinstance(item, dict) and catalog_columns(item).keys() >= set(REQUIRED)


def _choose_list(lists: dict[tuple[str, ...], list[object]]) -> list[object] | None:
    """The only list, or the only one called "companies". A top-level list beats deeper ones."""
    named = [keys for keys in lists if fold_header(keys[-1]) == "companies"]
    candidates = [keys for keys in lists if len(keys) == 1] or named or list(lists)
    if len(candidates) > 1:
        shown = printable(", ".join(".".join(keys)[:60] for keys in candidates[:5]))
        raise InputError(f'it has several lists of companies ({shown}); call one "companies"')
    return lists[candidates[0]] if candidates else None
