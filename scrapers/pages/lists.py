"""Groups a page's links into lists by their markup and addresses, and keeps the lists of jobs."""

import re
from collections import Counter, defaultdict
from urllib.parse import parse_qsl

from scrapers.pages import control_words, words
from scrapers.pages.card_bounds import MAX_HEIGHT, CardMatch, read_cards
from scrapers.pages.card_checks import invites_to_apply, is_closed, is_person
from scrapers.pages.cards import Card
from scrapers.pages.links import PAGING, Candidate, Outline
from scrapers.pages.markup import Element, short_text
from scrapers.pages.scoring import MIN_SCORE, PageContext, link_prescore, score_list
from scrapers.pages.wording import is_action, is_other_page, is_place
from scrapers.posting import url_key

_CLEAR_LEAD = 3.5
_HOPELESS = -3.0
# The names of the parameters that filter a list.
_FACET = re.compile(
    r"categor|kategor|depart|team|locat|standort|city|country|region|area|bereich|filter|facet"
    r"|type|tag|keyword|search|query|level|function|brand|^[qk]$|^loc$|^cat$"
)
_CONTACT = re.compile(r"(?:contact|kontakt)[^/]*$")
_MAX_TAGS = 60
_FORM = re.compile(r"(?:contact|kontakt|appl(?:y|ication)|bewerb|candidat)[^/?=]*$")


def linked_cards(outline: Outline, context: PageContext) -> list[Card]:
    """The jobs that the page links to, in order."""
    nodes: dict[str, set[int]] = defaultdict(set)
    groups: dict[object, list[Candidate]] = defaultdict(list)
    alike: dict[object, list[Candidate]] = defaultdict(list)
    for link in outline.links:
        nodes[link.target].add(link.element.node.mem_id)
        signature = link.element.signature()
        groups[signature, link.address and link.address.family].append(link)
        alike[signature].append(link)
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
        items = _read(candidates, nodes)
        if items and not (_are_filters(items) or _are_searches(items, alike)):
            lists.append((score_list(items, context), items))
            if lists[-1][0] >= MIN_SCORE + _CLEAR_LEAD:
                settled.update(candidate.target for candidate, _ in items)
    lists.sort(key=lambda each: -each[0])
    chosen = _ChosenCards()
    for points, items in lists:
        sure = points >= max(MIN_SCORE, lists[0][0] - _CLEAR_LEAD)
        for candidate, card in items:
            if sure or chosen.resembles(candidate, card, points):
                chosen.add(candidate, card)
                # A list that is grouped by place says it once, above each group.
                if not card.location and candidate.headings and is_place(candidate.headings[-1]):
                    card.location = outline.spelling[candidate.headings[-1]]
    return [
        chosen.cards[id(candidate)] for candidate in outline.links if id(candidate) in chosen.cards
    ]


def _read(candidates: list[Candidate], nodes: dict[str, set[int]]) -> list[CardMatch]:
    """A card for each address, or for each link where "Apply" links share one form."""
    uses = Counter(candidate.target for candidate in candidates)
    if len(uses) == 1 < len(candidates) and (sharing := _sharing_one_form(candidates, nodes)):
        return sharing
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
        # A shared form is recognised even when one job is left, so that its key stays.
        card.shares_url = titles[candidate.target] > 1 or _is_form(candidate, card)
    return items


def _sharing_one_form(candidates: list[Candidate], nodes: dict[str, set[int]]) -> list[CardMatch]:
    """The cards of links with one address, if those are the "Apply" buttons of several roles."""
    items = read_cards(candidates, nodes) if all(map(_applies, candidates)) else []
    roles = {card.title for _, card in items if words.names_role(card.title.lower())}
    for _, card in items:
        card.shares_url = True
    return items if len(roles) > 1 else []


def _are_filters(items: list[CardMatch]) -> bool:
    """Whether the links lead to one page, and differ only in parameters that filter its list."""
    if not all("?" in (candidate.url or "") for candidate, _ in items):
        return False
    keys = [url_key(candidate.url or "").partition("?") for candidate, _ in items]
    if len({path for path, _, _ in keys}) > 1 or any(invites_to_apply(card) for _, card in items):
        return False
    uses = Counter(pair for _, _, query in keys for pair in parse_qsl(query))
    varying = {name for (name, _), count in uses.items() if count < len(keys) or count == 1}
    # Of a name such as `tx_search[job][]`, only the last word counts.
    names = {name.lower().rstrip("[]0123456789").rpartition("[")[2] for name in varying} - PAGING
    return bool(names) and all(map(_FACET.search, names))


def _are_searches(items: list[CardMatch], alike: dict[object, list[Candidate]]) -> bool:
    """Whether bare links stand among others such as "Design jobs", as saved searches do."""
    if 2 * sum(bool(card.details) or candidate.has_id for candidate, card in items) >= len(items):
        return False
    links = alike[items[0][0].element.signature()][:_MAX_TAGS]
    labels = {short_text(link.element.node).lower() for link in links}
    searches = sum(label.endswith("jobs") or " jobs in " in label for label in labels)
    return searches > 2


def _turns_page(candidate: Candidate) -> bool:
    """Whether a link is a pager's. A job's own "See more" has no page number."""
    text = short_text(candidate.element.node, 8).lower()[:50]
    numbered = candidate.address and re.search(
        r"page|offset|start|cursor", candidate.address.query.lower()
    )
    return bool(numbered) and control_words.turns_page(text)


def _applies(candidate: Candidate) -> bool:
    return is_action(short_text(candidate.element.node).lower())


def _is_form(candidate: Candidate, card: Card) -> bool:
    if not candidate.address or candidate.has_id or not _FORM.search(candidate.address.rest):
        return False
    in_address = set(words.WORD.findall(candidate.address.rest))
    return in_address.isdisjoint(words.WORD.findall(card.title.lower())) and _applies(candidate)


def _is_not_a_job(candidate: Candidate, card: Card) -> bool:
    """Whether a card in a list is a person's story, or a call such as "Nothing for you?"."""
    title = card.title.lower()
    if words.names_role(title) or words.OPEN_APPLICATION.search(title):
        return is_person(card)
    is_contact = candidate.address and _CONTACT.search(candidate.address.path)
    return title.endswith("?") or bool(is_contact and not invites_to_apply(card))


class _ChosenCards:
    """The cards taken as jobs, one for each job, though it may have several links or cards."""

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
        if is_closed(card) or (not candidate.has_id and _is_not_a_job(candidate, card)):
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
        """Whether a card named like a section is a job, as "Sales" may be but not "All jobs"."""
        return bool(card.details) or not words.OPENINGS.search(card.title.lower())

    def _is_inside(self, candidate: Candidate, card: Card) -> bool:
        """Whether a link lies inside a card that is already chosen."""
        for outer in candidate.element.ancestry(MAX_HEIGHT + 1):
            if id(outer) in self._elements:
                nested = outer is not card.element and _row(outer)[1:] == _row(card.element)[1:]
                return not (nested and outer.get("class"))
        return False

    def resembles(self, candidate: Candidate, card: Card, points: float) -> bool:
        """Whether a link with too low a score is built like the chosen jobs, and so is one."""
        role = words.names_role(card.title.lower())
        if candidate.address and (candidate.address.family, candidate.has_id) in self._families:
            return points >= MIN_SCORE - 1 and (role or candidate.has_id)
        in_list = _row(card.element) in self._rows and (role or bool(card.details))
        return (in_list and points >= 1) or (role and points >= MIN_SCORE + 1)


def _row(element: Element) -> tuple[int, str, str]:
    return id(element.parent), element.tag, element.get("class")
