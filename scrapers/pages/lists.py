"""Finding the lists on a page, and keeping those that are lists of jobs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise

from selectolax.lexbor import SelectolaxError

from scrapers.pages import words
from scrapers.pages.cards import HEADINGS, Card, Piece, column_names, fill, split
from scrapers.pages.evidence import ENOUGH, Context, is_other_page, weigh
from scrapers.pages.links import Address, Outline, Spot, href_of, outline
from scrapers.pages.markup import Element, Page, short_text
from scrapers.posting import clean_text

_MAX_HEIGHT = 9  # of a card above its link
_LONE_CARD_NODES = 60
_CLEAR_LEAD = 3.5

_Item = tuple[Spot, Card]


@dataclass(slots=True)
class _List:
    items: list[_Item]
    points: float


def job_cards(page: Page) -> list[Card]:
    """The page's jobs in order: links if there are any, or else headings that lead nowhere."""
    found = outline(page)
    title = page.tree.css_first("title")
    name = f"{page.url} {short_text(title) if title else ''}".lower()
    about_jobs = bool(words.JOB.search(name) or words.CAREER.search(name))
    context = Context(Address.of(page.url), about_jobs, found.in_menus - {""})
    return _linked(found, context) or _unlinked(found, context)


def _linked(found: Outline, context: Context) -> list[Card]:
    same_target: dict[str, set[int]] = defaultdict(set)
    groups: dict[object, list[Spot]] = defaultdict(list)
    for spot in found.links:
        same_target[spot.target].add(spot.element.node.mem_id)
        groups[_build(spot.element), spot.address and spot.address.family].append(spot)
    lists = []
    for spots in groups.values():
        if items := _read(spots, same_target):
            lists.append(_List(items, weigh(items, context)))
    best = max((each.points for each in lists), default=0)
    lists.sort(key=lambda each: -each.points)
    chosen = _Chosen()
    for each in lists if best >= ENOUGH else []:
        sure = each.points >= max(ENOUGH, best - _CLEAR_LEAD)
        for spot, card in each.items:
            if sure or chosen.resembles(spot, card, each.points):
                chosen.add(spot, card)
    return [chosen.cards.pop(s.target) for s in found.links if s.target in chosen.cards]


class _Chosen:
    """The jobs so far. A card may have several links, and a job several cards."""

    def __init__(self) -> None:
        self.cards: dict[str, Card] = {}
        self._owners: dict[int, object] = {}
        self._rows: set[tuple[int, str, str]] = set()
        self._families: set[tuple[object, bool]] = set()

    def add(self, spot: Spot, card: Card) -> None:
        if spot.target in self.cards or not spot.address:
            return
        if is_other_page(card.title) and not (spot.address.has_id and card.details):
            return
        if any(id(element) in self._owners for element in spot.element.lineage(_MAX_HEIGHT + 1)):
            return
        self.cards[spot.target] = card
        self._owners[id(card.element)] = card
        self._rows.update(map(_row, [card.element]))
        self._families.add((spot.address.family, spot.address.has_id))

    def resembles(self, spot: Spot, card: Card, points: float) -> bool:
        """Whether a link that is too weak alone belongs with the jobs that are sure."""
        role = words.names_role(card.title.lower())
        if spot.address and (spot.address.family, spot.address.has_id) in self._families:
            return points >= ENOUGH - 1 and (role or spot.address.has_id)
        in_list = any(_row(outer) in self._rows for outer in spot.element.lineage(_MAX_HEIGHT))
        return (in_list and points >= 1) or (role and points >= ENOUGH + 1)


def _row(element: Element) -> tuple[int, str, str]:
    return id(element.parent), element.tag, element.get("class")


def _build(element: Element) -> tuple[object, ...]:
    """What the same link of each card has in common. Later classes often tell cards apart."""
    first = next(iter(element.get("class").split(None, 1)), "")
    name = "" if any(map(str.isdigit, first)) else first
    return name, *(outer.tag for outer in element.lineage(4))


