"""Finds the next page by its number, in a row of page numbers or in a link's address."""

import re
from dataclasses import replace

from scrapers.pages.links import Address, href_of
from scrapers.pages.markup import Document, Element, short_text

PAGER = re.compile(r"pagin|pager|paging|page-(?:num|link|item|nav)")
_CURRENT = re.compile(r"\b(?:active|current|selected)\b")
PAGE_NUMBER = re.compile(
    r"(?:[/?&_-](?:page[ds]?|seite|pagina|pg|p)|page_?(?:n\w*|index)|page\])[=/-]?(\d{1,5})(?!\d)"
)
_OFFSET = re.compile(r"[?&](?:offset|start(?:row)?|from|skip)=(\d{1,6})(?!\d)")
NUMBER = re.compile(r"\d{1,4}")
_MAX_PAGER_NODES = 30


def has_next_number(page: Document, href: str, here: Address, shown: int) -> bool:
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


def following_number(numbered: list[tuple[int, Element]], here: Address) -> Element | None:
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
            in_pager = any(PAGER.search(outer.hint) for outer in element.ancestry(5))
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
                if NUMBER.fullmatch(text) and int(text) not in linked:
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
