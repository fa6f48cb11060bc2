"""Questions about a single card: whether it is a vacancy, is still open, and can be applied for."""

import re
from itertools import islice

from scrapers.pages import words
from scrapers.pages.cards import Card
from scrapers.pages.markup import Element, short_text
from scrapers.pages.text_fields import MAX_NODES, TextField
from scrapers.pages.wording import is_action, is_other_page, is_place

# After a capitalised word, as in "Technician I", the letter is a grade.
_TESTIMONY = re.compile(
    r'^[“"„«].{25}|\bI[\'’]\w+ |(?:^|[.!?,:] |\b[a-z]+ )I [a-z]{2,} |\b[Ii]ch [a-z]'
)
_PERSONAL_NAME = re.compile(r"(?:Dr\. )?[^\W\d_][^\W\dA-Z_]+(?:[ -][^\W\d_][^\W\dA-Z_]+){1,2}")
_CONTACT = re.compile(r"contact|kontakt|ansprech")


def is_vacancy(card: Card) -> bool:
    """Whether a card has a sign of a vacancy, which a team member's or a testimonial's lacks."""
    text = " | ".join(part.lower for part in card.fields if len(part.lower) < 100)
    return bool(
        words.GENDERS.search(text)
        or words.TERMS.search(text)
        or words.APPLY.search(text)
        or has_ad_sections(card)
        or any(words.JOB_BOX.search(outer.hint) for outer in card.element.ancestry(2))
        or is_under_openings(card)
    )


def is_person(card: Card) -> bool:
    """Whether a card shows someone who has the role: a testimonial, a colleague or a recruiter."""
    if has_ad_sections(card) or words.GENDERS.search(card.title.lower()):
        return False
    if any(_TESTIMONY.search(part.text) for part in card.details) and not invites_to_apply(card):
        return True
    first = card.fields[0]
    if first not in card.details or not _is_personal_name(first.text) or has_terms(card):
        return False
    nodes = islice(card.element.node.traverse(), MAX_NODES)
    # A person's card links the name or a button. A job's links its title, below a logo.
    links_title = any(part.linked and part not in card.details for part in card.fields)
    is_subject = first.heading and (first.linked or not (card.url and links_title))
    is_pictured = is_subject and any(node.tag == "img" for node in nodes)
    is_contact = any(_CONTACT.search(outer.hint) for outer in card.element.ancestry(2))
    return is_contact or (is_pictured and not invites_to_apply(card))


def _is_personal_name(text: str) -> bool:
    if not (text.istitle() and _PERSONAL_NAME.fullmatch(text)):
        return False
    return not (is_place(text) or is_other_page(text) or words.TERMS.search(text.lower()))


def is_closed(card: Card) -> bool:
    """Whether the page keeps a job on show after it was filled."""
    said = [*card.headings[-1:], *(part.lower for part in card.details)]
    notes = {text for text in said if len(text) < 30 and words.CLOSED.fullmatch(text)}
    # Page builders put the note on every card, and hide it where it does not apply.
    for node in islice(card.element.node.traverse(), MAX_NODES) if notes else ():
        if node.is_element_node and Element(node, card.element).is_hidden():
            notes.discard(short_text(node).lower())
    return bool(notes)


def invites_to_apply(card: Card) -> bool:
    short = [part.lower for part in card.details if len(part.lower) < 60]
    said = " | ".join(text for text in short if not text.endswith("?"))
    return bool(words.APPLY.search(said) or any(map(_leads_to_job, card.details)))


def has_terms(card: Card) -> bool:
    """Whether a card states terms of employment, such as "Full-time", as a field of their own."""
    return any(words.TERMS.fullmatch(part.lower) for part in card.details)


def has_facts(card: Card) -> bool:
    return bool(card.location) or has_terms(card)


def is_advert(card: Card) -> bool:
    """Whether a card is a job whatever its title says: it has facts, and a way to apply."""
    return (has_facts(card) or bool(words.GENDERS.search(card.title))) and invites_to_apply(card)


def is_hidden(card: Card) -> bool:
    return any(outer.is_hidden() for outer in card.element.ancestry(6))


def _leads_to_job(part: TextField) -> bool:
    """Whether a field is a link such as "View job" or "Ver oferta"."""
    named = part.linked and is_action(part.lower) and words.JOB.search(part.lower)
    browses = part.lower.startswith(("explore", "discover"))  # as a tile for a field of work says
    return bool(named) and not (browses or words.OPENINGS.search(part.lower))


def is_under_openings(card: Card) -> bool:
    *outer, nearest = ["", *(text for text in card.headings if text != card.title.lower())]
    if words.OPENINGS.search(nearest):
        return True
    if card.is_prominent and not card.url and words.JOIN_US.search(nearest):
        return True
    # Plain text under another heading may be a person's role under their name.
    prominent = card.is_prominent or is_other_page(nearest)
    return bool(prominent and outer and words.OPENINGS.search(outer[-1]))


def has_ad_sections(card: Card) -> bool:
    return any(len(p.lower) < 30 and words.JOB_AD_SECTION.match(p.lower) for p in card.details)
