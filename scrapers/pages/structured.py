"""Postings that a page declares as schema.org JobPosting objects in JSON-LD."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scrapers.pages.markup import Document
from scrapers.postings.posting import Posting, clean_text, each, html_to_text, iso_date, url_key

_Object = dict[str, Any]
_TRAILING_COMMA = re.compile(r",(?=\s{0,200}[]}])")
_MAX_PLACES = 20


def declared_postings(page: Document) -> list[Posting]:
    """Those with no address of their own have the page's, and a key made from their content."""
    found: dict[str, Posting] = {}
    for script in page.tree.css('script[type*="ld+json" i]'):
        if "JobPosting" not in (source := script.text()):
            continue
        for item, holder in _job_objects(_load(source)):
            if not (posting := _posting(item, holder, page)):
                continue
            first = found.setdefault(posting.key, posting)
            if first.title != posting.title:  # several jobs that share one form
                key = f"{posting.key}#{posting.title.casefold()}"
                found.setdefault(key, replace(posting, key=key))
    return list(found.values())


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


def _job_objects(document: object) -> Iterator[tuple[_Object, _Object]]:
    """Each JobPosting in order, with the object that holds it."""
    waiting: list[tuple[object, _Object]] = [(document, {})]
    while waiting:
        value, holder = waiting.pop()
        if isinstance(value, list):
            waiting.extend((item, holder) for item in reversed(value))
        elif isinstance(value, dict):
            if _is(value, "JobPosting"):
                yield value, holder
            else:
                waiting.extend((item, value) for item in reversed(value.values()))


def _is(item: _Object, kind: str) -> bool:
    return any(isinstance(name, str) and name.endswith(kind) for name in each(item.get("@type")))


def _text(value: object, field: str = "name") -> str:
    first = next(iter(each(value)), None)
    return clean_text(first.get(field, first.get("@value")) if isinstance(first, dict) else first)


def _posting(item: _Object, holder: _Object, page: Document) -> Posting | None:
    title = clean_text(html_to_text(_text(item.get("title")) or _text(item.get("name"))))
    if not title:
        return None
    location = _places(item.get("jobLocation")) or _places(
        item.get("applicantLocationRequirements")
    )
    url = _address(item, holder, page) or page.url
    key = url_key(url)
    if key == url_key(page.url):
        # Some sites give every job the company's own identifier.
        parts = (_text(item.get("identifier"), "value"), title, location)
        key += "#" + "|".join(filter(None, parts)).casefold()
    kinds = [clean_text(kind).upper() for kind in each(item.get("jobLocationType"))]
    return Posting(
        key=key,
        title=title,
        url=url,
        location=location or None,
        remote=True if "TELECOMMUTE" in kinds else None,
        department=_text(item.get("employmentUnit")) or None,
        date=iso_date(_text(item.get("datePosted"))),
        description=html_to_text(next(iter(each(item.get("description"))), None)) or None,
    )


def _address(item: _Object, holder: _Object, page: Document) -> str | None:
    given = [_text(item.get("url"), "@id"), _text(item.get("mainEntityOfPage"), "@id")]
    if _is(holder, "ListItem"):
        given.append(_text(holder.get("url")))
    if (name := _text(item.get("@id"))).startswith(("http", "/")):
        given.append(name.partition("#")[0])
    return next(filter(None, map(page.resolve, given)), None)


def _places(value: object) -> str:
    return "; ".join(dict.fromkeys(filter(None, map(_place, each(value)[:_MAX_PLACES]))))


def _place(place: object) -> str:
    if not isinstance(place, dict):
        return clean_text(place)
    address = next(iter(each(place.get("address"))), place)
    if not isinstance(address, dict):
        return clean_text(address)
    parts = (_text(address.get(f"address{part}")) for part in ("Locality", "Region", "Country"))
    return ", ".join(dict.fromkeys(filter(None, parts))) or _text(place.get("name"))
