"""Jobs that are described on the page itself and have no address of their own."""

from collections import defaultdict
from itertools import islice

from scrapers.pages import words
from scrapers.pages.card_bounds import CardMatch, read_cards
from scrapers.pages.cards import Card, assign_fields, is_sentence
from scrapers.pages.links import Candidate, Outline, href_of
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.scoring import (
    MIN_SCORE,
    PageContext,
    is_closed,
    is_other_page,
    is_vacancy,
    score_list,
)
from scrapers.pages.text_fields import HEADINGS, MAX_NODES, split

_MAX_TITLE = 100


def inline_cards(page: Document, outline: Outline, context: PageContext) -> list[Card]:
    """With no links to go by, each job needs a sign that it is a vacancy."""
    groups: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in _titles(page, outline):
        if candidate.element.tag == "h1" or any(
            e.tag == "h1" for e in candidate.element.ancestry(3)
        ):
            return _single(page, candidate)
        groups[_kind(candidate)].append(candidate)
    _add_other_headings(page, outline, groups)
    cards: list[Card] = []
    taken: set[int] = set()
    searched: set[tuple[int, str]] = set()
    for candidates in groups.values():
        candidates = [
            s for s in candidates if not any(id(e) in taken for e in s.element.ancestry(12))
        ]
        items = read_cards(candidates, {})
        vacancies = sum(is_vacancy(candidate, card) for candidate, card in items)
        if not items or 2 * vacancies < len(items) or score_list(items, context) < MIN_SCORE:
            continue
        # Once a list has titles in headings, plain text is what they describe.
        if cards and candidates[0].element.tag not in HEADINGS:
            continue
        for candidate, card in read_cards(_with_siblings(page, items, searched), {}):
            role = words.names_role(card.title.lower())
            is_open = is_vacancy(candidate, card) and not is_closed(candidate, card)
            if is_open and (role or _could_be_title(card.title)):
                cards.append(card)
                taken.add(id(card.element))
    return cards


def _kind(candidate: Candidate) -> object:
    return candidate.element.signature(), candidate.element.hint[:12]


def _add_other_headings(
    page: Document, outline: Outline, groups: dict[object, list[Candidate]]
) -> None:
    """Headings that name no known role count where the markup calls each one's box a job."""
    known = {
        kind: {id(candidate.element) for candidate in candidates}
        for kind, candidates in groups.items()
    }
    boxed: dict[object, list[Candidate]] = defaultdict(list)
    for node in page.tree.css(":is(h2, h3, h4, h5, summary)"):
        element = page.element(node)
        in_box = any(words.JOB_BOX.search(outer.hint) for outer in element.ancestry(4))
        if in_box and node.mem_id not in outline.framed and _could_be_title(short_text(node)[:200]):
            candidate = Candidate(element, outline.headings.get(node.mem_id, ())[:-1])
            boxed[_kind(candidate)].append(candidate)
    for kind, candidates in boxed.items():
        titles = {short_text(candidate.element.node) for candidate in candidates}
        covers = known.get(kind, set()) <= {id(candidate.element) for candidate in candidates}
        # Beside a list of known roles, other headings are its groups or its adverts' sections.
        if covers and len(titles) > 1 and (kind in known or not known):
            groups[kind] = candidates


def unlinked_neighbours(page: Document, linked: list[Card]) -> list[Card]:
    """In a list of links, the jobs that have none, as when one is applied for by mail."""
    taken = {card.element.node.mem_id for card in linked}
    models = {id(card.element.parent): card.element for card in linked if card.details}
    cards = []
    for model in models.values():
        for node in model.parent.node.iter() if model.parent and model.get("class") else ():
            if node.mem_id in taken or node.tag != model.tag:
                continue
            row = page.element(node)
            leads = any(
                page.resolve(href_of(inner))
                for inner in islice(node.traverse(), MAX_NODES)
                if inner.is_element_node
            )
            if row.get("class") == model.get("class") and not leads and not row.is_hidden():
                cards.append(Card(row, None, split([node])))
    assign_fields(cards)
    return [card for card in cards if words.names_role(card.title.lower()) and _invites(card)]


def _invites(card: Card) -> bool:
    """A job that is filled loses its link too, and then has no button left."""
    inside = islice(card.element.node.traverse(), MAX_NODES)
    return any(node.tag in ("a", "button") and "disabled" not in node.attributes for node in inside)


def _titles(page: Document, outline: Outline) -> list[Candidate]:
    """The elements whose own text reads like the name of a job."""
    found: dict[int, Candidate] = {}
    headings: tuple[str, ...] = ()
    for node in page.tree.body.traverse(include_text=True) if page.tree.body else ():
        if not node.is_text_node:
            headings = outline.headings.get(node.mem_id, headings)
            continue
        text = (node.text_content or "").strip()
        parent = node.parent if 2 < len(text) <= _MAX_TITLE else None
        if parent is None or parent.mem_id in outline.framed:
            continue
        if not words.names_role(lower := text.lower()):
            # Document builders often have bold text stand for a heading.
            if parent.tag in ("b", "strong") and words.ALL_JOBS.fullmatch(lower):
                headings = (*headings[-1:], lower)
            continue
        if not _could_be_title(text):
            continue
        element = page.element(parent)
        around = element.ancestry(4)
        if any(outer.tag in ("label", "blockquote", "figcaption", "cite") for outer in around):
            continue
        heading = next((outer for outer in around if outer.tag in HEADINGS), None)
        if heading or _is_capitalised(text):
            found.setdefault(id(heading or element), Candidate(heading or element, headings))
    return list(found.values())


def _could_be_title(text: str) -> bool:
    lower = text.lower()
    prose = is_sentence(lower) or words.ADDRESSES_READER.search(lower)
    return not (prose or is_other_page(text) or words.JOB_AD_SECTION.match(lower))


def _is_capitalised(text: str) -> bool:
    parts = words.WORD.findall(text)
    small = sum(part[0].islower() for part in parts if len(part) > 3)
    return small <= 1 and not text[0].islower() and not text.endswith(".")


def _with_siblings(
    page: Document, items: list[CardMatch], searched: set[tuple[int, str]]
) -> list[Candidate]:
    """The rows of a list whose titles name no known role are jobs all the same."""
    known = {id(card.element): candidate for candidate, card in items}
    candidates: dict[int, Candidate] = {}

    for candidate, card in items:
        parent = card.element.parent
        if parent and (id(parent), card.element.tag) not in searched:
            searched.add((id(parent), card.element.tag))
            for node in parent.node.iter():
                row = page.element(node) if node.tag == card.element.tag else None
                if row and (twin := known.get(id(row)) or _counterpart(page, row, candidate, card)):
                    candidates[id(twin.element)] = twin
        candidates.setdefault(id(candidate.element), candidate)
    return list(candidates.values())


def _counterpart(
    page: Document, row: Element, candidate: Candidate, card: Card
) -> Candidate | None:
    if row.get("class") != card.element.get("class") or row.tag == "p":
        return None
    for node in islice(row.node.traverse(), 40):
        if (
            node.tag == candidate.element.tag
            and page.element(node).signature() == candidate.element.signature()
        ):
            return Candidate(page.element(node), candidate.headings)
    return None


def _single(page: Document, candidate: Candidate) -> list[Card]:
    """A page whose main heading names a role is that job's own, if one can apply on it."""
    body = page.tree.body
    title = short_text(candidate.element.node).lower()
    if not (
        words.GENDERS.search(title)
        or (body and words.APPLY.search(body.text(separator=" ").lower()))
    ):
        return []
    return [card for _, card in read_cards([candidate], {})]
