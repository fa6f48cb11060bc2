"""A card is one job's part of a page. This picks its title, place and other fields."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from scrapers.employment import known_employment_type
from scrapers.pages import control_words, words
from scrapers.pages.markup import Element
from scrapers.pages.text_fields import FieldLabel, TextField
from scrapers.pages.wording import is_action, is_place, is_sentence
from scrapers.posting import Posting, iso_date, named_key, url_key

MAX_TITLE = 300
_MAX_FIELD = 120

_DASHED = re.compile(r"(.+) [-–—] (.+)")
_PLACE_LAST = re.compile(r"(?P<title>.+) (?:/|@|in) (?P<place>[^/]+)")
_PLACE_FIRST = re.compile(r"(?P<place>[^:]+): (?P<title>.+)")
_QUALIFIER = re.compile(r".+(?:, | \()([^,()]+)\)?")
_BRACKETED = re.compile(r"^\(([^()]+)\)$")
_ONLY_GENDERS = re.compile(r"\(?\w(?: ?/ ?\w){1,3}\)?")
_LEADING_ACTION = re.compile(
    r"(?:apply(?: now)? (?:for|to)(?: the)?|(?:read|learn) more about|view (?:job|details for):?"
    r"|(?:we(?: are|['’]re) |now )?hiring:|(?:new|neu|nouveau|nuevo|urgent)(?:[:!]| [-–])) ",
    re.IGNORECASE,
)
_TRAILING_ACTION = re.compile(
    r" (?:apply(?: now| here)?|(?:read|learn) more|view (?:job|role|details)|jetzt bewerben"
    r"|mehr erfahren|postuler|\(?opens in (?:a )?new \w+|[(\[]pdf\b[^()]*)\W*$| ?[→›»↗➔⟶>]+$",
    re.IGNORECASE,
)
_LABEL_SCORES = {None: 0.0, FieldLabel.TITLE: 2.0}


@dataclass(slots=True)
class Card:
    """One job's element, link and text fields. `assign_fields` sets `title` and all below it.

    `title` is the job's name without a place or terms beside it. Scoring and keys use it, so that
    a key outlasts a change in those. Postings get `full_title`, as the page writes it.
    """

    element: Element
    url: str | None
    fields: list[TextField]
    headings: tuple[str, ...] = ()  # those above it, outermost first, in lower case
    is_prominent: bool = True  # it was found by a link or a heading, and not by plain text
    shares_url: bool = False  # its link leads to a form for any job
    title: str = ""
    full_title: str = ""
    dashed: bool = False  # the place was cut from the end of the title
    location: str | None = None
    department: str | None = None
    date: str | None = None
    details: list[TextField] = field(default_factory=list)  # all but the title

    def posting(self, page_url: str) -> Posting:
        if self.url and not self.shares_url:
            key = url_key(self.url)
        else:
            key = named_key(page_url, self.title, self.location)
        remote = words.names_remote(self.location) or any(
            words.REMOTE.fullmatch(part.lower) for part in self.details
        )
        terms = [part.lower for part in self.details if words.TERMS.fullmatch(part.lower)]
        return Posting(
            key=key,
            title=self.full_title or self.title,
            url=self.url or page_url,
            location=self.location,
            remote=True if remote else None,
            department=self.department,
            date=self.date,
            employment_type=known_employment_type(*terms),
        )


def assign_fields(cards: list[Card]) -> None:
    """Set each card's title and other fields. The cards of a list vote on the title's slot."""
    repeats = Counter(text for card in cards for text in {part.lower for part in card.fields})
    scores = [_title_scores(card, repeats, len(cards)) for card in cards]
    by_slot: dict[str, list[float]] = defaultdict(list)
    for card, score in zip(cards, scores, strict=True):
        for at, points in score.items():
            by_slot[card.fields[at].slot].append(points)
    usual = {slot: sum(points) / len(points) for slot, points in by_slot.items()}
    for card, score in zip(cards, scores, strict=True):
        for at in score:
            score[at] += 2 * usual[card.fields[at].slot]
        if score:
            best = card.fields[max(score, key=score.__getitem__)]
            card.details = [part for part in card.fields if part.lower != best.lower]
            _read_details(card)
            _set_title(card, best.text)
            card.full_title = _full_title(card, best)
    _infer_places_by_slot(cards)
    _infer_dashed_places(cards)
    for card in cards:
        if card.location and card.location[0] == "(":
            card.location = _BRACKETED.sub(r"\1", card.location)


def _title_scores(card: Card, repeats: Counter[str], cards: int) -> dict[int, float]:
    """How much each field that could be the title looks like one, by its index."""
    slug = set(words.WORD.findall(unquote(card.url or "").lower().split("/", 3)[-1]))
    scores: dict[int, float] = {}
    for at, part in enumerate(card.fields):
        if len(part.text) > MAX_TITLE or (score := _wording_score(part.text)) is None:
            continue
        parts = words.WORD.findall(part.lower)
        in_slug = len(slug.intersection(parts))
        score += min(3, in_slug) * in_slug / len(parts) + _LABEL_SCORES.get(part.label, -2.0)
        score += 2.0 * part.heading + 1.5 * part.linked + (not scores)
        if repeats[part.lower] > 1 and not words.names_role(part.lower):
            score -= 4 if repeats[part.lower] == cards else 1
        scores[at] = score
    return scores


@lru_cache(maxsize=2048)
def _wording_score(text: str) -> float | None:
    lower = text.lower()
    if lower in words.BADGE or "{{" in text or not words.WORD.search(lower) or is_action(lower):
        return None
    if words.JOB_AD_SECTION.fullmatch(lower) or _ONLY_GENDERS.fullmatch(lower):
        return None
    if control_words.turns_page(lower):
        return None
    if words.names_role(lower):
        return 2.0 - 4 * is_sentence(lower)
    return -3.0 * (is_sentence(lower) or is_place(text) or bool(words.TERMS.fullmatch(lower)))


def _read_details(card: Card) -> None:
    for part in card.details:
        if len(part.text) > _MAX_FIELD or not part.label or is_action(part.lower):
            continue
        if part.label is FieldLabel.PLACE and not words.TERMS.fullmatch(part.lower):
            card.location = card.location or part.text
        elif part.label is FieldLabel.DEPARTMENT:
            card.department = card.department or part.text
        elif part.label is FieldLabel.DATE:
            card.date = card.date or iso_date(part.text)
    if not card.location:
        places = [part.text for part in card.details if is_place(part.text)]
        card.location = min(places, key=lambda text: text.lower() == "remote", default=None)


def _without_action(text: str) -> str:
    action = _LEADING_ACTION.match(text)
    return _TRAILING_ACTION.sub("", text[action.end() :] if action else text).rstrip(" :,–—-|·•")


def _full_title(card: Card, best: TextField) -> str:
    """The whole text of the title's element. A line of plain text has no such element."""
    is_whole_line = all(part.unsplit == best.unsplit != "" for part in card.details)
    is_marked = best.heading or (best.linked and card.url) or best.label is FieldLabel.TITLE
    if is_whole_line and not is_marked:
        return ""
    return _without_action(
        best.unsplit if 0 < len(best.unsplit) <= MAX_TITLE else best.text
    ).strip()