def _read(spots: list[Spot], same_target: dict[str, set[int]]) -> list[_Item]:
    firsts = list({spot.target: spot for spot in reversed(spots)}.values())[::-1]
    heights = [_height(one.element, other.element) for one, other in pairwise(firsts)]
    height = min(heights, default=_MAX_HEIGHT)
    items = []
    columns: dict[int, list[str]] = {}
    for spot in firsts:
        lineage = spot.element.lineage(height + 1)
        if not lineage:
            continue
        element = lineage[-1] if height < _MAX_HEIGHT else _lone_card(spot, lineage)
        if id(element.parent) not in columns:
            columns[id(element.parent)] = column_names(element)
        own = same_target.get(spot.target) or {spot.element.node.mem_id}
        card = Card(element, spot.url, split(element, own, columns[id(element.parent)]))
        if all(words.ACTION.fullmatch(piece.lower) for piece in card.pieces):
            card.pieces = _named_outside(spot, element) + card.pieces
        items.append((spot, card))
    fill([card for _, card in items])
    return [(spot, card) for spot, card in items if card.title]


def _height(one: Element, other: Element) -> int:
    """How far above two links their separate cards reach."""
    ours = {id(element): at for at, element in enumerate(one.lineage(_MAX_HEIGHT + 1))}
    theirs = other.lineage(_MAX_HEIGHT + 1)
    for at, element in enumerate(theirs):
        if id(element) in ours:
            return max(0, min(at, ours[id(element)]) - 1)
    return min(len(ours), len(theirs), _MAX_HEIGHT + 1) - 1


def _lone_card(spot: Spot, lineage: list[Element]) -> Element:
    """With no neighbour to mark its bounds, a card is the nearest thing that looks whole."""
    card = lineage[0]
    for outer in lineage:
        inside = list(islice(outer.node.traverse(), _LONE_CARD_NODES + 1))
        headings = [node for node in inside if node.tag in HEADINGS]
        if outer is not card and (len(inside) > _LONE_CARD_NODES or outer.tag == "main"):
            break
        if len(headings) > 1 or any(_heads_list(node.tag, short_text(node)) for node in headings):
            break
        card = outer
        if outer.tag in ("li", "tr", "article", "details"):
            break
    return card


def _heads_list(tag: str | None, text: str) -> bool:
    return tag == "h1" or bool(words.OPENINGS.search(text.lower()))


def _named_outside(spot: Spot, card: Element) -> list[Piece]:
    """A title for a bare "Apply" link: the heading before it, or else its label."""
    node, pieces = card.node.prev, list[Piece]()
    for _ in range(24):
        if node is None or node.tag == card.tag == "a":
            break
        if node.is_element_node:
            pieces = split(Element(node, card.parent), set(), []) + pieces
            if node.tag in HEADINGS:
                return pieces
        node = node.prev
    label = clean_text(spot.element.get("aria-label") or spot.element.get("title"))
    return [Piece(label, "label", "", True, False, label.lower())] if label else []


def _unlinked(found: Outline, context: Context) -> list[Card]:
    """Jobs that are described on the page itself, under headings or in an accordion."""
    groups: dict[object, list[Spot]] = defaultdict(list)
    for spot in found.headings:
        if spot.element.tag != "h1":
            groups[_build(spot.element), spot.headings[:2]].append(spot)
    cards = []
    for spots in groups.values():
        titles = [short_text(spot.element.node).lower()[:200] for spot in spots]
        if 2 * sum(map(words.names_role, titles)) < len(spots):
            continue
        items = _read(spots, {})
        if items and weigh(items, context) >= ENOUGH:
            cards += [card for _, card in items if not is_other_page(card.title)]
    return cards


def selected_cards(page: Page, selector: str) -> list[Card]:
    """One card for each match of the user's selector, which may be a link, a title or a card."""
    try:
        nodes = page.tree.css(selector)
    except (SelectolaxError, ValueError):
        return []
    cards = []
    choices = [_choices(page, page.element(node)) for node in nodes]
    uses = Counter(url for links in choices for url in links)
    for node, links in zip(nodes, choices, strict=True):
        element = page.element(node)
        url = next((url for url in links if uses[url] == 1), None)
        url = url or (next(iter(links), None) if node.tag == "a" else None)
        own = links[url] if url else set()
        cards.append(Card(element, url, split(element, own, column_names(element))))
    fill(cards)
    untitled = [
        Spot(c.element, (), c.url, Address.of(c.url)) for c in cards if c.url and not c.title
    ]
    return [card for card in cards if card.title] + [card for _, card in _read(untitled, {})]


def _choices(page: Page, element: Element) -> dict[str, set[int]]:
    """The addresses in an element, or else around it, each with the nodes that lead there."""
    for outer in element.lineage(4):
        links: dict[str, set[int]] = defaultdict(set)
        for node in islice(outer.node.traverse(), 150):
            if node.is_element_node and (url := page.resolve(href_of(node))):
                links[url].add(node.mem_id)
        if links:
            return links
    return {}
