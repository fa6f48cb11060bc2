"""Gives a posting its `locations`, and its `countries` as ISO codes. Runs in a child."""

import os
import tempfile
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from scrapers.places.gazetteer import Gazetteer, Kind, find_index
from scrapers.places.resolution import countries_of
from scrapers.places.terms import find_terms
from scrapers.posting import Posting, split_places
from supervisor import HostError
from supervisor.shared import worker_state_dir

LONGEST_PLACE = 300  # A longer text is prose.
MAX_PLACES = 500
_DOLLARS = {"US": "USD", "CA": "CAD", "AU": "AUD", "NZ": "NZD", "SG": "SGD", "HK": "HKD"}


def located(posting: Posting, index: Path | None) -> Posting:
    """The source's own countries, in any spelling, and those of the places that it gives none for.

    `index` is the gazetteer's file. With None, the user's own is used, and built if need be.
    """
    places = tuple(posting.locations) or split_places(posting.location)
    if not (places or posting.countries or posting.salary):
        return posting
    gazetteer = open_gazetteer(index)
    countries = [code for name in posting.countries if (code := _country_code(name, gazetteer))]
    if len(countries) < len(places):
        # A source that names fewer countries than places names at least its first place's.
        others = places[1 if countries else 0 : MAX_PLACES]
        countries += [code for place in others for code in place_countries(place, gazetteer)]
    codes, salary = tuple(dict.fromkeys(countries)), posting.salary
    if salary and salary.currency == "$":
        salary = replace(salary, currency=_DOLLARS.get(codes[0]) if len(codes) == 1 else None)
    return replace(posting, locations=places, countries=codes, salary=salary)


@lru_cache(maxsize=4096)
def place_countries(place: str, gazetteer: Gazetteer) -> tuple[str, ...]:
    return tuple(countries_of(find_terms(place, gazetteer))) if len(place) <= LONGEST_PLACE else ()


@cache
def open_gazetteer(index: Path | None) -> Gazetteer:
    return Gazetteer(index or own_index())


def own_index() -> Path:
    """The index of this worker of a cluster, or else of this user. It is built if need be."""
    cache_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(worker_state_dir() or Path(cache_home, "stepclock"))
    if index := find_index(folder):
        return index
    from scrapers.places.building import ensure_index

    try:
        return ensure_index(folder)
    except HostError:  # A user with no home. The child's temp files go when it ends.
        return ensure_index(Path(tempfile.mkdtemp()))


@lru_cache(maxsize=1024)
def _country_code(name: str, gazetteer: Gazetteer) -> str | None:
    """The ISO code for the text of a country field, in which Georgia and CA are countries."""
    meanings = gazetteer.meanings(name[:LONGEST_PLACE].replace("&", "and").removeprefix("The "))
    kinds = (Kind.COUNTRY, Kind.COUNTRY_CODE)
    return next((meaning.country for meaning in meanings if meaning.kind in kinds), None)
