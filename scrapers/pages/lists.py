"""Finding the lists of links on a page, and keeping those that are lists of jobs."""

import re
from collections import Counter, defaultdict
from itertools import islice

from selectolax.lexbor import SelectolaxError

from scrapers.pages import words
from scrapers.pages.card_bounds import MAX_HEIGHT, CardMatch, read_cards
from scrapers.pages.cards import Card, assign_fields, is_action, is_place
from scrapers.pages.links import Address, Candidate, Outline, href_of
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.scoring import (
    MIN_SCORE,
    PageContext,
    is_closed,
    is_other_page,
    link_prescore,
    score_list,
)
from scrapers.pages.text_fields import MAX_NODES, column_labels, split

_CLEAR_LEAD = 3.5
_HOPELESS = -3.0
_FORM = re.compile(r"(?:contact|kontakt|appl(?:y|ication)|bewerb|candidat)[^/?=]*$")


def linked_cards(outline: Outline, context: PageContext) -> list[Card]:
    """The jobs that the page links to, in order."""
    nodes: dict[str, set[int]] = defaultdict(set)
    groups: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in outline.links:
        nodes[candidate.target].add(candidate.element.node.mem_id)
        groups[
            candidate.element.signature(), candidate.address and candidate.address.family
        ].append(candidate)
    lists: list[tuple[float, list[CardMatch]]] = []
    settled: set[str] = set()
    for candidates in groups.values():
        if (
            all(candidate.target in settled for candidate in candidates)
            or link_prescore(candidates, context) <= _HOPELESS
        ):
            continue
        if len(candidates) < 3 and _turns_page(candidates[0]):
            continue
        if items := _read(candidates, nodes):
            lists.append((score_list(items, context), items))
            if lists[-1][0] >= MIN_SCORE + _CLEAR_LEAD:
                settled.update(candidate.target for candidate, _ in items)
    lists.sort(key=lambda each: -each[0])
    chosen = _Chosen()
    for points, items in lists:
        sure = points >= max(MIN_SCORE, lists[0][0] - _CLEAR_LEAD)
        for candidate, card in items:
            if sure or chosen.resembles(candidate, card, points):
                chosen.add(candidate, card)
                # A list that is grouped by place says it once, above each group.
                if not card.location and candidate.headings and is_place(candidate.headings[-1]):
                    card.location = outline.spelt[candidate.headings[-1]]
    return [
        chosen.cards[id(candidate)] for candidate in outline.links if id(candidate) in chosen.cards
    ]


def _read(candidates: list[Candidate], nodes: dict[str, set[int]]) -> list[CardMatch]:
    """Links to one address are one job, unless each is the "Apply" of another title."""
    uses = Counter(candidate.target for candidate in candidates)
    named = {s.target for s in candidates if uses[s.target] == 1 or s.has_id or not _applies(s)}
    apart: dict[object, Candidate] = {}
    for candidate in candidates:
        apart.setdefault(
            candidate.target if candidate.target in named else id(candidate), candidate
        )
    items = read_cards(list(apart.values()), nodes)
    titles = Counter(
        target for target, _ in {(candidate.target, card.title) for candidate, card in items}
    )
    for candidate, card in items:
        # The form is known for one even when a single job is left, so that its key stays.
        card.shares_url = titles[candidate.target] > 1 or _is_form(candidate, card)
    return items


def _turns_page(candidate: Candidate) -> bool:
    """A job's own "See more" leads to an address with no page number."""
    text = short_text(candidate.element.node, 8).lower()[:50]
    numbered = candidate.address and re.search(
        r"page|offset|start|cursor", candidate.address.query.lower()
    )
    return bool(numbered) and words.turns_page(text)


def _applies(candidate: Candidate) -> bool:
    return is_action(short_text(candidate.element.node).lower())


def _is_form(candidate: Candidate, card: Card) -> bool:
    if not candidate.address or candidate.has_id or not _FORM.search(candidate.address.rest):
        return False
    in_address = set(words.WORD.findall(candidate.address.rest))
    return in_address.isdisjoint(words.WORD.findall(card.title.lower())) and _applies(candidate)


class _Chosen:
    """The jobs so far. A card may have several links, and a job several cards."""

    def __init__(self) -> None:
        self.cards: dict[int, Card] = {}
        self._targets: set[str] = set()
        self._elements: set[int] = set()
        self._holders: set[tuple[int, str]] = set()
        self._rows: set[tuple[int, str, str]] = set()
        self._families: set[tuple[object, bool]] = set()

    def add(self, candidate: Candidate, card: Card) -> None:
        if (candidate.target in self._targets and not card.shares_url) or not candidate.address:
            return
        if is_closed(candidate, card):
            return
        if is_other_page(card.title) and not (candidate.has_id and self._is_like_others(card)):
            return
        if (id(card.element), card.title) in self._holders or self._is_inside(candidate, card):
            return
        self.cards[id(candidate)] = card
        self._targets.add(candidate.target)
        self._elements.add(id(card.element))
        self._holders.update((id(outer), card.title) for outer in card.element.ancestry(MAX_HEIGHT))
        self._rows.add(_row(card.element))
        self._families.add((candidate.address.family, candidate.has_id))

    def _is_like_others(self, card: Card) -> bool:
        """A job may be called "Sales". One that is called "Back to all jobs" has no details."""
        return bool(card.details) or not words.OPENINGS.search(card.title.lower())

    def _is_inside(self, candidate: Candidate, card: Card) -> bool:
        """Whether a link is a further one in a card that is taken."""
        for outer in candidate.element.ancestry(MAX_HEIGHT + 1):
            if id(outer) in self._elements:
                nested = outer is not card.element and _row(outer)[1:] == _row(card.element)[1:]
                return not (nested and outer.get("class"))
        return False

    def resembles(self, candidate: Candidate, card: Card, points: float) -> bool:
        """Whether a link that is too weak alone belongs with the jobs that are sure."""
        role = words.names_role(card.title.lower())
        if candidate.address and (candidate.address.family, candidate.has_id) in self._families:
            return points >= MIN_SCORE - 1 and (role or candidate.has_id)
        in_list = _row(card.element) in self._rows and (role or bool(card.details))
        return (in_list and points >= 1) or (role and points >= MIN_SCORE + 1)


def _row(element: Element) -> tuple[int, str, str]:
    return id(element.parent), element.tag, element.get("class")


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
        fields = split([element.node], links[url] if url else (), column_labels(element))
        cards.append(Card(element, url, fields))
    assign_fields(cards)
    _widen(cards)
    cards = [card for card in cards if card.title]
    titles = Counter(url for url, _ in {(card.url, card.title) for card in cards})
    for card in cards:
        card.shares_url = titles[card.url] > 1
    return cards


def _widen(cards: list[Card]) -> None:
    """A match that is only a title or a link gets what it lacks from the card around it."""
    bare = {id(card.element): card for card in cards if len(card.fields) < 2}
    candidates = [Candidate(c.element, (), c.url, Address.of(c.url or "")) for c in bare.values()]
    for candidate, wider in read_cards(candidates, {}):
        card = bare[id(candidate.element)]
        card.title, card.location = card.title or wider.title, card.location or wider.location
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
