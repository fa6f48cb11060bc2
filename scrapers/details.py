"""The decisions about a posting's detail: when it is fetched, and how it joins the list's entry.

An entry is a posting as its list gives it. A detail is the same posting as its own page or record
gives it.
"""

import re
from dataclasses import replace
from typing import Any

from scrapers.keep import Keep
from scrapers.posting import Posting, hides_places

FIRST_DELAY = 3600.0
LONGEST_DELAY = 7 * 86400.0
# Not the link, which may carry a new token at each visit, nor the date, which may be today's.
_COMPARED = ("title", "remote", "department", "employment_type", "salary")
_FILLED_IN = ("remote", "department", "date", "description", "employment_type", "salary")


def deserves_detail(entry: Posting, keep: Keep) -> bool:
    """Whether it lacks a description, and is wanted or may be once more is known of it."""
    judged = replace(entry, countries=()) if hides_places(entry.location) else entry
    return not entry.description and keep.may_want(judged)


def changed_fields(before: Posting, after: Posting) -> list[str]:
    """The fields whose change in the list is a reason to fetch the detail again."""
    changed = [name for name in _COMPARED if getattr(before, name) != getattr(after, name)]
    old, new = (sorted(re.findall(r"\w+", one.location or "")) for one in (before, after))
    return changed if old == new else [*changed, "location"]


def without_outdated(detail: Posting, changed: list[str]) -> Posting:
    """The detail without what the list has since changed. It serves until it is fetched again."""
    cleared: dict[str, Any] = {name: None for name in changed if name in _FILLED_IN}
    if "location" in changed:
        cleared |= {"locations": (), "countries": ()}
    return replace(detail, **cleared)


def merged(entry: Posting, detail: Posting) -> Posting:
    """The entry, with its gaps filled from the detail. The one with more places gives the places.

    The title, the link and `location` are always the list's, since they identify the posting.
    """
    gaps = {name: getattr(detail, name) for name in _FILLED_IN if getattr(entry, name) is None}
    if len(detail.locations) >= len(entry.locations):
        gaps |= {"locations": detail.locations, "countries": detail.countries or entry.countries}
    else:
        gaps["countries"] = tuple(dict.fromkeys(entry.countries + detail.countries))
    return replace(entry, **gaps)


def retry_delay(failures: int) -> float:
    """The wait after this many failures in a row: none, an hour, and then four times the last."""
    return min(FIRST_DELAY * 4.0 ** min(failures - 2, 10), LONGEST_DELAY) if failures > 1 else 0.0
