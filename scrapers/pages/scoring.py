"""Scores a group of cards by how much it looks like a list of jobs."""

import re
from collections import Counter
from dataclasses import dataclass

from scrapers.pages import words
from scrapers.pages.card_checks import has_ad_sections, invites_to_apply, is_under_openings
from scrapers.pages.cards import Card
from scrapers.pages.links import Address, Candidate, Outline
from scrapers.pages.markup import Document
from scrapers.pages.wording import is_headline, is_other_page, is_sentence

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
    """What scoring needs to know of the page as a whole."""

    here: Address
    about_jobs: bool  # the page's address or title says so
    in_menus: set[str]
    wrappers: set[int]  # the elements around the main content, whatever they are called

    @classmethod
    def of(cls, page: Document, outline: Outline) -> "PageContext":
        main = page.tree.css_first("main") or page.tree.css_first("h1")
        wrappers = set(map(id, page.element(main).ancestry(50))) if main else set()
        return cls(Address.of(page.url), page.is_about_jobs, outline.in_menus, wrappers)


def score_list(items: list[tuple[Candidate, Card]], context: PageContext) -> float:
    """The points for the cards, their links and their surroundings. Jobs reach MIN_SCORE."""
    sample = items[:: max(1, len(items) // _SAMPLE)]
    cards = [_card_points(card) for _, card in sample]
    links = [_link_points(candidate, context) for candidate, _ in sample]
    columns = has_columns([card for _, card in sample], names_count=max(cards) <= 0)
    points = (
        (sum(cards) + sum(links)) / len(sample)
        + _surroundings_points(*sample[0], context)
        + columns
    )
    first = sample[0][0]
    # A lone link in a folder of jobs is as likely to be the site's search or its login.
    by_address = in_job_folder(first.address) and (len(items) > 1 or first.has_id)
    if max(cards) <= 0 and not columns and not by_address:
        points -= 2.0  # the tiles of a careers page have the surroundings of jobs, and no more
    return points + 0.5 * context.about_jobs + (0.5 if len(items) > 1 else -0.5)


def link_prescore(candidates: list[Candidate], context: PageContext) -> float:
    """The points of a group's links alone, so that a hopeless group's cards need not be read."""
    return max(_link_points(candidate, context) for candidate in (candidates[0], candidates[-1]))


def _leads_to_list(text: str) -> bool:
    return (
        len(text) < 25
        and text.startswith(("view ", "see "))
        and bool(words.ALL_JOBS.fullmatch(text))
    )


def _card_points(card: Card) -> float:
    title = card.title.lower()
    short = " | ".join(part.lower for part in card.details if len(part.lower) < 60)
    return (
        2.5 * words.names_role(title)
        + 1.5 * bool(words.GENDERS.search(title))
        + 1.5 * bool(words.TERMS.search(f"{title} {short}"))
        + 1.0 * bool(card.location)
        + 1.5 * invites_to_apply(card)
        + 1.0 * has_ad_sections(card)
        + 1.0 * bool(words.JOB_BOX.search(card.element.hint))
        - 1.0 * (card.title[0].islower() and card.title[:2].islower())
        - 5.0 * is_other_page(card.title)
        - 3.0 * (is_sentence(title) or is_headline(title))
        - 2.0 * bool(words.ADDRESSES_READER.search(title))
        - 3.0 * any(_leads_to_list(part.lower) for part in card.details)
        - 4.0 * bool(words.COUNT.search(short))
        - 3.0 * bool(re.search(r"\bmin(?:ute)?s?\.? (?:read|lese)|(?:^|\| )by \w+ \w+", short))
    )


def in_job_folder(address: Address | None) -> bool:
    """Whether the address is that of one item among jobs, as /jobs/cook and /job.php?id=4 are."""
    if not address:
        return False
    path = address.path if address.has_id else address.path.rpartition("/")[0]
    return bool(words.JOB.search(f"{path} {_parameters(address)} {address.route}"))


def _parameters(address: Address) -> str:
    return " ".join(pair.partition("=")[0] for pair in address.query.lower().split("&"))


def _link_points(candidate: Candidate, context: PageContext) -> float:
    if not (address := candidate.address):
        return -1.0
    here = context.here
    folders = address.path.rpartition("/")[0]
    names = _parameters(address)
    # The folders of the page's own address say nothing about a link below it.
    beyond = folders.removeprefix(here.path) if address.host == here.host else folders
    kinds = set(words.WORD.findall(f"{beyond} {'' if candidate.has_id else names}"))
    below = address.host == here.host and f"{address.path}/".startswith(f"{here.path}/")
    if in_job_folder(address) or (candidate.has_id and words.JOB.search(address.host)):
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


def _surroundings_points(candidate: Candidate, card: Card, context: PageContext) -> float:
    """The points for the class names around a list, and the heading above it."""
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
    return points + 1.5 * is_under_openings(card)


def has_columns(cards: list[Card], names_count: bool) -> bool:
    """Whether each card has a short fact in one slot, and its values recur, in any language.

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
