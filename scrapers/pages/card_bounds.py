"""Finds the element that holds each card of a list, from one link or heading in each."""

from collections.abc import Collection, Mapping
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.cards import Card, assign_fields
from scrapers.pages.links import Candidate
from scrapers.pages.markup import Element, short_text
from scrapers.pages.text_fields import HEADINGS, FieldLabel, TextField, column_labels, split_fields
from scrapers.pages.wording import is_action
from scrapers.posting import clean_text

MAX_HEIGHT = 12  # of a card above its link
_LONE_CARD_NODES = 60
_LONE_CARD_LINKS = 4
_MAX_NEIGHBOURS = 24

CardMatch = tuple[Candidate, Card]


def read_cards(
    candidates: list[Candidate], links: Mapping[str, Collection[int]]
) -> list[CardMatch]:
    """A card for each candidate with a title. `links` has the nodes that lead to each target."""
    heights = (_height(one.element, other.element) for one, other in pairwise(candidates))
    height = min(heights, default=MAX_HEIGHT)
    ancestries = [
        candidate.element.ancestry(height + 1) or [candidate.element] for candidate in candidates
    ]
    elements = [each[-1] if height < MAX_HEIGHT else _lone_card(each) for each in ancestries]
    starts = {element.node.mem_id for element in elements}
    columns: dict[int, list[FieldLabel | None]] = {}
    items = []
    for candidate, element in zip(candidates, elements, strict=True):
        if id(element.parent) not in columns:
            columns[id(element.parent)] = column_labels(element)
        own = links.get(candidate.target) or (candidate.element.node.mem_id,)
        fields = split_fields(_own_nodes(element), own, columns[id(element.parent)])
        if all(is_action(part.lower) for part in fields):
            fields = _fields_before(candidate, element, starts) + fields
        elif len(fields) == 1 and element.tag not in ("li", "tr", "article"):
            fields = split_fields([element.node, *_following(element, starts)], own)
        prominent = bool(candidate.url) or candidate.element.tag in HEADINGS
        items.append(
            (candidate, Card(element, candidate.url, fields, candidate.headings, prominent))
        )
    assign_fields([card for _, card in items])
    return [(candidate, card) for candidate, card in items if card.title]


def _own_nodes(card: Element) -> list[LexborNode]:
    """A card's nodes, without the next card, which an unclosed one contains."""
    last, name = card.node.last_child, card.get("class")
    if name and last is not None and last.tag == card.tag and last.attrs.get("class") == name:
        before = list(islice(card.node.iter(include_text=True), _MAX_NEIGHBOURS))[:-1]
        if any(n.tag == "a" for node in before for n in islice(node.traverse(), 20)):
            return before
    return [card.node]


def _height(one: Element, other: Element) -> int:
    """How many levels above two links their cards are: one below their common ancestor."""
    height = -1
    ours: Element | None = one
    theirs: Element | None = other
    while ours and theirs and ours is not theirs and height < MAX_HEIGHT:
        lead = ours.depth - theirs.depth
        if abs(lead) > MAX_HEIGHT:
            return MAX_HEIGHT
        if lead >= 0:
            ours, height = ours.parent, height + 1
        if lead <= 0:
            theirs = theirs.parent
    return max(0, height)


def _lone_card(ancestry: list[Element]) -> Element:
    """The card of a list's only job: the link's nearest ancestor that looks like a whole card."""
    card = ancestry[0]
    for outer in ancestry[1:]:
        if card.tag in ("li", "tr", "article", "details") and not _is_only_button(card):
            break
        inside = list(islice(outer.node.traverse(), _LONE_CARD_NODES + 1))
        headings = [node for node in inside if node.tag in HEADINGS and node.tag != "dt"]
        if (
            len(inside) > _LONE_CARD_NODES
            or outer.tag == "main"
            or any(map(_is_list_heading, headings))
        ):
            break
        if len({node.tag for node in headings}) < len(headings) and not _is_only_button(card):
            break
        if len({node.attrs.get("href") for node in inside if node.tag == "a"}) > _LONE_CARD_LINKS:
            break
        nested = (outer.tag, outer.get("class")) == (card.tag, card.get("class") or None)
        whole = nested or outer.tag == "section" or _has_twin(card)
        if (
            whole
            and not _is_only_button(card)
            and (card is not ancestry[0] or outer.tag != "section")
        ):
            break
        card = outer
    return card


