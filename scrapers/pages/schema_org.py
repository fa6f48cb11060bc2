"""Reads the postings that a page declares as schema.org JobPosting, in JSON-LD or microdata."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from scrapers.employment import employment_type
from scrapers.pages.markup import Document
from scrapers.pages.microdata import microdata_items
from scrapers.pay import schema_salary, written_salary
from scrapers.posting import Posting, clean_text, each, html_to_text, iso_date, url_key

_Object = dict[str, Any]  # as the site wrote it
_TRAILING_COMMA = re.compile(r",(?=\s{0,200}[]}])")
_MAX_PLACES = 20


def json_ld_postings(page: Document, today: date) -> list[Posting]:
    sources = [script.text for script in page.scripts if "ld+json" in script.kind]
    if not any("JobPosting" in source for source in sources):
        return []
    objects = list(_objects([_load(source) for source in sources]))
    by_id = {
        item["@id"]: item
        for item, _ in objects
        if isinstance(item.get("@id"), str) and item.keys() - {"@id", "@type"}
    }
    jobs = [(item, holder) for item, holder in objects if _is(item, "JobPosting")]
    return _postings(jobs, by_id, page, today)


def microdata_postings(page: Document, today: date) -> list[Posting]:
    return _postings(((item, {}) for item in microdata_items(page)), {}, page, today)


def _postings(
    jobs: Iterable[tuple[_Object, _Object]], by_id: dict[str, _Object], page: Document, today: date
) -> list[Posting]:
    """The jobs as postings. One with no URL gets the page's, and a key made from its content."""
    found: dict[str, Posting] = {}
    for item, holder in jobs:
        if _has_expired(item, today) or not (posting := _posting(item, holder, by_id, page)):
            continue
        first = found.setdefault(posting.key, posting)
        if first.title != posting.title:  # several jobs that share one form
            key = f"{posting.key}#{posting.title.casefold()}"
            found.setdefault(key, replace(posting, key=key))
        elif first.location != posting.location and posting.url == page.url:
            key = f"{posting.key}|{posting.location}".casefold()
            found.setdefault(key, replace(posting, key=key))
    return list(found.values())


def _has_expired(item: _Object, today: date) -> bool:
    """Whether `validThrough` is past in every time zone. Sites write 1970 or 0001 for "never"."""
    last_day = iso_date(_text(item.get("validThrough"))) or ""
    return "1971" < last_day < (today - timedelta(days=1)).isoformat()


def _load(source: str) -> object:
    # Templates wrap the JSON in comments, and leave line breaks in strings and commas at the end.
    source = source.replace("<![CDATA[", "")
    start = re.search(r"[\[{]", source)
    for text in (source, _TRAILING_COMMA.sub("", source)):
        try:
            return json.JSONDecoder(strict=False).raw_decode(text, start.start() if start else 0)[0]
        except (ValueError, RecursionError):
            continue
    return None


def _objects(document: object) -> Iterator[tuple[_Object, _Object]]:
    """Each object in order, with the object that holds it."""
    waiting: list[tuple[object, _Object]] = [(document, {})]
    while waiting:
        value, holder = waiting.pop()
        if isinstance(value, list):
            waiting.extend((item, holder) for item in reversed(value))
        elif isinstance(value, dict):
            yield value, holder
            waiting.extend((item, value) for item in reversed(value.values()))


def _is(item: _Object, kind: str) -> bool:
    return any(isinstance(name, str) and name.endswith(kind) for name in each(item.get("@type")))


def _text(value: object, field: str = "name") -> str:
    first = next(iter(each(value)), None)
    inner = first.get(field, first.get("@value")) if isinstance(first, dict) else first
    return clean_text(next(iter(each(inner)), None))


