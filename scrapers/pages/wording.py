"""Classifies a short text by its wording: a button, a sentence, a place or a section."""

import re
from functools import lru_cache

from scrapers.pages import words

_TOWN_AND_STATE = re.compile(r"[^\W\d][\w .'-]{1,30}, [A-Z]{2}(?:,? [A-Z0-9]{2,5}){0,2}")
_PLACE_PARTS = re.compile(r" ?(?:[,;/()|]| - | or | and | & ) ?")


def is_action(lower: str) -> bool:
    return len(lower) < 50 and bool(words.ACTION.fullmatch(lower))


def is_sentence(text: str) -> bool:
    spaces = text.count(" ")
    return spaces > 15 or (spaces > 3 and text.endswith((".", "…", "!"))) or text.endswith("?")


def is_place(text: str) -> bool:
    return len(text) <= 80 and _names_place(text)


@lru_cache(maxsize=2048)
def _names_place(text: str) -> bool:
    lower = text.lower()
    parts = _PLACE_PARTS.split(lower)
    named = not words.PLACES.isdisjoint(parts) or _TOWN_AND_STATE.fullmatch(text)
    return bool(named) and not words.names_role(lower) and not is_sentence(lower)


def is_other_page(title: str) -> bool:
    """Whether a title names a part of the site, a field of work or a place, and not a job."""
    lower = title.lower()
    if words.SECTION.fullmatch(lower.rstrip(".!?")) or is_place(title):
        return True
    listing = words.ALL_JOBS.fullmatch(lower) or words.COUNT.search(lower)
    return bool(re.search(r"jobs\b", lower) or (listing and not words.names_role(lower)))
