"""Chooses a page's job cards from those with a link of their own and those without."""

from scrapers.pages import words
from scrapers.pages.card_checks import is_advert, is_hidden
from scrapers.pages.cards import Card
from scrapers.pages.inline import inline_cards, unlinked_neighbours
from scrapers.pages.links import Outline, href_of
from scrapers.pages.list_evidence import card_evidence
from scrapers.pages.lists import linked_cards
from scrapers.pages.markup import Document
from scrapers.pages.scoring import PageContext

_MAX_MIXED = 20  # A longer list is a program's, which writes all its jobs in one way.


def job_cards(page: Document, outline: Outline, context: PageContext) -> list[Card]:
    linked = linked_cards(outline, context)
    names_role = any(words.names_role(card.title.lower()) for card in linked)
    if not names_role and len(linked) < 2:
        inline = inline_cards(page, outline, context)
        if inline and not (any(map(is_advert, linked)) and all(map(is_advert, inline))):
            return inline
    cards = linked + unlinked_neighbours(page, linked)
    if not cards or len(cards) > _MAX_MIXED or not words.APPLY.search(page.text()):
        return cards
    inline = inline_cards(page, outline, context)
    if not (adverts := _apart_from(cards, inline)):
        return cards
    is_list = card_evidence(cards, context.about_jobs, total_matches=False).strong
    return cards + adverts if is_list else inline


def _apart_from(cards: list[Card], inline: list[Card]) -> list[Card]:
    """The whole adverts among `inline` that are on show, and share nothing with `cards`."""
    elements = {id(card.element) for card in cards}
    holders = {id(outer) for card in cards for outer in card.element.ancestry(30)}
    texts = {part.lower for card in cards for part in card.fields}
    texts.update(card.title.lower() for card in cards)
    return [
        card
        for card in inline
        if card.is_prominent
        and is_advert(card)
        and not is_hidden(card)
        and _has_destination(card)
        and not words.OPEN_APPLICATION.search(card.title.lower())
        and texts.isdisjoint((card.title.lower(), card.full_title.lower()))
        and id(card.element) not in holders
        and elements.isdisjoint(map(id, card.element.ancestry(30)))
    ]


def _has_destination(card: Card) -> bool:
    """Whether a card links to anything, such as a mail address. A leftover template does not."""
    return any(map(href_of, card.element.node.css("a[href]")))
