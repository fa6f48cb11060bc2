"""Names the signs that a page's cards are jobs, and says whether they are enough to rely on."""

import re
from collections.abc import Callable

from scrapers.pages import words
from scrapers.pages.card_checks import invites_to_apply, is_under_openings
from scrapers.pages.cards import Card
from scrapers.pages.links import Address
from scrapers.pages.listing import JobEvidence, JobSign
from scrapers.pages.scoring import has_columns, in_job_folder

_SAMPLE = 16
# Tiles for teams or towns have the addresses, headings and class names of jobs, but none of these.
_OF_THE_JOB_ITSELF = {
    JobSign.ROLE_TITLES,
    JobSign.JOB_FACTS,
    JobSign.APPLY_BUTTONS,
    JobSign.STATED_TOTAL,
}
_SHOWCASE = re.compile(r"featured|highlight|carousel|slider|swiper|splide|slick")
_OTHERS = re.compile(rf"(?:more|other|weitere|andere|autres) (?:\w+ )?{words.JOBS.pattern}")
_NEWEST = re.compile(r"\b(?:latest|recent(?:ly)?|newest|neueste\w*|derni[eè]res|[uú]ltimas)\b")


def card_evidence(cards: list[Card], about_jobs: bool, total_matches: bool) -> JobEvidence:
    """Strong evidence is two signs, one of them about the jobs themselves, or roles throughout."""
    sample = cards[:: max(1, len(cards) // _SAMPLE)]

    def share(test: Callable[[Card], object]) -> float:
        return sum(bool(test(card)) for card in sample) / len(sample)

    roles = share(lambda card: words.names_role(card.title.lower()))
    seen = {
        JobSign.ROLE_TITLES: roles >= 0.5,
        JobSign.JOB_ADDRESSES: share(_has_job_address) >= 0.5,
        JobSign.JOB_FACTS: share(_has_facts) >= 0.5
        or (share(_is_numbered) == 1 and has_columns(sample, names_count=False)),
        JobSign.APPLY_BUTTONS: share(invites_to_apply) >= 0.5,
        JobSign.OPENINGS_HEADING: share(is_under_openings) >= 0.5,
        JobSign.JOB_MARKUP: share(_is_named_a_job) >= 0.5,
        JobSign.STATED_TOTAL: total_matches,
    }
    signs = tuple(sign for sign, present in seen.items() if present)
    two_kinds = len(signs) >= 2 and not _OF_THE_JOB_ITSELF.isdisjoint(signs)
    if about_jobs:
        return JobEvidence(signs, two_kinds or (len(cards) > 1 and roles >= 0.75))
    # On another page, "/roles/designer" may be what a product offers to designers.
    only_names = set(signs) <= {JobSign.ROLE_TITLES, JobSign.JOB_ADDRESSES}
    return JobEvidence(signs, two_kinds and not (only_names and share(_is_in_jobs) < 1))


def names_only(evidence: JobEvidence) -> bool:
    """Whether a list has only role names to show, as one of career paths or colleagues has."""
    rest = set(evidence.signs) - {JobSign.OPENINGS_HEADING}
    return rest == {JobSign.ROLE_TITLES}


def _is_in_jobs(card: Card) -> bool:
    return _is_numbered(card) or "job" in Address.of(card.url or "").path


def _has_job_address(card: Card) -> bool:
    address = Address.of(card.url or "")
    return in_job_folder(address) or (address.has_id and address.is_about_jobs)


def _is_numbered(card: Card) -> bool:
    return Address.of(card.url or "").has_id


def _has_facts(card: Card) -> bool:
    text = " | ".join(part.lower for part in card.fields if len(part.lower) < 120)
    sections = any(words.JOB_AD_SECTION.match(part.lower) for part in card.details)
    return bool(card.location or sections or words.TERMS.search(text) or words.GENDERS.search(text))


def _is_named_a_job(card: Card) -> bool:
    return any(words.JOB_BOX.search(outer.hint) for outer in card.element.ancestry(3))


def is_called_selection(cards: list[Card]) -> bool:
    """Whether every card stands under a heading such as "Featured jobs"."""
    return bool(cards) and all(_names_selection(_heading(card)) for card in cards)


def _names_selection(heading: str) -> bool:
    """Whether a heading is like "Featured jobs" or "Other jobs", and not "Staff spotlight"."""
    if "light" in heading and not (words.JOB.search(heading) or words.CAREER.search(heading)):
        return False
    return bool(words.SELECTION.search(heading) or _OTHERS.match(heading))


def looks_like_selection(cards: list[Card]) -> bool:
    """Whether every card is in a carousel, or among the "latest". A whole list can be either."""
    return bool(cards) and all(
        _NEWEST.search(_heading(card))
        or any(_SHOWCASE.search(outer.hint) for outer in card.element.ancestry(4))
        for card in cards
    )


def _heading(card: Card) -> str:
    return next((text for text in reversed(card.headings) if text != card.title.lower()), "")
