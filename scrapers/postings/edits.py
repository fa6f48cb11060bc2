"""Decides whether a posting's new content is an edit, which the feed reports.

Every read is stored. What changes without anyone having edited the job is no event.
"""

import re
from collections.abc import Mapping
from typing import Any

from scrapers.identity.fingerprint import Fingerprint, split_link, titles_agree
from scrapers.postings.tables import StoredRow

# Not `date`, which many sites set to today, or give as an age.
_COMPARED = (
    *("title", "location", "remote", "department", "description", "locations", "countries"),
    *("employment_type", "salary_min", "salary_max", "salary_currency", "salary_period"),
)
_PLAIN_WORD = re.compile(r"[a-z]{1,15}")


def is_edit(row: StoredRow, values: Mapping[str, Any]) -> bool:
    """Whether the columns `values` differ from the stored `row` in anything that matters."""
    old = row._mapping
    differing = (name for name in _COMPARED if old[name] != values[name])
    if any(_essence(name, old[name]) != _essence(name, values[name]) for name in differing):
        return True
    return row.url != values["url"] and _has_moved(_fingerprint(old), _fingerprint(values))


def is_list_edit(row: StoredRow, values: Mapping[str, Any], *, from_board: bool) -> bool:
    """Like `is_edit`, but for a row of the first release only another title counts.

    That release filled fewer fields, read the others in other ways, and cut some pages' titles.
    """
    if row.countries is not None:
        return is_edit(row, values)
    old, new = _fingerprint(row._mapping), _fingerprint(values)
    return old.title_words != new.title_words if from_board else not titles_agree(old, new)


def _essence(name: str, value: object) -> object:
    """A value without its white space, or the order of its places."""
    if value in ("", []):
        return None
    if name == "location" and isinstance(value, str):
        return sorted(re.findall(r"\w+", value))
    if isinstance(value, str):
        return value.split()
    return sorted(value) if isinstance(value, list) else value


def _has_moved(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether a link has another domain, or other plain words in its path, and not just a token."""
    changed = set(split_link(old.path)) ^ set(split_link(new.path))
    is_reworded = bool(changed) and all(map(_PLAIN_WORD.fullmatch, changed))
    return is_reworded or old.layout.domain != new.layout.domain


def _fingerprint(columns: Mapping[Any, Any]) -> Fingerprint:
    return Fingerprint("", columns["title"], columns["location"], columns["url"])
