"""Collects the linked cards that are jobs, and leaves out the other links of their lists."""

import re

from scrapers.pages import words
from scrapers.pages.card_bounds import MAX_HEIGHT, CardMatch
from scrapers.pages.card_checks import has_facts, invites_to_apply, is_closed, is_person
from scrapers.pages.cards import Card
from scrapers.pages.links import Candidate
from scrapers.pages.markup import Element
from scrapers.pages.scoring import MIN_SCORE
from scrapers.pages.wording import FIELD_OF_WORK, is_other_page, is_place, is_sentence

_CONTACT = re.compile(r"(?:contact|kontakt)[^/]*$")


def _is_not_a_job(candidate: Candidate, card: Card) -> bool:
    """Whether a card in a list is a person's story, or a call such as "Nothing for you?"."""
    title = card.title.lower()
    if words.names_role(title) or words.OPEN_APPLICATION.search(title):
        return is_person(card)
    is_contact = candidate.address and _CONTACT.search(candidate.address.path)
    return title.endswith("?") or bool(is_contact and not invites_to_apply(card))


def _is_call_to_apply(card: Card) -> bool:
    """Whether a card is only a sentence above a button, and names no job."""
    title = card.title.lower()
    is_prose = title.endswith(("?", ".")) and is_sentence(title) and not words.names_role(title)
    is_link = any(part.linked for part in card.fields if part not in card.details)
    return is_prose and not (is_link or has_facts(card))


class ChosenCards:
    """The cards taken as jobs, one for each job, though it may have several links or cards."""

    def __init__(self) -> None:
        self.cards: dict[int, Card] = {}
        self._targets: set[str] = set()
        self._elements: set[int] = set()
        self._holders: set[tuple[int, str]] = set()
        self._rows: set[tuple[int, str, str]] = set()
        self._families: set[tuple[object, bool]] = set()
        self._named_like_sections: list[CardMatch] = []

    def add(self, candidate: Candidate, card: Card) -> None:
        if (
            is_closed(card)
            or _is_call_to_apply(card)
            or (not candidate.has_id and _is_not_a_job(candidate, card))
        ):
            return
        if is_other_page(card.title) and not (candidate.has_id and self._is_like_others(card)):
            self._named_like_sections.append((candidate, card))
        else:
            self._take(candidate, card)

    def add_neighbours(self) -> None:
        """Adds the jobs whose names alone spoke against them, as "Privacy Counsel" and "Sales" do.

        Such a card stands in a row with chosen jobs, and names a role or has a job's facts.
        """
        shapes = {_shape(card.element) for card in self.cards.values()}
        for candidate, card in self._named_like_sections:
            title = card.title.lower()
            if words.names_role(title):
                is_job = " " in title or has_facts(card)
            else:
                is_job = has_facts(card) and not words.OPENINGS.search(title)
            # Cards with facts may be in a group of their own, as under a team's heading.
            beside = _row(card.element) in self._rows
            if is_job and (beside or (has_facts(card) and _shape(card.element) in shapes)):
                self._take(candidate, card)

    def _take(self, candidate: Candidate, card: Card) -> None:
        if (candidate.target in self._targets and not card.shares_url) or not candidate.address:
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
        title = card.title.lower()
        is_work = words.names_role(title) or FIELD_OF_WORK.match(title) or is_place(card.title)
        return bool(card.details or (is_work and not words.OPENINGS.search(title)))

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
            if card.element.tag != "p" and _row(card.element) in self._rows and points > 0:
                return True
            return points >= MIN_SCORE - 1 and (role or candidate.has_id)
        in_list = _row(card.element) in self._rows and (role or bool(card.details))
        return (in_list and points >= 1) or (role and points >= MIN_SCORE + 1)


def _row(element: Element) -> tuple[int, str, str]:
    return id(element.parent), element.tag, element.get("class")


def _shape(element: Element) -> tuple[int, str, str]:
    return element.depth, element.tag, element.get("class")
