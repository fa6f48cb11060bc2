"""Finds the link or button that leads to the next page of a list."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborNode

from scrapers.pages import control_words, words
from scrapers.pages.cards import Card
from scrapers.pages.links import Address, href_of
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.pager import NUMBER, PAGE_NUMBER, PAGER, following_number, has_next_number
from scrapers.posting import url_key

_CONTROLS = (
    ":is(a, button, [role=button], input[type=submit], input[type=button], link[rel~=next],"
    " [onclick], [hx-get], .btn, .button, [class*=show-more],"
    " [class*=pagin] li:not(:has(a, button)),"
    " [class*=load-more], [class*=loadmore i], [id*=load-more], [id*=loadmore i])"
)
_ARROWS = (">", "›", "→", "❯", "▶", "»", ">>")  # beside a single one, a double means "last"
_NEXT_NAME = re.compile(r"\bnext\b")
_MORE_NAME = re.compile(r"load-?more|infinite-?scroll|more-(?:jobs|results)")
_OTHER_WIDGET = re.compile(
    r"carousel|slide|swiper|slick|splide|gallery|\bowl-|testimonial|calendar|cookie|consent|filter"
    r"|facet|\bnews|\bblog"
)
_DISABLED = re.compile(r"(?<![\w:])(?:disabled|inactive)(?!:)")
_PAGE_LABEL = re.compile(r"(?:go to )?(?:page|seite) (\d{1,4})")
_REMAINING = re.compile(r" \(\d[^()]*\)$")  # as in "Load more (37)"
_ONWARD_CLASS = re.compile("next|more", re.IGNORECASE)
_MAX_LABEL = 40
_LAST_RANK = 4 + len(_ARROWS)


def continuation(page: Document, cards: list[Card]) -> tuple[str | None, Element | None]:
    """The next page's address, or else the button whose script shows more postings."""
    in_cards = {id(card.element) for card in cards}
    with_list = {id(outer) for card in cards[-1:] for outer in card.element.ancestry(30)}
    here = Address.of(page.url)
    control = None
    for element in _onward_controls(page, cards, here):
        around = element.ancestry(8)
        apart = [outer for outer in around if id(outer) not in with_list]
        if (
            _is_disabled(around)
            or _is_other_widget(apart)
            or any(id(outer) in in_cards for outer in around)
        ):
            continue
        url = page.resolve(href_of(element.node))
        if not url or url_key(url) == url_key(page.url) or Address.of(url) == here:
            if url and "#" not in element.get("href") and PAGE_NUMBER.search(here.rest):
                continue  # on the last page, "next" leads to that page again
            inner = not control or control in around
            if inner and element.tag != "link" and _is_near(around, cards):
                control = element
        elif _same_list(here, Address.of(url)):
            return url, None
    return None, control


def belongs_to_list(element: Element, cards: list[Card]) -> bool:
    """Whether an element holds the cards, or stands near them and is part of no other widget."""
    with_list = {id(outer) for card in cards[-1:] for outer in card.element.ancestry(30)}
    in_cards = {id(card.element) for card in cards}
    around = element.ancestry(8)
    if id(element) in with_list or element.tag == "body":
        return True
    apart = [outer for outer in around if id(outer) not in with_list]
    inside = any(id(outer) in in_cards for outer in around)
    return not (inside or _is_other_widget(apart)) and _is_near(around, cards)


def _onward_controls(page: Document, cards: list[Card], here: Address) -> list[Element]:
    """The links and buttons that may lead to the next page, the most explicit first."""
    numbered: list[tuple[int, Element]] = []
    onward: list[tuple[int, Element]] = []
    for node in page.tree.css(_CONTROLS):
        attributes = node.attributes
        text = (short_text(node, 8) or attributes.get("value") or _image_label(node)).lower()
        if len(text) > _MAX_LABEL:
            continue
        named = _PAGE_LABEL.fullmatch(text or (attributes.get("aria-label") or "").lower())
        href = attributes.get("href") or attributes.get("hx-get") or ""
        if named or NUMBER.fullmatch(text):
            numbered.append((int(named[1] if named else text), page.element(node)))
        elif (rank := _rank(page, node, text)) is not None:
            onward.append((rank, page.element(node)))
        elif has_next_number(page, href, here, len(cards)) or _extends_list(
            page.element(node), text, cards
        ):
            onward.append((_LAST_RANK, page.element(node)))
    if following := following_number(numbered, here):
        onward.append((2, following))
    return [element for _, element in sorted(onward, key=lambda pair: pair[0])]


def _image_label(node: LexborNode) -> str:
    """The `alt` text of a linked "next" image. A slide show's arrows have no address."""
    image = node.css_first("img[alt]")
    label = (image.attributes["alt"] or "").strip().lower() if image else ""
    return label if control_words.turns_page(label) and href_of(node) else ""


