"""Finds the jobs that a page describes in place, with no link of their own."""

from collections import defaultdict
from itertools import islice

from scrapers.pages import words
from scrapers.pages.card_bounds import CardMatch, read_cards
from scrapers.pages.card_checks import (
    has_facts,
    invites_to_apply,
    is_advert,
    is_closed,
    is_person,
    is_under_openings,
    is_vacancy,
)
from scrapers.pages.cards import Card, assign_fields
from scrapers.pages.inline_titles import could_be_title, is_capitalised, role_titles
from scrapers.pages.links import Candidate, Outline, href_of
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.scoring import MIN_SCORE, PageContext, score_list
from scrapers.pages.text_fields import HEADINGS, MAX_NODES, split_fields
from scrapers.pages.wording import is_other_page

_HEADINGS = ":is(h2, h3, h4, h5, summary)"


def inline_cards(page: Document, outline: Outline, context: PageContext) -> list[Card]:
    """The jobs in titles that name roles. With no link to go by, each needs a sign of a vacancy."""
    titles = role_titles(page, outline)
    main = [title for title in titles if any(e.tag == "h1" for e in title.element.ancestry(3))]
    if len({short_text(title.element.node) for title in main}) != 1:
        return _listed(page, outline, context, titles)
    # A slogan may name a role too, so a list of headings below it comes first.
    cards = _listed(page, outline, context, [t for t in titles if t.element.tag != "h1"])
    is_list = sum(card.is_prominent for card in cards) > 1
    return cards if is_list else _only_job(page, main[0], context) or cards


def _listed(
    page: Document, outline: Outline, context: PageContext, titles: list[Candidate]
) -> list[Card]:
    """The cards of each group of titles that are built alike and score as a list of jobs."""
    groups: dict[object, list[Candidate]] = defaultdict(list)
    for title in titles:
        groups[_kind(title)].append(title)
    _add_other_headings(page, outline, groups)
    cards: list[Card] = []
    taken: set[int] = set()
    searched: set[tuple[int, str]] = set()
    for candidates in groups.values():
        candidates = [
            s for s in candidates if not any(id(e) in taken for e in s.element.ancestry(12))
        ]
        items = read_cards(candidates, {})
        vacancies = sum(is_vacancy(card) for _, card in items)
        if not items or 2 * vacancies < len(items) or score_list(items, context) < MIN_SCORE:
            continue
        # Once a list has titles in headings, plain text is what they describe.
        if cards and candidates[0].element.tag not in HEADINGS:
            continue
        rows = [card for _, card in read_cards(_with_siblings(page, items, searched), {})]
        jobs = [card for card in rows if _is_open_job(card)]
        if _are_jobs(rows) and not _is_placeholder(candidates):
            cards += jobs
            taken.update(id(card.element) for card in jobs)
    return cards + _other_adverts(page, outline, cards) if context.about_jobs else cards


def _other_adverts(page: Document, outline: Outline, jobs: list[Card]) -> list[Card]:
    """The jobs whose headings name no known role, but whose cards have facts and a way to apply.

    They are built like `jobs`. If there are none, they stand under a heading for openings.
    """
    groups: dict[object, list[Candidate]] = defaultdict(list)
    for node in page.tree.css(_HEADINGS):
        if node.mem_id not in outline.chrome:
            title = Candidate(page.element(node), outline.headings.get(node.mem_id, ()))
            groups[_kind(title)].append(title)
    taken = {id(outer) for card in jobs for outer in card.element.ancestry(12)}
    shapes = {(card.element.depth, card.element.get("class")) for card in jobs}
    lists = []
    for titles in groups.values():
        adverts = [
            card
            for title, card in read_cards(titles, {})
            if card.element is not title.element
            and id(card.element) not in taken
            and card.title == short_text(title.element.node)
            and not words.OPENINGS.search(card.title.lower())
            and could_be_title(card.title)
            and is_advert(card)
            and not is_closed(card)
        ]
        if jobs:
            lists.append(
                [c for c in adverts if (c.element.depth, c.element.get("class")) in shapes]
            )
        elif len(adverts) == len(titles):
            lists.append([card for card in adverts if is_under_openings(card)])
    return max(lists, key=len, default=[])


def _is_open_job(card: Card) -> bool:
    titled = words.names_role(card.title.lower()) or could_be_title(card.title) or is_advert(card)
    return titled and is_vacancy(card) and not (is_closed(card) or is_person(card))


def _are_jobs(cards: list[Card]) -> bool:
    """Whether half the cards are jobs by themselves. One step of a process may name a role."""
    return 2 * sum(map(_is_job_by_itself, cards)) >= len(cards)


def _is_job_by_itself(card: Card) -> bool:
    return bool(
        (words.names_role(card.title.lower()) and not is_other_page(card.title))
        or has_facts(card)
        or invites_to_apply(card)
        or any(words.JOB_BOX.search(outer.hint) for outer in card.element.ancestry(3))
    )


def _is_placeholder(titles: list[Candidate]) -> bool:
    """Whether one title is repeated with nothing beside it, for a script to replace."""
    parents = {id(title.element.parent) for title in titles}
    texts = {short_text(title.element.node) for title in titles}
    alone = all(title.element.node.next is None or title.element.tag == "a" for title in titles)
    return len(titles) > 2 and len(texts) == len(parents) == 1 and alone


def _kind(candidate: Candidate) -> object:
    return candidate.element.signature(), candidate.element.hint[:12]


def _add_other_headings(
    page: Document, outline: Outline, groups: dict[object, list[Candidate]]
) -> None:
    """Add the headings that name no known role, but stand in an element named for a job."""
    known = {
        kind: {id(candidate.element) for candidate in candidates}
        for kind, candidates in groups.items()
    }
    boxed: dict[object, list[Candidate]] = defaultdict(list)
    for node in page.tree.css(_HEADINGS):
        element = page.element(node)
        in_box = any(words.JOB_BOX.search(outer.hint) for outer in element.ancestry(4))
        if in_box and node.mem_id not in outline.chrome and could_be_title(short_text(node)[:200]):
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
                cards.append(Card(row, None, split_fields([node])))
    assign_fields(cards)
    return [card for card in cards if words.names_role(card.title.lower()) and _has_button(card)]


def _has_button(card: Card) -> bool:
    """Whether a card has a working button. A filled job, which also lacks a link, has none."""
    inside = islice(card.element.node.traverse(), MAX_NODES)
    return any(node.tag in ("a", "button") and "disabled" not in node.attributes for node in inside)


def _with_siblings(
    page: Document, items: list[CardMatch], searched: set[tuple[int, str]]
) -> list[Candidate]:
    """The titles of `items`, and those of the other rows of their list that are built alike."""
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


def _only_job(page: Document, title: Candidate, context: PageContext) -> list[Card]:
    """The one job of a careers page whose main heading names a role, if one can apply there."""
    text = short_text(title.element.node)
    can_apply = context.about_jobs and is_capitalised(text) and words.APPLY.search(page.text())
    if not (can_apply or words.GENDERS.search(text.lower())):
        return []
    return [card for _, card in read_cards([title], {})]
