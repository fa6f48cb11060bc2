"""Weighing whether a list of cards is a list of jobs."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from scrapers.pages import words
from scrapers.pages.cards import Card, is_action, is_place, is_sentence
from scrapers.pages.links import Address, Candidate, Outline
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.text_fields import HEADINGS, MAX_NODES, TextField

MIN_SCORE = 3.0
_SAMPLE = 6
_PROSE = 30  # characters before a link that make it part of a sentence
_MENU = re.compile(
    r"(?:^|\s)(?:(?:site|main|page|global|top|mobile|primary|sub|mega|dropdown)-?)?"
    r"(?:nav|navbar|navigation|menu|footer|breadcrumbs?|sidebar|cookie|social)\b"
)
# "position-relative" and its like are layout.
_LAYOUT = re.compile(r"position-(?:rel|abs|st|fix|top|bot|left|right|cent)\w*")

_STORY = re.compile(r"\b(?:blog|news|story|stories|testimonial|quote|member|person|author|bio)s?\b")


@dataclass(frozen=True, slots=True)
class PageContext:
    here: Address
    about_jobs: bool  # the page's address or title says so
    in_menus: set[str]
    wrappers: set[int]  # the elements around the main content, whatever they are called

    @classmethod
    def of(cls, page: Document, outline: Outline) -> "PageContext":
        title = page.tree.css_first("title")
        name = f"{page.url} {short_text(title) if title else ''}".lower()
        about_jobs = bool(words.JOB.search(name) or words.CAREER.search(name))
        main = page.tree.css_first("main") or page.tree.css_first("h1")
        wrappers = set(map(id, page.element(main).ancestry(50))) if main else set()
        return cls(Address.of(page.url), about_jobs, outline.in_menus, wrappers)


def is_other_page(title: str) -> bool:
    """Whether a title names a part of the site, a field of work or a place, and not a job."""
    lower = title.lower()
    if words.SECTION.fullmatch(lower.rstrip(".!?")) or is_place(title):
        return True
    listing = words.ALL_JOBS.fullmatch(lower) or words.COUNT.search(lower)
    return bool(listing) and ("jobs" in lower or not words.names_role(lower))


def score_list(items: list[tuple[Candidate, Card]], context: PageContext) -> float:
    """Points for and against; a list of jobs has MIN_SCORE."""
    sample = items[:: max(1, len(items) // _SAMPLE)]
    cards = [_card_points(card) for _, card in sample]
    links = [_link_points(candidate, context) for candidate, _ in sample]
    columns = _has_columns([card for _, card in sample], names_count=max(cards) <= 0)
    points = (sum(cards) + sum(links)) / len(sample) + _place_points(*sample[0], context) + columns
    if max(cards) <= 0 and not columns and not _in_job_folder(sample[0][0]):
        points -= 2.0  # the tiles of a careers page have the surroundings of jobs, and no more
    return points + 0.5 * context.about_jobs + (0.5 if len(items) > 1 else -0.5)


def link_prescore(candidates: list[Candidate], context: PageContext) -> float:
    """The points that links have before their cards are read."""
    return max(_link_points(candidate, context) for candidate in (candidates[0], candidates[-1]))


def is_vacancy(candidate: Candidate, card: Card) -> bool:
    """Whether something tells a job from the role of a person in a team or a testimonial."""
    text = " | ".join(part.lower for part in card.fields if len(part.lower) < 100)
    return bool(
        words.GENDERS.search(text)
        or words.TERMS.search(text)
        or words.APPLY.search(text)
        or _has_ad_sections(card)
        or any(words.JOB_BOX.search(outer.hint) for outer in card.element.ancestry(2))
        or _is_under_openings(candidate, card)
    )


def is_closed(candidate: Candidate, card: Card) -> bool:
    """Whether the page keeps a job on show after it was filled."""
    said = [*candidate.headings[-1:], *(part.lower for part in card.details)]
    notes = {text for text in said if len(text) < 30 and words.CLOSED.fullmatch(text)}
    # Document builders put the note on every card, and hide it where it does not apply.
    for node in islice(card.element.node.traverse(), MAX_NODES) if notes else ():
        if node.is_element_node and Element(node, card.element).is_hidden():
            notes.discard(short_text(node).lower())
    return bool(notes)


def _leads_to_list(text: str) -> bool:
    return (
        len(text) < 25
        and text.startswith(("view ", "see "))
        and bool(words.ALL_JOBS.fullmatch(text))
    )


def _leads_to_job(part: TextField) -> bool:
    """As "View job" and "Ver oferta" do."""
    named = part.linked and is_action(part.lower) and words.JOB.search(part.lower)
    browses = part.lower.startswith(("explore", "discover"))  # as a tile for a field of work says
    return bool(named) and not (browses or words.OPENINGS.search(part.lower))


def _is_under_openings(candidate: Candidate, card: Card) -> bool:
    *outer, nearest = ["", *(text for text in candidate.headings if text != card.title.lower())]
    if words.OPENINGS.search(nearest):
        return True
    if candidate.element.tag in HEADINGS and words.JOIN_US.search(nearest):
        return True
    # Plain text under another heading may be a person's role under their name.
    prominent = candidate.url or candidate.element.tag in HEADINGS or is_other_page(nearest)
    return bool(prominent and outer and words.OPENINGS.search(outer[-1]))


def _has_ad_sections(card: Card) -> bool:
    return any(len(p.lower) < 30 and words.JOB_AD_SECTION.match(p.lower) for p in card.details)


def _card_points(card: Card) -> float:
    title = card.title.lower()
    short = " | ".join(part.lower for part in card.details if len(part.lower) < 60)
    return (
        2.5 * words.names_role(title)
        + 1.5 * bool(words.GENDERS.search(title))
        + 1.5 * bool(words.TERMS.search(f"{title} {short}"))
        + 1.0 * bool(card.location)
        + 1.5 * bool(words.APPLY.search(short) or any(map(_leads_to_job, card.details)))
        + 1.0 * _has_ad_sections(card)
        + 1.0 * bool(words.JOB_BOX.search(card.element.hint))
        - 1.0 * (card.title[0].islower() and card.title[:2].islower())
        - 5.0 * is_other_page(card.title)
        - 3.0 * is_sentence(title)
        - 2.0 * bool(words.ADDRESSES_READER.search(title))
        - 3.0 * any(_leads_to_list(part.lower) for part in card.details)
        - 4.0 * bool(words.COUNT.search(short))
        - 3.0 * bool(re.search(r"\bmin(?:ute)?s?\.? (?:read|lese)|(?:^|\| )by \w+ \w+", short))
    )


def _in_job_folder(candidate: Candidate) -> bool:
    """Whether the address is that of one item among jobs, as /jobs/cook and /job.php?id=4 are."""
    if not (address := candidate.address):
        return False
    path = address.path if candidate.has_id else address.path.rpartition("/")[0]
    return bool(words.JOB.search(f"{path} {_parameters(address)} {address.route}"))


def _parameters(address: Address) -> str:
    return " ".join(pair.partition("=")[0] for pair in address.query.lower().split("&"))


def _link_points(candidate: Candidate, context: PageContext) -> float:
    if not (address := candidate.address):
        return -1.0
    here = context.here
    folders = address.path.rpartition("/")[0]
    names = _parameters(address)
    # What the page's own address has, every link below it has too.
    beyond = folders.removeprefix(here.path) if address.host == here.host else folders
    kinds = set(words.WORD.findall(f"{beyond} {'' if candidate.has_id else names}"))
    below = address.host == here.host and f"{address.path}/".startswith(f"{here.path}/")
    if _in_job_folder(candidate) or (candidate.has_id and words.JOB.search(address.host)):
        points = 2.5
    elif words.CAREER.search(address.host + folders) or words.JOB.search(
        address.host + address.path
    ):
        points = 0.9
    else:
        points = 0.9 * bool(below and here.path)
    points += 1.0 * candidate.has_id
    last = beyond.rpartition("/")[2]
    if not kinds.isdisjoint(words.EDITORIAL) and not words.JOB.search(last):
        points -= 2.0 if words.JOB.search(folders) else 5.0
    elif not kinds.isdisjoint(words.TAXONOMY):
        points -= 3.0
    before = candidate.element.node.prev
    in_prose = before is not None and len((before.text_content or "").strip()) > _PROSE
    return points - 1.5 * in_prose - 2.0 * (candidate.element.get("href") in context.in_menus)


def _place_points(candidate: Candidate, card: Card, context: PageContext) -> float:
    """What the list's surroundings say."""
    around = candidate.element.ancestry(12)
    near = around[: candidate.element.depth - card.element.depth + 3]
    names = _LAYOUT.sub("", " ".join(element.hint for element in near))
    title = card.title.lower()
    headings = [text for text in candidate.headings if text != title]
    points = 1.5 * bool(words.JOB.search(names)) - 2.0 * bool(_STORY.search(names))
    own = [element for element in around if id(element) not in context.wrappers]
    if any(element.tag == "aside" or _MENU.search(element.hint) for element in own):
        points -= 3.5
    if headings and words.EDITORIAL_HEADING.search(headings[-1]):
        return points - 3.0
    return points + 1.5 * _is_under_openings(candidate, card)


def _has_columns(cards: list[Card], names_count: bool) -> bool:
    """Jobs come with short facts in fixed places, and the facts recur. This needs no words.

    With `names_count`, facts that never recur will do if each is one name, as a town's is.
    """
    facts = Counter(
        (part.slot, part.lower)
        for card in cards
        for part in card.details
        if len(part.lower) < 40 and not any(map(str.isdigit, part.lower))
    )
    filled = Counter(slot for slot, _ in facts.elements())
    values = Counter(slot for slot, _ in facts)
    if any(1 < values[slot] < len(cards) == count for slot, count in filled.items()):
        return True
    if not names_count or len(cards) < 3:
        return False
    names = Counter(
        part.slot
        for card in cards
        for part in card.details
        if part.text.isalpha() and part.text.istitle() and not is_other_page(part.text)
    )
    return any(count == values[slot] == len(cards) for slot, count in names.items())
