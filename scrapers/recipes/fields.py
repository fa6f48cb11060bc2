"""Learns which of a record's values the page shows as each field of a posting, and applies that.

A recipe gives the fields that the browser gave and no others, so a change of source edits nothing.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from urllib.parse import urljoin

from scrapers.pages import words
from scrapers.pages.identity import with_steady_keys
from scrapers.posting import Posting, clean_text, named_key, url_key
from scrapers.recipes.answers import Record
from scrapers.recipes.recipe import Recipe, Template, Unfit
from scrapers.recipes.templates import SLUGS, YES, Forms, fill, find_template

_TEXT = (("text", "html"),)
_FORMS: dict[str, Forms] = {
    "title": _TEXT,
    "url": (("raw",), ("quoted",), SLUGS),
    "location": (*_TEXT, ("after_comma",)),
    "department": _TEXT,
    "date": (("date",),),
    "description": (("html",),),
    "employment_type": (("terms",),),
}


def learn_fields(records: Sequence[Record], shown: Sequence[Posting]) -> dict[str, Template]:
    """A template for each field that the postings have. Each record must be one of them."""
    if len(records) > len(shown):
        raise Unfit("the page does not show every record of its request")
    if len(records) < len(shown):
        raise Unfit("the page shows postings that its request lacks")
    refusal = None
    for postings in _pairings(records, shown):
        try:
            return _templates(records, postings)
        except Unfit as error:
            refusal = refusal or error
    assert refusal
    raise refusal


def postings_of(recipe: Recipe, records: Sequence[Record]) -> list[Posting]:
    postings = {posting.key: posting for posting in (_posting(recipe, r) for r in records)}
    return with_steady_keys(list(postings.values()), recipe.page_url)


def _pairings(records: Sequence[Record], shown: Sequence[Posting]) -> Iterator[Sequence[Posting]]:
    """The postings in the order of the records: by their titles, or else as the page has them."""
    titles = sorted(posting.title for posting in shown)
    for path, values in records[0].items():
        if clean_text(values[0]) in titles:
            column = [clean_text(record.get(path, [""])[0]) for record in records]
            if sorted(column) == titles:
                by_title: dict[str, deque[Posting]] = defaultdict(deque)
                for posting in shown:
                    by_title[posting.title].append(posting)
                yield [by_title[title].popleft() for title in column]
    yield shown


def _templates(records: Sequence[Record], postings: Sequence[Posting]) -> dict[str, Template]:
    found = {}
    for name, forms in _FORMS.items():
        if any(texts := tuple(getattr(posting, name) or "" for posting in postings)):
            found[name] = _required(name, find_template(texts, records, forms))
    placed = [at for at, one in enumerate(postings) if not words.names_remote(one.location)]
    if any(flags := tuple(YES if postings[at].remote else "" for at in placed)):
        template = find_template(flags, [records[at] for at in placed], (("remote",),))
        found["remote"] = _required("remote", template)
    return found


def _required(name: str, template: Template | None) -> Template:
    if template is None:
        raise Unfit(f"the postings' {name} does not follow from the records")
    return template


def _posting(recipe: Recipe, record: Record) -> Posting:
    texts = {name: fill(template, record).strip() for name, template in recipe.fields.items()}
    title, location = texts["title"], texts.get("location") or None
    try:
        url = urljoin(recipe.page_url, texts["url"])
    except ValueError:
        url = ""
    if not (title and texts["url"] and url.startswith(("http://", "https://"))):
        raise Unfit("a record lacks a title or an address")
    return Posting(
        key=named_key(recipe.page_url, title, location) if recipe.keyed_by_title else url_key(url),
        title=title,
        url=url,
        location=location,
        remote=True if texts.get("remote") or words.names_remote(location) else None,
        department=texts.get("department") or None,
        date=texts.get("date") or None,
        description=texts.get("description") or None,
        employment_type=texts.get("employment_type") or None,
    )
