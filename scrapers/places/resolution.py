"""Decides which countries the names in a place stand for. In doubt, it gives none.

Neighbouring names that agree settle each other, as in "Berlin, NH". A name by itself needs one
meaning that far outweighs all others.
"""

from scrapers.places.gazetteer import Kind, Meaning
from scrapers.places.terms import Term

# A city's name alone means the country whose city is this many times as large as any other's.
DOMINANCE = 10
SIZABLE_CITY = 50_000
# Countries whose states or provinces are known abroad by their names alone.
KNOWN_BY_REGION = frozenset("US CA AU DE AT CH NL FR ES IT PL IN BR".split())  # noqa: SIM905
# And those where an address often ends with the state's code, and no country.
_KNOWN_BY_REGION_CODE = frozenset({"US", "CA", "AU"})
_REGION_WEIGHT = 500_000  # as a population, when such a region has a city's name
_SMALLEST_BY_ALIAS = 15_000
# As likely a department, a continent or "not applicable".
_UNSAFE_CODES = frozenset({"IT", "HR", "QA", "AI", "PM", "NA", "ET", "PT", "ACT"})

_CITIES = (Kind.CITY, Kind.CITY_ALIAS)
_REGIONS = (Kind.REGION, Kind.REGION_CODE)
_COUNTRIES = (Kind.COUNTRY, Kind.COUNTRY_CODE)


def countries_of(terms: list[Term]) -> list[str]:
    """The countries that the terms of one place show, in order."""
    groups = _agreeing_groups(terms)
    lone = [group[0] for group, _ in groups if len(group) == 1 and not group[0].doubtful]
    # In "Vienna, Missouri" the town is too small to be known, and is not the Vienna that is.
    is_qualified = any(not _is_city(term) for term in lone if _can_qualify(term))
    has_city = any(_is_city(term) and _alone(term) for term in lone)
    found = []
    for group, agreed in groups:
        term = group[0]
        if len(group) > 1:
            found.append(_only(agreed))
        elif term in lone and not (is_qualified if _is_city(term) else has_city and _is_code(term)):
            found.append(_alone(term))
    return [country for country in dict.fromkeys(found) if country]


def _agreeing_groups(terms: list[Term]) -> list[tuple[list[Term], set[str]]]:
    """Runs of terms that can be one address, each with the countries in which they can."""
    groups: list[tuple[list[Term], set[str]]] = []
    for term in terms:
        if groups:
            group, so_far = groups[-1]
            agreed = {c for other in group for c in _within(other, term) | _within(term, other)}
            if agreed := agreed & so_far:
                groups[-1] = [*group, term], agreed
                continue
        groups.append(([term], {meaning.country for meaning in term.meanings}))
    return groups


def _within(inner: Term, outer: Term) -> set[str]:
    """The countries in which `inner` can be a place within `outer`."""
    cities, regions = inner.of_kind(*_CITIES), _regions(inner)
    in_region = {(region.country, region.state) for region in _regions(outer)}
    agreed = {city.country for city in cities if (city.country, city.state) in in_region}
    # "Mexico, US" is two countries, though Missouri has a Mexico.
    places = regions if inner.of_kind(Kind.COUNTRY) else cities + regions
    return agreed | (_countries(places) & _countries(outer.of_kind(*_COUNTRIES)))


def _regions(term: Term) -> list[Meaning]:
    """A country's name is not taken for a little-known region's, such as Belgium's Luxembourg."""
    regions = term.of_kind(*_REGIONS)
    if term.of_kind(Kind.COUNTRY):
        return [one for one in regions if one.kind is Kind.REGION and one.country == "US"]
    return regions


def _alone(term: Term) -> str | None:
    if countries := term.of_kind(Kind.COUNTRY):
        # Puerto Rico is listed as both, and Georgia is two places.
        states = [one for one in _regions(term) if one.state != countries[0].country]
        return _only(_countries(countries + states))
    return _code_alone(term) if _is_code(term) else _dominant(term)


def _code_alone(term: Term) -> str | None:
    """Three letters are not taken for a country: EST is a time zone before it is Estonia."""
    regions = _countries(term.of_kind(Kind.REGION_CODE))
    countries = _countries(term.of_kind(Kind.COUNTRY_CODE)) if len(term.text) == 2 else set()
    if term.text in _UNSAFE_CODES or "DE" in regions:
        return None
    return _only(countries | (regions & _KNOWN_BY_REGION_CODE))


def _dominant(term: Term) -> str | None:
    ranked = sorted(term.meanings, key=_weight, reverse=True)
    best = ranked[0]
    rivals = [meaning for meaning in ranked if meaning.country != best.country]
    if not _weight(best) or (rivals and _weight(best) < DOMINANCE * _weight(rivals[0])):
        return None
    if best.kind is Kind.CITY_ALIAS:
        # Toronto was once called York.
        is_taken = any(one.kind is Kind.CITY and one.population >= SIZABLE_CITY for one in rivals)
        if is_taken or best.population < _SMALLEST_BY_ALIAS:
            return None
    return best.country


def _weight(meaning: Meaning) -> int:
    is_known_region = meaning.kind is Kind.REGION and meaning.country in KNOWN_BY_REGION
    return _REGION_WEIGHT if is_known_region else meaning.population


def _is_city(term: Term) -> bool:
    """Whether it is first of all a city. New York is, and Missouri and Mexico are not."""
    largest = max((city.population for city in term.of_kind(*_CITIES)), default=0)
    if not largest or term.of_kind(Kind.COUNTRY):
        return False
    regions = _countries(term.of_kind(Kind.REGION)) & _KNOWN_BY_REGION_CODE
    return not regions or largest >= _REGION_WEIGHT


def _can_qualify(term: Term) -> bool:
    return bool(term.of_kind(*_COUNTRIES, *_REGIONS))


def _is_code(term: Term) -> bool:
    return all(one.kind in (Kind.COUNTRY_CODE, Kind.REGION_CODE) for one in term.meanings)


def _countries(meanings: list[Meaning]) -> set[str]:
    return {meaning.country for meaning in meanings}


def _only(countries: set[str]) -> str | None:
    return next(iter(countries)) if len(countries) == 1 else None