def _set_title(card: Card, text: str) -> None:
    title = _without_action(text)
    # A dash sets a place apart; after a comma or in brackets it is part of the job's name.
    dashed, qualifier = _DASHED.fullmatch(title), _QUALIFIER.fullmatch(title)
    # In "Cook - Oslo - Full-time", the terms go with the place. Alone, they tell jobs apart.
    if dashed and words.TERMS.fullmatch(dashed[2].lower()) and _DASHED.fullmatch(dashed[1]):
        title = dashed[1]
        dashed, qualifier = _DASHED.fullmatch(title), None
    if dashed and (dashed[2] == card.location or (not card.location and _is_only_place(dashed[2]))):
        title, card.location = dashed.groups()
        card.dashed = True
    elif not card.location and (beside := _beside_place(title)):
        title, card.location = beside["title"], beside["place"]
    elif qualifier and not card.location and _is_only_place(qualifier[1]):
        card.location = qualifier[1]
    card.title = title.strip() or text


def _beside_place(title: str) -> re.Match[str] | None:
    """Splits a title from its place, as in "Cook in Oslo", "Cook / Oslo" and "Oslo: Cook"."""
    match = _PLACE_LAST.fullmatch(title) or _PLACE_FIRST.fullmatch(title)
    known = match and match["place"].lower() in words.PLACES and _is_only_place(match["place"])
    return match if known else None


def _is_only_place(text: str) -> bool:
    return is_place(text) and text.lower() not in words.REGIONS


def _infer_dashed_places(cards: list[Card]) -> None:
    """Where every title ends in a dash and a name, and many are known places, all are places."""
    rest = [(card, _DASHED.fullmatch(card.title)) for card in cards if not card.dashed]
    if 3 * len(rest) <= 2 * len(cards) and all(match and not c.location for c, match in rest):
        for card, match in rest:
            if match and not words.names_role(match[2].lower()):
                card.title, card.location = match.groups()


def _infer_places_by_slot(cards: list[Card]) -> None:
    """Where some cards show a known place, take the same slot of the others as their place."""
    slots = Counter(
        (part.slot, len(card.details))
        for card in cards
        for part in card.details
        if part.text == card.location
    )
    for card in cards:
        for part in [] if card.location else card.details:
            fits = (part.slot, len(card.details)) in slots and len(part.text) <= _MAX_FIELD
            if fits and not words.TERMS.search(part.lower) and not is_action(part.lower):
                card.location = part.text
                break
