"""Splits a card's text into fields, such as its title and place, by the card's markup."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.markup import Element, hint_of, short_text
from scrapers.posting import clean_text

MAX_NODES = 200
MAX_FIELDS = 24
_MAX_LEVELS = 40

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "summary", "dt"})
_STRESS = frozenset({"b", "strong", "em", "i", "u", "sup", "sub", "abbr", "font", "wbr"})
_UNSEEN = re.compile(r"sr-only|visually-?hidden|screen-?reader|material-(?:icons|symbols)")
_ASIDE = re.compile(
    r"descr|teaser|excerpt|badge|salary|company|sub-?title|eyebrow|meta\b|\btags?\b"
)
_DEADLINE = re.compile(r"clos(?:ing|es)|deadline|until|expir|frist|start")
_DATE = re.compile(r"\bdat(?:e|um)|posted|publi[sé]")
_SEPARATOR = re.compile(r" [|·•] ")


class FieldLabel(Enum):
    """What a class name, an icon, a column's header or a caption says that a text is."""

    TITLE = auto()
    PLACE = auto()
    DEPARTMENT = auto()
    DATE = auto()
    OTHER = auto()
    UNSEEN = auto()


@lru_cache(maxsize=2048)
def label_of(name: str) -> FieldLabel | None:
    patterns = (
        (_UNSEEN, FieldLabel.UNSEEN),
        (words.PLACE_LABEL, FieldLabel.PLACE),
        (words.DEPARTMENT_LABEL, FieldLabel.DEPARTMENT),
        (_DEADLINE, FieldLabel.OTHER),
        (_DATE, FieldLabel.DATE),
        (_ASIDE, FieldLabel.OTHER),
        (words.TITLE_LABEL, FieldLabel.TITLE),
    )
    return next((label for pattern, label in patterns if pattern.search(name)), None)


@dataclass(slots=True)
class TextField:
    """A text that a card's markup, or a separator such as "|", sets apart."""

    text: str
    lower: str
    slot: str  # the same for the same part of each card
    label: FieldLabel | None = None
    linked: bool = False
    heading: bool = False
    unsplit: str = ""  # the element's whole text, if that was split at a separator


class _Splitter:
    """Walks a card's nodes and collects its fields. It stops at MAX_NODES or MAX_FIELDS."""

    def __init__(self, links: Collection[int], columns: Sequence[FieldLabel | None]) -> None:
        self.fields: list[TextField] = []
        self._links = links
        self._columns = iter(columns)
        self._budget = MAX_NODES
        self._caption: FieldLabel | None = None  # for the next field

    def walk(self, nodes: Iterable[LexborNode], slot: str, linked: bool, heading: bool) -> None:
        run, position = "", 0
        seen: dict[str, int] = {}
        for node in nodes:
            self._budget -= 1
            if self._budget < 0 or len(self.fields) >= MAX_FIELDS:
                break
            tag = node.tag or "-"
            if tag == "-text":
                text = (node.text_content or "")[:2000]
                run += text if run or not text.isspace() else ""
            elif tag[0] == "-":
                continue
            elif _continues_text(node, tag, run, heading, linked):
                run += _spaced(node)
            else:
                if run:
                    self._add(run, f"{slot}:{position}", linked, heading)
                # Numbered among siblings of the same tag and class, so that a badge shifts no slot.
                attributes = node.attributes
                name = tag + (attributes.get("class") or "")[:6].replace("/", "")
                seen[name] = seen.get(name, 0) + 1
                self._enter(node, attributes, f"{slot}/{name}{seen[name]}", linked, heading)
                run, position = "", position + 1
        self._add(run, f"{slot}:{position}", linked, heading)

    def _enter(
        self,
        node: LexborNode,
        attributes: dict[str, str | None],
        slot: str,
        linked: bool,
        heading: bool,
    ) -> None:
        tag = node.tag
        label = label_of(hint_of(attributes)) if attributes else None
        if tag in ("td", "th"):
            label = next(self._columns, None) or label
        if label is FieldLabel.UNSEEN:
            self._caption = label_of(short_text(node, 4).lower()[:30].replace("_", " "))
        elif node.first_child is None:
            icon = label or label_of((attributes.get("alt") or "").lower()[:30])
            self._caption = icon if icon is FieldLabel.PLACE else self._caption
        elif tag == "time" and attributes.get("datetime"):
            self._caption = self._caption or label or FieldLabel.DATE
            self._add((attributes["datetime"] or "")[:40], slot, linked, heading)
        elif tag in HEADINGS and _is_split_by_word(node) and node.text(deep=False).strip() == "":
            self._add(short_text(node), f"{slot}:0", linked or node.mem_id in self._links, True)
        elif slot.count("/") < _MAX_LEVELS:
            start = len(self.fields)
            linked = linked or node.mem_id in self._links
            self.walk(node.iter(include_text=True), slot, linked, heading or tag in HEADINGS)
            # The class of an element that holds many fields labels none of them.
            if label and len(self.fields) - start <= (3 if slot.count("/") > 1 else 1):
                for field in self.fields[start:]:
                    field.label = field.label or label
            if tag in ("td", "th"):
                self._caption = None

    def _add(self, run: str, slot: str, linked: bool, heading: bool) -> None:
        if not (text := " ".join(run.split())):
            return
        if "&" in text or not text.isprintable():
            text = clean_text(text)
        parts = _SEPARATOR.split(text, 6)
        # A dot usually separates the facts beside a title, and a bar the parts of one.
        unsplit = text if len(parts) > 1 and (heading or " | " in text) else ""
        for number, part in enumerate(parts):
            if part.startswith("📍"):
                self._caption, part = FieldLabel.PLACE, part[1:]
            part = self._uncaptioned(part.strip("|·•, ").removeprefix("- ").removeprefix("– "))
            if any(map(str.isalnum, part)):
                label, self._caption = self._caption, None
                field = TextField(
                    part, part.lower(), f"{slot}.{number}", label, linked, heading, unsplit
                )
                self.fields.append(field)

    def _uncaptioned(self, text: str) -> str:
        """The text after a caption such as "Location:". The caption labels the next field."""
        name, colon, value = text.replace("：", ":", 1).partition(":")
        name = name.strip().lower()
        if not (name in words.CAPTIONS or (colon and len(name) < 20 and name.count(" ") < 2)):
            return text
        label = label_of(name)
        if value.strip() and (not label or words.names_role(name)):
            return text
        self._caption = label or FieldLabel.OTHER
        # "Requirements:" captions no field, and tells that this is a job.
        return (
            name
            if not value and words.JOB_AD_SECTION.match(name)
            else text[len(text) - len(value) :].strip()
        )


