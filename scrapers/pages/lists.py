"""Groups a page's links into lists by their markup and addresses, and keeps the lists of jobs."""

import re
from collections import Counter, defaultdict
from urllib.parse import parse_qsl

from scrapers.pages import control_words, words
from scrapers.pages.card_bounds import CardMatch, read_cards
from scrapers.pages.card_checks import has_facts, invites_to_apply, is_advert
from scrapers.pages.cards import Card
from scrapers.pages.chosen_cards import ChosenCards
from scrapers.pages.links import PAGING, Candidate, Outline
from scrapers.pages.markup import short_text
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
_MAX_TAGS = 60
_FORM = re.compile(r"(?:contact|kontakt|appl(?:y|ication)|bewerb|candidat)[^/?=]*$")


def linked_cards(outline: Outline, context: PageContext) -> list[Card]:
    """The jobs that the page links to, in order."""
    lists = _scored_lists(outline, context)
    chosen = ChosenCards()
    plain = [points for points, items in lists if points >= MIN_SCORE and _shows_a_job(items)]
    for points, items in lists:
        sure = points >= max(MIN_SCORE, lists[0][0] - _CLEAR_LEAD)
        # Beside plain jobs, links with only the surroundings of jobs are the site's controls.
        if sure and plain and (len(items) < 3 or points < plain[0]):
            sure = _shows_a_job(items)
        for candidate, card in items:
            if sure or chosen.resembles(candidate, card, points):
                chosen.add(candidate, card)
                # A list that is grouped by place says it once, above each group.
                if not card.location and candidate.headings and is_place(candidate.headings[-1]):
                    card.location = outline.spelling[candidate.headings[-1]]
    chosen.add_neighbours()
    return [
        chosen.cards[id(candidate)] for candidate in outline.links if id(candidate) in chosen.cards
    ]


def _scored_lists(outline: Outline, context: PageContext) -> list[tuple[float, list[CardMatch]]]:
    """Each group of links that are built alike, with its score, best first."""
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
        if items and not (_are_filters(items) or _are_searches(items, alike) or _are_tiles(items)):
            lists.append((score_list(items, context), items))
            if lists[-1][0] >= MIN_SCORE + _CLEAR_LEAD:
                settled.update(candidate.target for candidate, _ in items)
            elif lists[-1][0] < MIN_SCORE and (adverts := _adverts_among(candidates, nodes)):
                lists.append((score_list(adverts, context), adverts))
    return sorted(lists, key=lambda each: -each[0])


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


def _adverts_among(candidates: list[Candidate], nodes: dict[str, set[int]]) -> list[CardMatch]:
    """The jobs among links that have the style of all the site's buttons, found by their depth."""
    depth, _ = Counter(candidate.element.depth for candidate in candidates).most_common(1)[0]
    level = [candidate for candidate in candidates if candidate.element.depth == depth]
    items = _read(level, nodes) if 1 < len(level) < len(candidates) else []
    return items if all(is_advert(card) for _, card in items) else []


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


def _are_tiles(items: list[CardMatch]) -> bool:
    """Whether bare links are the site's sections or lists, though some are named like roles."""
    if any(c.has_id or has_facts(card) or invites_to_apply(card) for c, card in items):
        return False
    if len(items) > 1 and all(candidate.target.endswith("-jobs") for candidate, _ in items):
        return True
    titles = [card.title for _, card in items if not words.JOBS.search(card.title.lower())]
    sections = sum(map(is_other_page, titles))
    return sections > 1 and 2 * sections >= len(titles)


def _shows_a_job(items: list[CardMatch]) -> bool:
    """Whether any card has a sign of its own: a role, a fact, a way to apply or a job's number."""
    return any(
        words.names_role(card.title.lower())
        or words.OPEN_APPLICATION.search(card.title.lower())
        or has_facts(card)
        or (candidate.address and candidate.address.has_long_id)
        or (len(items) > 1 and invites_to_apply(card))
        for candidate, card in items
    )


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
