"""Reads the cards that the CSS selector of a catalog's row matches."""

from collections import Counter, defaultdict
from itertools import islice

from selectolax.lexbor import SelectolaxError

from scrapers.pages.card_bounds import read_cards
from scrapers.pages.cards import Card, assign_fields
from scrapers.pages.links import Address, Candidate, href_of
from scrapers.pages.markup import Document, Element
from scrapers.pages.text_fields import MAX_NODES, column_labels, split_fields


def selected_cards(page: Document, selector: str) -> list[Card]:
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
        fields = split_fields([element.node], links[url] if url else (), column_labels(element))
        cards.append(Card(element, url, fields))
    assign_fields(cards)
    _widen(cards)
    cards = [card for card in cards if card.title]
    titles = Counter(url for url, _ in {(card.url, card.title) for card in cards})
    for card in cards:
        card.shares_url = titles[card.url] > 1
    return cards


def _widen(cards: list[Card]) -> None:
    """Fill the fields of a match that is only a title or a link from the card around it."""
    bare = {id(card.element): card for card in cards if len(card.fields) < 2}
    candidates = [Candidate(c.element, (), c.url, Address.of(c.url or "")) for c in bare.values()]
    for candidate, wider in read_cards(candidates, {}):
        card = bare[id(candidate.element)]
        card.title, card.location = card.title or wider.title, card.location or wider.location
        card.full_title = card.full_title or (wider.full_title if card.title == wider.title else "")
        card.department, card.date = wider.department, wider.date


def _choices(page: Document, element: Element) -> dict[str, set[int]]:
    """The addresses in an element, or else around it, each with the nodes that lead there."""
    for outer in element.ancestry(4):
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
