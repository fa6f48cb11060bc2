"""Finding the lists of links on a page, and keeping those that are lists of jobs."""

import re
from collections import Counter, defaultdict
from itertools import islice

from selectolax.lexbor import SelectolaxError

from scrapers.pages import words
from scrapers.pages.bounds import MAX_HEIGHT, Item, read_cards
from scrapers.pages.cards import Card, fill, is_action, is_place
from scrapers.pages.evidence import ENOUGH, Context, is_closed, is_other_page, promise, weigh
from scrapers.pages.links import Address, Outline, Spot, href_of
from scrapers.pages.markup import Element, Page, short_text
from scrapers.pages.pieces import MAX_NODES, column_labels, split

_CLEAR_LEAD = 3.5
_HOPELESS = -3.0
_FORM = re.compile(r"(?:contact|kontakt|appl(?:y|ication)|bewerb|candidat)[^/?=]*$")


def linked_cards(outline: Outline, context: Context) -> list[Card]:
    """The jobs that the page links to, in order."""
    nodes: dict[str, set[int]] = defaultdict(set)
    groups: dict[object, list[Spot]] = defaultdict(list)
    for spot in outline.links:
        nodes[spot.target].add(spot.element.node.mem_id)
        groups[spot.element.build(), spot.address and spot.address.family].append(spot)
    lists: list[tuple[float, list[Item]]] = []
    settled: set[str] = set()
    for spots in groups.values():
        if all(spot.target in settled for spot in spots) or promise(spots, context) <= _HOPELESS:
            continue
        if len(spots) < 3 and _turns_page(spots[0]):
            continue
        if items := _read(spots, nodes):
            lists.append((weigh(items, context), items))
            if lists[-1][0] >= ENOUGH + _CLEAR_LEAD:
                settled.update(spot.target for spot, _ in items)
    lists.sort(key=lambda each: -each[0])
    chosen = _Chosen()
    for points, items in lists:
        sure = points >= max(ENOUGH, lists[0][0] - _CLEAR_LEAD)
        for spot, card in items:
            if sure or chosen.resembles(spot, card, points):
                chosen.add(spot, card)
                # A list that is grouped by place says it once, above each group.
                if not card.location and spot.headings and is_place(spot.headings[-1]):
                    card.location = outline.spelt[spot.headings[-1]]
    return [chosen.cards[id(spot)] for spot in outline.links if id(spot) in chosen.cards]


def _read(spots: list[Spot], nodes: dict[str, set[int]]) -> list[Item]:
    """Links to one address are one job, unless each is the "Apply" of another title."""
    uses = Counter(spot.target for spot in spots)
    named = {s.target for s in spots if uses[s.target] == 1 or s.has_id or not _applies(s)}
    apart: dict[object, Spot] = {}
    for spot in spots:
        apart.setdefault(spot.target if spot.target in named else id(spot), spot)
    items = read_cards(list(apart.values()), nodes)
    titles = Counter(target for target, _ in {(spot.target, card.title) for spot, card in items})
    for spot, card in items:
        # The form is known for one even when a single job is left, so that its key stays.
        card.shares_url = titles[spot.target] > 1 or _is_form(spot, card)
    return items


def _turns_page(spot: Spot) -> bool:
    """A job's own "See more" leads to an address with no page number."""
    text = short_text(spot.element.node, 8).lower()[:50]
    numbered = spot.address and re.search(r"page|offset|start|cursor", spot.address.query.lower())
    return bool(numbered) and words.turns_page(text)


def _applies(spot: Spot) -> bool:
    return is_action(short_text(spot.element.node).lower())


def _is_form(spot: Spot, card: Card) -> bool:
    if not spot.address or spot.has_id or not _FORM.search(spot.address.rest):
        return False
    in_address = set(words.WORD.findall(spot.address.rest))
    return in_address.isdisjoint(words.WORD.findall(card.title.lower())) and _applies(spot)