def _spaced(node: LexborNode) -> str:
    """An element's text, with the spaces at its ends."""
    inside = islice(node.traverse(include_text=True), 20)
    return "".join(" " if n.tag == "br" else (n.text_content or "")[:2000] for n in inside)


def _completes(start: str, rest: str) -> bool:
    """Whether a heading's second line is the rest of its title, as in "Line<br>Cook"."""
    lower = start.lower()
    is_fact = lower in words.BADGE or lower in words.PLACES or words.TERMS.fullmatch(lower)
    return words.names_role(rest.lower()) and not (is_fact or words.names_role(lower))


def _is_split_by_word(heading: LexborNode) -> bool:
    """Whether each word of a heading has an element of its own, as animations need."""
    children = list(islice(heading.iter(), 13))
    alike = len({(node.tag, node.attributes.get("class")) for node in children}) == 1
    if not (alike and 1 < len(children) <= 12):
        return False
    texts = [short_text(node).lower() for node in children]
    return all(text and " " not in text and text not in words.PLACES for text in texts)


def _continues_text(node: LexborNode, tag: str, run: str, heading: bool, linked: bool) -> bool:
    """Whether an element is part of the text before it, and starts no field of its own."""
    if tag == "br":
        following = node.next
        rest = (following.text_content or "").strip() if following is not None else ""
        if heading and _completes(run.strip(), rest):
            return True
        return (heading or linked) and (
            rest[:1] == "(" or rest[:1].islower() or run.rstrip()[-1:] in "&-,/"
        )
    if tag == "mark" or not run:
        return tag == "mark"
    if tag in ("span", "small"):
        text = short_text(node).lower()
        if len(text) < 16 and words.GENDERS.search(text):
            return True
        before = run.strip().lower()
        completes = words.names_role(text) and not words.names_role(before)
        return heading and (text.startswith("(") or (completes and before not in words.BADGE))
    plain = tag in _STRESS and not node.attributes.get("class")
    text = short_text(node).lower() if plain else ""
    is_place = text in words.PLACES and text not in words.REGIONS and node.next is None
    return plain and not text.endswith(":") and not (is_place and words.names_role(run.lower()))


def split_fields(
    nodes: Iterable[LexborNode],
    links: Collection[int] = (),
    columns: Sequence[FieldLabel | None] = (),
) -> list[TextField]:
    """The fields in `nodes`. `links` has the `mem_id` of each node that leads to the job."""
    splitter = _Splitter(links, columns)
    splitter.walk(nodes, "", False, False)
    return splitter.fields


def column_labels(row: Element) -> list[FieldLabel | None]:
    """The label of each of a table row's cells, from the table's header row."""
    if row.tag != "tr" or not row.parent or not row.parent.parent:
        return []
    rows = (node for node in islice(row.parent.parent.node.traverse(), 40) if node.tag == "tr")
    first = next(rows, None)
    if first is None or first.mem_id == row.node.mem_id:
        return []
    cells = [cell for cell in islice(first.iter(), 20) if cell.tag in ("td", "th")]
    names = [short_text(cell).lower()[:30] for cell in cells]
    if any(map(words.names_role, names)):
        return []
    return [label_of(name) for name in names]