def _posting(
    item: _Object, holder: _Object, by_id: dict[str, _Object], page: Document
) -> Posting | None:
    title = clean_text(html_to_text(_text(item.get("title")) or _text(item.get("name"))))
    if not title:
        return None
    url = _address(item, holder, page) or page.url
    key = url_key(url)
    if key == url_key(page.url):
        # Some sites give every job the company's own identifier. A place that is only referred to
        # is no part of the key, so that stored postings keep theirs.
        parts = (_text(item.get("identifier"), "value"), title, _location(item, {}))
        key += "#" + "|".join(filter(None, parts)).casefold()
    kinds = [clean_text(kind).upper() for kind in each(item.get("jobLocationType"))]
    currency = _text(item.get("salaryCurrency"))
    return Posting(
        key=key,
        title=title,
        url=url,
        location=_location(item, by_id) or None,
        remote=True if "TELECOMMUTE" in kinds else None,
        department=_text(item.get("employmentUnit")) or None,
        date=iso_date(_text(item.get("datePosted"))),
        description=html_to_text(next(iter(each(item.get("description"))), None)) or None,
        # Not in `location`, which a posting's key may be made of.
        locations=() if _location(item, by_id) else _street_addresses(item, by_id),
        countries=_countries(item, by_id),
        employment_type=employment_type(*map(_text, each(item.get("employmentType")))),
        # iCIMS writes the whole range in place of the currency.
        salary=schema_salary(item.get("baseSalary"), currency) or written_salary(currency),
    )


def _address(item: _Object, holder: _Object, page: Document) -> str | None:
    given = [_text(item.get("url"), "@id"), _text(item.get("mainEntityOfPage"), "@id")]
    if _is(holder, "ListItem"):
        given.append(_text(holder.get("url")))
    if (name := _text(item.get("@id"))).startswith(("http", "/")):
        given.append(name.partition("#")[0])
    return next(filter(None, map(page.resolve, given)), None)


def _location(item: _Object, by_id: dict[str, _Object]) -> str:
    for name in ("jobLocation", "applicantLocationRequirements"):
        places = (_place(place, by_id) for place in each(item.get(name))[:_MAX_PLACES])
        if location := "; ".join(dict.fromkeys(filter(None, places))):
            return location
    return ""


def _addresses(item: _Object, by_id: dict[str, _Object]) -> list[_Object]:
    places = (_referent(place, by_id) for place in each(item.get("jobLocation"))[:_MAX_PLACES])
    addresses = (_address_of(place, by_id) for place in places if isinstance(place, dict))
    return [address for address in addresses if isinstance(address, dict)]


def _address_of(place: _Object, by_id: dict[str, _Object]) -> object:
    return _referent(next(iter(each(place.get("address"))), place), by_id)


def _street_addresses(item: _Object, by_id: dict[str, _Object]) -> tuple[str, ...]:
    """The job's street addresses, where some sites put the whole place."""
    lines = (_text(address.get("streetAddress")) for address in _addresses(item, by_id))
    return tuple(dict.fromkeys(filter(None, lines)))


def _countries(item: _Object, by_id: dict[str, _Object]) -> tuple[str, ...]:
    """The countries of a job's places and of its remote applicants, as the site spells them."""
    names = [_text(address.get("addressCountry")) for address in _addresses(item, by_id)]
    for area in each(item.get("applicantLocationRequirements"))[:_MAX_PLACES]:
        if isinstance(area := _referent(area, by_id), dict) and _is(area, "Country"):
            names.append(_text(area))
    return tuple(filter(None, names))


def _place(place: object, by_id: dict[str, _Object]) -> str:
    place = _referent(place, by_id)
    if not isinstance(place, dict):
        return clean_text(place)
    address = _address_of(place, by_id)
    if not isinstance(address, dict):
        return clean_text(address)
    parts = (_text(address.get(f"address{part}")) for part in ("Locality", "Region", "Country"))
    return ", ".join(dict.fromkeys(filter(None, parts))) or _text(place.get("name"))


def _referent(value: object, by_id: dict[str, _Object]) -> object:
    """The object that `value` refers to by its `@id`, or else `value` itself."""
    name = value.get("@id") if isinstance(value, dict) and len(value) <= 2 else value
    return by_id.get(name, value) if isinstance(name, str) else value
