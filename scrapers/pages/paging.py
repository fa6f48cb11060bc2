"""Finds the link or button that leads to the next page of a list."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborNode

from scrapers.pages import control_words, words
from scrapers.pages.cards import Card
from scrapers.pages.links import Address, href_of
from scrapers.pages.markup import Document, Element, short_text
from scrapers.posting import url_key

_CONTROLS = (
    ":is(a, button, [role=button], input[type=submit], input[type=button], link[rel~=next],"
    " [onclick], .btn, .button,"
    " [class*=load-more], [class*=loadmore i], [id*=load-more], [id*=loadmore i])"
)
_ARROWS = (">", "›", "→", "❯", "▶", "»", ">>")  # beside a single one, a double means "last"
_PAGER = re.compile(r"pagin|pager|paging|page-(?:num|link|item|nav)")
_NEXT_NAME = re.compile(r"\bnext\b")
_MORE_NAME = re.compile(r"load-?more|infinite-?scroll|more-(?:jobs|results)")
_OTHER_WIDGET = re.compile(
    r"carousel|slide|swiper|slick|splide|gallery|\bowl-|testimonial|calendar|cookie|consent|filter"
    r"|facet|\bnews|\bblog"
)
_DISABLED = re.compile(r"(?<![\w:])(?:disabled|inactive)(?!:)")
_CURRENT = re.compile(r"\b(?:active|current|selected)\b")
PAGE_NUMBER = re.compile(
    r"(?:[/?&_-](?:page[ds]?|seite|pagina|pg|p)|page_?(?:n\w*|index)|page\])[=/-]?(\d{1,5})(?!\d)"
)
_OFFSET = re.compile(r"[?&](?:offset|start(?:row)?|from|skip)=(\d{1,6})(?!\d)")
_NUMBER = re.compile(r"\d{1,4}")
_MAX_PAGER_NODES = 30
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
        if _NUMBER.fullmatch(text):
            numbered.append((int(text), page.element(node)))
        elif (rank := _rank(page, node, text)) is not None:
            onward.append((rank, page.element(node)))
        elif _has_next_number(page, attributes.get("href") or "", here, len(cards)) or (
            control_words.SHOW_ALL.fullmatch(text) and _follows_list(page.element(node), cards)
        ):
            onward.append((_LAST_RANK, page.element(node)))
    if following := _following_number(numbered, here):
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
    bare = text.strip("<>›»→❯ .…+")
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
    in_pager = any(_PAGER.search(element.hint) for element in around)
    if _NEXT_NAME.search(names) and (in_pager or attributes.get("href", "#") != "#"):
        return 1
    return 4 + _ARROWS.index(text) if text in _ARROWS and (in_pager or href_of(node)) else None


def _has_next_number(page: Document, href: str, here: Address, shown: int) -> bool:
    """Whether a link, whatever its label, is this address with the next page's number or offset."""
    if not ("=" in href or "page" in href):
        return False
    counters = ((PAGE_NUMBER, 1, 1), (_OFFSET, 0, max(shown, 1)))
    if not any(
        _number(name, href.lower(), -1) == _number(name, here.rest, first) + step
        for name, first, step in counters
    ):
        return False
    there = Address.of(page.resolve(href) or "")
    folders = {re.sub(r"/page/\d+$", "", address.path) for address in (here, there)}
    return len(folders) == 1 and replace(there, path=here.path).is_page_of(here)


def _number(pattern: re.Pattern[str], text: str, default: int) -> int:
    match = pattern.search(text)
    return int(match[1]) if match else default


def _follows_list(button: Element, cards: list[Card]) -> bool:
    """Whether a button for all jobs follows the list. One above it resets a filter."""
    if href_of(button.node) or not cards:
        return False
    around = {element.node.mem_id for element in button.ancestry(4)}
    for outer in cards[-1].element.ancestry(4):
        node = outer.node.next
        while node is not None and not node.is_element_node:
            node = node.next
        if node is not None and node.mem_id in around:
            return True
    return False


def _following_number(numbered: list[tuple[int, Element]], here: Address) -> Element | None:
    """In a row of page numbers, the one after the current page's."""
    if not numbered:
        return None
    numbers = {number for number, _ in numbered}
    marked = (number for number, element in numbered if _is_current(element, here))
    in_address = PAGE_NUMBER.search(here.rest)
    current = next(marked, None) or _unlinked_number(numbered[-1][1], numbers)
    current = current or (int(in_address[1]) if in_address else None if here.query else 1)
    for number, element in numbered:
        if current is not None and number == current + 1:
            in_pager = any(_PAGER.search(outer.hint) for outer in element.ancestry(5))
            if in_pager or href_of(element.node) or len(numbers) > 1:
                return element
    return None


def _unlinked_number(last: Element, linked: set[int]) -> int | None:
    """The one number in a pager that is no link, which is the current page's."""
    for outer in last.ancestry(3):
        for direction in ("next", "prev"):
            node = outer.node
            for _ in range(_MAX_PAGER_NODES):
                if (node := getattr(node, direction)) is None:
                    break
                text = (node.text_content or short_text(node, 8)).strip(" \n\t|[]")
                if _NUMBER.fullmatch(text) and int(text) not in linked:
                    return int(text)
    return None


def _is_current(element: Element, here: Address) -> bool:
    href = element.get("href")
    if href.startswith("?") and href[1:] == here.query:
        return True
    return any(
        outer.get("aria-current") not in ("", "false") or _CURRENT.search(outer.hint)
        for outer in element.ancestry(2)
    )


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
    levels = 20 if any(_PAGER.search(element.hint) for element in around[:4]) else 6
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