class _Chosen:
    """The jobs so far. A card may have several links, and a job several cards."""

    def __init__(self) -> None:
        self.cards: dict[int, Card] = {}
        self._targets: set[str] = set()
        self._elements: set[int] = set()
        self._holders: set[tuple[int, str]] = set()
        self._rows: set[tuple[int, str, str]] = set()
        self._families: set[tuple[object, bool]] = set()

    def add(self, spot: Spot, card: Card) -> None:
        if (spot.target in self._targets and not card.shares_url) or not spot.address:
            return
        if is_closed(spot, card):
            return
        if is_other_page(card.title) and not (spot.has_id and self._is_like_others(card)):
            return
        if (id(card.element), card.title) in self._holders or self._is_inside(spot, card):
            return
        self.cards[id(spot)] = card
        self._targets.add(spot.target)
        self._elements.add(id(card.element))
        self._holders.update((id(outer), card.title) for outer in card.element.lineage(MAX_HEIGHT))
        self._rows.add(_row(card.element))
        self._families.add((spot.address.family, spot.has_id))

    def _is_like_others(self, card: Card) -> bool:
        """A job may be called "Sales". One that is called "Back to all jobs" has no details."""
        return bool(card.details) or not words.OPENINGS.search(card.title.lower())

    def _is_inside(self, spot: Spot, card: Card) -> bool:
        """Whether a link is a further one in a card that is taken."""
        for outer in spot.element.lineage(MAX_HEIGHT + 1):
            if id(outer) in self._elements:
                nested = outer is not card.element and _row(outer)[1:] == _row(card.element)[1:]
                return not (nested and outer.get("class"))
        return False

    def resembles(self, spot: Spot, card: Card, points: float) -> bool:
        """Whether a link that is too weak alone belongs with the jobs that are sure."""
        role = words.names_role(card.title.lower())
        if spot.address and (spot.address.family, spot.has_id) in self._families:
            return points >= ENOUGH - 1 and (role or spot.has_id)
        in_list = _row(card.element) in self._rows and (role or bool(card.details))
        return (in_list and points >= 1) or (role and points >= ENOUGH + 1)


def _row(element: Element) -> tuple[int, str, str]:
    return id(element.parent), element.tag, element.get("class")


def selected_cards(page: Page, selector: str) -> list[Card]:
    """One card for each match of the user's selector, which may be a link, a title or a card."""
    try:
        elements = [page.element(node) for node in page.tree.css(selector)]
    except (SelectolaxError, ValueError):
        return []
    choices = [_choices(page, element) for element in elements]
    uses = Counter(url for links in choices for url in links)
    cards = []
    for element, links in zip(elements, choices, strict=True):
        url = min(links, key=uses.__getitem__, default=None)
        pieces = split([element.node], links[url] if url else (), column_labels(element))
        cards.append(Card(element, url, pieces))
    fill(cards)
    _widen(cards)
    cards = [card for card in cards if card.title]
    titles = Counter(url for url, _ in {(card.url, card.title) for card in cards})
    for card in cards:
        card.shares_url = titles[card.url] > 1
    return cards


def _widen(cards: list[Card]) -> None:
    """A match that is only a title or a link gets what it lacks from the card around it."""
    bare = {id(card.element): card for card in cards if len(card.pieces) < 2}
    spots = [Spot(c.element, (), c.url, Address.of(c.url or "")) for c in bare.values()]
    for spot, wider in read_cards(spots, {}):
        card = bare[id(spot.element)]
        card.title, card.location = card.title or wider.title, card.location or wider.location
        card.department, card.date = wider.department, wider.date


def _choices(page: Page, element: Element) -> dict[str, set[int]]:
    """The addresses in an element, or else around it, each with the nodes that lead there."""
    for outer in element.lineage(4):
        links: dict[str, set[int]] = defaultdict(set)
        for node in islice(outer.node.traverse(), MAX_NODES):
            if node.is_element_node and (url := page.resolve(href_of(node))):
                links[url].add(node.mem_id)
        if links or outer.tag in ("li", "tr", "article", "details") or _is_crowded(outer):
            return links
    return {}


def _is_crowded(element: Element) -> bool:
    """Whether the parent holds more than one job's worth."""
    parent = element.parent
    return not parent or next(islice(parent.node.iter(), 8, None), None) is not None
