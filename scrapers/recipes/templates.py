"""Finds how a page makes a text, such as a link, from each record, and makes it again."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote

from scrapers.employment import known_employment_type
from scrapers.pages import words
from scrapers.posting import clean_text, html_to_text, iso_date
from scrapers.recipes.answers import Record, Scalar
from scrapers.recipes.recipe import EACH, Part, Template, Unfit

Forms = tuple[tuple[str, ...], ...]  # in tiers; a tier is used only where no earlier one fits
_Column = tuple[str, ...]  # a text for each record

YES = "yes"
_JOINERS = (None, ", ", "; ", " / ", " | ")
_MAX_STEPS = 5000


def _lower(value: Scalar) -> str:
    return clean_text(value).lower()


def _dashed(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text)


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


FORMS: dict[str, Callable[[Scalar], str | None]] = {
    "text": clean_text,
    "after_comma": lambda value: f", {clean_text(value)}",  # as a state that only some places have
    "raw": str,
    "html": html_to_text,
    "date": iso_date,
    "terms": lambda value: known_employment_type(_lower(value)),
    "remote": lambda value: YES if value is True or words.REMOTE.fullmatch(_lower(value)) else "",
    "quoted": lambda value: quote(str(value), safe="!*'()", errors="replace"),
    # The usual ways to make a slug. They agree on plain titles, and a page may use any of them.
    "slug": lambda value: _dashed(_lower(value)).strip("-"),
    "slug_untrimmed": lambda value: _dashed(_lower(value)),
    "slug_unaccented": lambda value: _dashed(_unaccented(_lower(value))).strip("-"),
    "slug_of_words": lambda value: "-".join(re.sub(r"[^a-z0-9 -]", "", _lower(value)).split()),
    "slug_of_spaces": lambda value: "-".join(_lower(value).split()),
}
SLUGS = tuple(name for name in FORMS if name.startswith("slug"))


def fill(template: Template, record: Record) -> str:
    """The template's text for a record. Raises Unfit where it could be one of several."""
    pieces = []
    for piece in template:
        texts = {piece} if isinstance(piece, str) else {_text(part, record) for part in piece}
        if len(texts) > 1:
            raise Unfit("a record can be read in two ways")
        pieces.append(texts.pop())
    return "".join(pieces)


def find_template(texts: _Column, records: Sequence[Record], forms: Forms) -> Template | None:
    """A template that gives each record its text, or None. Longer parts are tried first."""
    parts = _parts_within(texts, records, forms)
    if texts in parts:
        return (parts[texts],)
    # What is the same in every record is as good as fixed text: see `traits`.
    varying = sorted((c for c in parts if len(set(c)) > 1), key=lambda c: sum(map(len, c)))
    waiting: list[tuple[Template, _Column]] = [((), texts)]
    for _ in range(_MAX_STEPS):
        if not waiting:
            break
        template, rests = waiting.pop()
        if not any(rests):
            return template
        if (letter := rests[0][:1]) and all(rest.startswith(letter) for rest in rests):
            waiting.append((_with_letter(template, letter), tuple(rest[1:] for rest in rests)))
        for column in varying:
            if all(map(str.startswith, rests, column)):
                after = tuple(map(str.removeprefix, rests, column))
                waiting.append(((*template, parts[column]), after))
    return None


def _with_letter(template: Template, letter: str) -> Template:
    if template and isinstance(template[-1], str):
        return (*template[:-1], template[-1] + letter)
    return (*template, letter)


def _parts_within(
    texts: _Column, records: Sequence[Record], forms: Forms
) -> dict[_Column, tuple[Part, ...]]:
    """The parts that occur in each record's text, grouped by what they give."""
    found: dict[_Column, tuple[Part, ...]] = {}
    for tier in forms:
        of_tier: dict[_Column, tuple[Part, ...]] = {}
        for part in _parts(records, tier):
            if all(_text(part, r) in text for r, text in zip(records, texts, strict=True)):
                column = tuple(_text(part, record) for record in records)
                of_tier[column] = (*of_tier.get(column, ()), part)
        found = of_tier | found
    return {column: parts for column, parts in found.items() if any(column)}


def _parts(records: Sequence[Record], forms: tuple[str, ...]) -> Iterator[Part]:
    for path in dict.fromkeys(path for record in records for path in record):
        values = (value for record in records for value in record.get(path, ()))
        symbols = "".join(sorted(_symbols(values))) if forms == SLUGS else ""
        for joiner in _JOINERS if EACH in path else (None,):
            yield from (Part(path, form, joiner, symbols) for form in forms)


def _symbols(values: Iterable[Scalar]) -> set[str]:
    return {symbol for value in values for symbol in re.findall(r"[^a-z0-9 ]", _lower(value))}


def _text(part: Part, record: Record) -> str:
    values = record.get(part.path, ())
    if part.form in SLUGS and not _symbols(values).issubset(part.symbols):
        raise Unfit("a link is made from a title with a new symbol")
    texts = filter(None, map(FORMS[part.form], values))
    return next(texts, "") if part.joiner is None else part.joiner.join(texts)