def _rank(page: Document, node: LexborNode, text: str) -> int | None:
    """How plainly a control says "next", from 0, or None if it doesn't."""
    attributes = node.attributes
    if "next" in (attributes.get("rel") or "").lower().split():
        return 0
    label = (attributes.get("aria-label") or attributes.get("title") or "").lower()[:_MAX_LABEL]
    bare = _REMAINING.sub("", text).strip("<>›»→❯ .…+")
    if control_words.NEXT.fullmatch(bare) or (label and control_words.NEXT.fullmatch(label)):
        return 1
    if control_words.MORE.fullmatch(bare):
        return 3
    outer = node.parent.attrs.get("class") if node.parent and node.tag != "html" else None
    if bare and not _ONWARD_CLASS.search(
        f"{attributes.get('class')} {attributes.get('id')} {outer}"
    ):
        return None
    around = page.element(node).ancestry(5)
    names = " ".join(element.hint for element in around[:2])
    if _MORE_NAME.search(names):
        return 3
    in_pager = any(PAGER.search(element.hint) for element in around)
    if _NEXT_NAME.search(names) and (in_pager or attributes.get("href", "#") != "#"):
        return 1
    return 4 + _ARROWS.index(text) if text in _ARROWS and (in_pager or href_of(node)) else None


def link_to_all(page: Document, cards: list[Card]) -> str | None:
    """Where a bare "View all" leads that stands by itself right after the list."""
    here = Address.of(page.url)
    for node in _after_list(cards):
        link = node.css_first("a[href]") if _is_bare(node, control_words.ALL) else None
        url = page.resolve(href_of(link)) if link else None
        if url and not here.is_search and _is_below_or_beside(here, Address.of(url)):
            return url
    return None


def _is_below_or_beside(here: Address, there: Address) -> bool:
    leads_up = there.host == here.host and f"{here.path}/".startswith(f"{there.path}/")
    return not (leads_up or _is_editorial(here, there))


def _extends_list(button: Element, label: str, cards: list[Card]) -> bool:
    """Whether a button for all or more follows the list. One above it resets a filter."""
    names_jobs = control_words.SHOW_ALL.fullmatch(label)
    if not (names_jobs or control_words.ALL_OR_MORE.fullmatch(label)) or href_of(button.node):
        return False
    around = {element.node.mem_id for element in button.ancestry(4)}
    return any(
        node.mem_id in around and (names_jobs or _is_bare(node, control_words.ALL_OR_MORE))
        for node in _after_list(cards)
    )


def _is_bare(node: LexborNode, label: re.Pattern[str]) -> bool:
    return bool(label.fullmatch(short_text(node).lower()))


def _after_list(cards: list[Card]) -> Iterator[LexborNode]:
    """The element that follows the last card, and the one that follows each holder of it."""
    for outer in cards[-1].element.ancestry(4) if cards else ():
        node = outer.node.next
        while node is not None and not node.is_element_node:
            node = node.next
        if node is not None:
            yield node


def _is_other_widget(around: list[Element]) -> bool:
    """Whether a control belongs to a carousel, a filter or the like, and not to the list."""
    names = " ".join(element.hint for element in around[:5])
    turns_list = _MORE_NAME.search(names) or any(href_of(first.node) for first in around[:1])
    return bool(_OTHER_WIDGET.search(names)) and not turns_list


def _is_disabled(around: list[Element]) -> bool:
    return any(
        "disabled" in element.attributes
        or element.get("aria-disabled") == "true"
        or _DISABLED.search(element.hint)
        or (element.is_hidden() and not href_of(around[0].node))
        for element in around[:3]
    )


def _is_near(around: list[Element], cards: list[Card]) -> bool:
    """Whether a control is in the same part of the page as the end of the list."""
    if not cards:
        return True
    # A list that is grouped by team or town lies deep below its pager.
    levels = 20 if any(PAGER.search(element.hint) for element in around[:4]) else 6
    with_list = {id(element) for element in cards[-1].element.ancestry(levels)}
    near_body = any(element.parent and element.parent.tag == "body" for element in around[:3])
    return near_body or any(id(element) in with_list for element in around)


def _same_list(here: Address, there: Address) -> bool:
    """Whether an address can be another page of this list. Blogs mark the next article `next`."""
    if there.host != here.host:
        return False
    if there.path == here.path or PAGE_NUMBER.search(there.rest):
        return not _is_editorial(here, there)
    numbers = any(value.isdecimal() for _, value in parse_qsl(there.query))
    ends_in_number = re.search(r"\d(?:\.\w+)?$", there.path)
    return bool(numbers or ends_in_number or there.query) and not _is_editorial(here, there)


def _is_editorial(here: Address, there: Address) -> bool:
    added = set(words.WORD.findall(there.path)) - set(words.WORD.findall(here.path))
    return not added.isdisjoint(words.EDITORIAL)