def _is_only_button(element: Element) -> bool:
    return all(is_action(part.lower) for part in split_fields([element.node]))


def _is_list_heading(node: LexborNode) -> bool:
    text = short_text(node).lower()[:100]
    return not words.names_role(text) and (node.tag == "h1" or bool(words.OPENINGS.search(text)))


def _has_twin(element: Element) -> bool:
    """Whether a neighbour is built the same way, as another card would be."""
    if not element.parent or element.tag == "td":
        return False
    shape = _shape(element.node)
    return any(
        node.mem_id != element.node.mem_id and node.tag == element.tag and _shape(node) == shape
        for node in islice(element.parent.node.iter(), _MAX_NEIGHBOURS)
    ) and (len(shape) > 2 or element.tag == "a" or shape[-1] == "a")


def _shape(node: LexborNode) -> list[str | None]:
    return [node.attributes.get("class"), *(inner.tag for inner in islice(node.traverse(), 4))]


def _following(element: Element, starts: set[int]) -> list[LexborNode]:
    """The nodes between a title and the next, for a list with no element around each job."""
    nodes: list[LexborNode] = []
    is_bold = _is_bold_paragraph(element)
    node = element.node.next
    while node is not None and len(nodes) < _MAX_NEIGHBOURS and node.mem_id not in starts:
        tag = node.tag or ""
        if tag == "hr" or (tag in HEADINGS and not (element.tag in HEADINGS and tag > element.tag)):
            break
        alike = node.attributes.get("class") == element.attributes.get("class")
        if tag == element.tag and alike and not is_bold:
            break
        nodes.append(node)
        node = node.next
    return nodes


def _is_bold_paragraph(element: Element) -> bool:
    """Whether a paragraph is all bold, as editors of rich text write a heading."""
    child = element.node.first_child
    bold = child is not None and child.next is None and child.tag in ("b", "strong")
    return element.tag == "p" and bold


def _is_tile(node: LexborNode) -> bool:
    """Whether a node with a heading follows one that is built alike, as in a row of benefits."""
    if not node.is_element_node or not node.attributes.get("class"):
        return False
    before = node.prev
    if before is not None and before.is_empty_text_node:
        before = before.prev
    shape = _shape(node)
    alike = before is not None and before.is_element_node and _shape(before) == shape
    return alike and not HEADINGS.isdisjoint(shape[2:])


def _is_other_list(node: LexborNode) -> bool:
    inside = [inner.tag for inner in islice(node.traverse(), _LONE_CARD_NODES)]
    return inside.count("a") > 1 or (len(inside) == _LONE_CARD_NODES and node.tag == "div")


def _fields_before(candidate: Candidate, card: Element, starts: set[int]) -> list[TextField]:
    """The fields for a bare "Apply" link: the text back to a heading or link, and its label."""
    image = candidate.element.node.first_child
    alt = clean_text(image.attrs.get("alt")) if image is not None and image.tag == "img" else ""
    if words.names_role(alt.lower()):  # Logos and icons have such texts too.
        return [TextField(alt, alt.lower(), "label")]
    nodes: list[LexborNode] = []
    node = card.node.prev
    while node is not None and len(nodes) < _MAX_NEIGHBOURS and node.mem_id not in starts:
        if node.tag == "hr" or (node.tag in HEADINGS and _is_list_heading(node)):
            break
        if node.tag == "section" or _is_other_list(node) or _is_tile(node):
            break
        nodes.append(node)
        if node.tag in HEADINGS and words.names_role(short_text(node).lower()[:200]):
            break
        node = node.prev
    fields = split_fields(reversed(nodes))
    label = clean_text(candidate.element.get("aria-label") or candidate.element.get("title"))
    return [*fields, TextField(label, label.lower(), "label")] if label else fields
