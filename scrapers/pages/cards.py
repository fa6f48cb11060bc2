"""Reading one job's part of a page: which text is the title, and which the place."""

import re
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.markup import Element, hint_of, short_text
from scrapers.posting import Posting, clean_text, iso_date, url_key

MAX_TITLE = 200
_MAX_NODES = 150
_MAX_PIECES = 24
_MAX_FIELD = 120

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "summary", "dt"})
_INLINE = frozenset({"b", "strong", "em", "i", "u", "mark", "sup", "sub", "abbr", "font", "wbr"})
_UNSEEN = re.compile(r"sr-only|visually-?hidden|screen-?reader|material-(?:icons|symbols)")
_ASIDE = re.compile(r"descr|teaser|excerpt|summary|badge|date|salary|company|sub-?title|meta\b")
_SEPARATOR = re.compile(r" [|·•] ")
_DASH = re.compile(r" [-–—] ")
_TOWN_AND_STATE = re.compile(r"[^\W\d][\w .'-]{1,30}, [A-Z]{2}(?:,? [A-Z0-9]{2,5})?")
_PLACE_PARTS = re.compile(r"\s*(?:[,;/()|]| - | or | and | & )\s*")
_LEADING_ACTION = re.compile(
    r"^(?:apply(?: now)? (?:for|to)(?: the)?|(?:read|learn) more about|view (?:job|details for):?) ",
    re.IGNORECASE,
)
_TRAILING_ACTION = re.compile(
    r"[\s|:–—-]+(?:apply(?: now| here)?|(?:read|learn) more|view (?:job|role|details)"
    r"|jetzt bewerben|mehr erfahren|postuler|\(?opens in (?:a )?new \w+\)?)\W*$|\s*[→›»↗➔⟶>]+$",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Piece:
    """A run of text that the page sets apart from its neighbours."""

    text: str
    slot: str  # the same for the same part of each card
    hint: str  # what the markup, a column's header or a label calls it
    linked: bool
    heading: bool
    lower: str = ""


@dataclass(slots=True)
class Card:
    element: Element
    url: str | None
    pieces: list[Piece] = field(default_factory=list)
    title: str = ""
    location: str | None = None
    department: str | None = None
    date: str | None = None
    details: list[Piece] = field(default_factory=list)  # all but the title

    def posting(self, page_url: str) -> Posting:
        if self.url:
            key, url = url_key(self.url), self.url
        else:
            name = "|".join(filter(None, (self.title, self.location))).casefold()
            key, url = f"{url_key(page_url)}#{name}", page_url
        remote = words.REMOTE.search((self.location or "").lower()) or any(
            words.REMOTE.fullmatch(piece.lower) for piece in self.details
        )
        return Posting(
            key,
            self.title,
            url,
            self.location,
            True if remote else None,
            self.department,
            self.date,
        )


class _Splitter:
    """Cuts the text of a card into pieces, looking at a bounded number of nodes."""

    def __init__(self, links: set[int], columns: list[str]) -> None:
        self.pieces: list[Piece] = []
        self._links = links
        self._columns = iter(columns)
        self._budget = _MAX_NODES
        self._icon = ""

    def walk(self, node: LexborNode, slot: str, hint: str, linked: bool, heading: bool) -> None:
        tag, attributes = node.tag or "", node.attributes
        own = hint_of(attributes)
        if own and _UNSEEN.search(own):
            return
        if tag in ("td", "th"):
            own += " " + next(self._columns, "")
        if tag == "time":
            own += " date " + (attributes.get("datetime") or "")
        if node.first_child is None:
            self._icon = f"{own} {attributes.get('alt') or ''}".lower() if tag != "br" else ""
            return
        # The card's own names describe all of it, and so no piece of it.
        hint = f"{own} {hint}"[:300] if slot else ""
        slot = f"{slot}/{tag}"
        linked = linked or node.mem_id in self._links
        self._children(node, slot, hint, linked, heading or tag in HEADINGS)

    def _children(self, node: LexborNode, slot: str, hint: str, linked: bool, head: bool) -> None:
        run, position = "", 0
        for child in node.iter(include_text=True):
            self._budget -= 1
            if self._budget < 0 or len(self.pieces) >= _MAX_PIECES:
                break
            if child.is_text_node:
                run += (child.text_content or "")[:2000]
            elif child.is_element_node:
                if _continues(child, run):
                    run += short_text(child)
                    continue
                self.add(run, f"{slot}:{position}", hint, linked, head)
                self.walk(child, f"{slot}{position}", hint, linked, head)
                run, position = "", position + 1
        self.add(run, f"{slot}:{position}", hint, linked, head)

    def add(self, run: str, slot: str, hint: str, linked: bool, heading: bool) -> None:
        if not run or run.isspace():
            return
        text = " ".join(run.split())
        if "&" in text or not text.isprintable():
            text = clean_text(text)
        for number, part in enumerate(_SEPARATOR.split(text, 6)):
            if (part := part.strip("|·• ")) and any(map(str.isalnum, part)):
                named = f"{self._icon} {hint}" if self._icon else hint
                piece = Piece(part, f"{slot}.{number}", named, linked, heading, part.lower())
                self.pieces.append(piece)
        self._icon = ""


def _continues(node: LexborNode, run: str) -> bool:
    """Whether an element only stresses a word in the middle of a text."""
    if node.tag not in _INLINE or node.attributes.get("class"):
        return False
    return bool(run.strip()) or node.tag == "mark"


def split(element: Element, links: set[int], columns: list[str]) -> list[Piece]:
    splitter = _Splitter(links, columns)
    splitter.walk(element.node, "", "", False, False)
    return splitter.pieces


def column_names(row: Element) -> list[str]:
    """The headers of the table that `row` is in."""
    section = row.parent
    if row.tag != "tr" or not section or not section.parent:
        return []
    for _, node in zip(range(30), section.parent.node.traverse(), strict=False):
        if node.tag == "tr" and node.mem_id != row.node.mem_id:
            cells = zip(range(20), node.iter(), strict=False)
            return [short_text(cell).lower()[:40] for _, cell in cells if cell.is_element_node]
        if node.tag == "tr":
            break
    return []


def fill(cards: list[Card]) -> None:
    """Give each card its fields. The cards of a list are built alike, so they decide together."""
    repeats = Counter(text for card in cards for text in {piece.lower for piece in card.pieces})
    merits = [_merits(card, repeats, len(cards)) for card in cards]
    votes = Counter(
        card.pieces[max(merit, key=merit.__getitem__)].slot
        for card, merit in zip(cards, merits, strict=True)
        if merit
    )
    for card, merit in zip(cards, merits, strict=True):
        for at in merit:
            merit[at] += 3 * votes[card.pieces[at].slot] / len(cards)
        if merit:
            best = card.pieces[max(merit, key=merit.__getitem__)]
            card.details = [piece for piece in card.pieces if piece.lower != best.lower]
            _read_details(card)
            _set_title(card, best.text)
    _spread_places(cards)


def _merits(card: Card, repeats: Counter[str], cards: int) -> dict[int, float]:
    """How much each piece that could be the title looks like one."""
    slug = set(words.WORD.findall(unquote(card.url or "").lower().split("/", 3)[-1]))
    merits: dict[int, float] = {}
    for at, piece in enumerate(card.pieces):
        text = piece.lower
        if len(text) > MAX_TITLE or text in words.BADGE or "{{" in text or text.endswith(":"):
            continue
        if not (parts := words.WORD.findall(text)) or words.ACTION.fullmatch(text):
            continue
        merit = 2.0 * piece.heading + 1.5 * piece.linked + (not merits) + 2 * words.names_role(text)
        merit += min(3, len(slug.intersection(parts))) * len(slug.intersection(parts)) / len(parts)
        merit -= 4 * (cards > 1 and repeats[text] == cards) + 3 * is_sentence(text)
        merit -= 3 * (_is_place(piece) or bool(words.TERMS.fullmatch(text)))
        if piece.hint:
            merit += _named_merit(piece.hint)
        merits[at] = merit
    return merits


def _named_merit(hint: str) -> float:
    if words.PLACE_LABEL.search(hint) or words.DEPARTMENT_LABEL.search(hint) or _ASIDE.search(hint):
        return -1.5
    return 2 if words.TITLE_LABEL.search(hint) else 0


def is_sentence(text: str) -> bool:
    spaces = text.count(" ")
    return spaces > 13 or (spaces > 3 and text.endswith((".", "…", "!"))) or text.endswith("?")


def is_place(text: str) -> bool:
    if len(text) > 80:
        return False
    parts = _PLACE_PARTS.split(text.lower())
    named = not words.PLACES.isdisjoint(parts) or _TOWN_AND_STATE.fullmatch(text)
    return bool(named) and not words.names_role(text.lower())


def _is_place(piece: Piece) -> bool:
    return is_place(piece.text)


def _read_details(card: Card) -> None:
    label = ""
    for piece in card.details:
        text, hint = piece.text, f"{label} {piece.hint}"
        name, colon, value = text.replace("：", ":").partition(":")
        label = ""
        if len(name) < 25 and (colon or _is_label(piece.lower)):
            if not value.strip():
                label = name.lower()
                continue
            text, hint = value.strip(), name.lower()
        if len(text) > _MAX_FIELD or words.ACTION.fullmatch(piece.lower):
            continue
        if words.PLACE_LABEL.search(hint) and not words.TERMS.fullmatch(piece.lower):
            card.location = card.location or text
        elif words.DEPARTMENT_LABEL.search(hint):
            card.department = card.department or text
        elif day := re.search(r"\d{4}[-/.]\d\d?[-/.]\d\d?", f"{text} {hint}"):
            closing = re.search(r"clos|deadline|until|expir|frist", hint)
            card.date = card.date or (None if closing else iso_date(day[0]))
    if not card.location:
        places = [piece.text for piece in card.details if _is_place(piece)]
        card.location = min(places, key=lambda text: text.lower() == "remote", default=None)


def _is_label(text: str) -> bool:
    return text in ("location", "locations", "standort", "ort", "lieu", "department", "team")


def _set_title(card: Card, text: str) -> None:
    title = _TRAILING_ACTION.sub("", _LEADING_ACTION.sub("", text))
    *head, tail = _DASH.split(title)
    if head and (tail == card.location or (is_place(tail) and not card.location)):
        title, card.location = title[: -len(tail) - 3], tail
    card.title = title.strip(" ,–—-") or text


def _spread_places(cards: list[Card]) -> None:
    """Where some cards show a known place, the same part of the others is a place too."""
    slots = Counter(
        piece.slot for card in cards for piece in card.details if piece.text == card.location
    )
    for slot, _ in slots.most_common(1):
        sizes = {len(card.details) for card in cards if card.location}
        for card in cards:
            if not card.location and len(card.details) in sizes:
                texts = (piece for piece in card.details if piece.slot == slot)
                piece = next(texts, None)
                if piece and len(piece.text) <= _MAX_FIELD and not words.TERMS.search(piece.lower):
                    card.location = piece.text
