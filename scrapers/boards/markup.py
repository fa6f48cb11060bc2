"""Helpers for boards that answer in HTML or XML, or with JSON inside a page.

The parsers are imported at first use: the supervisor loads every board, and parses nothing.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from scrapers.posting import clean_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from selectolax.lexbor import LexborHTMLParser, LexborNode

_CARD_TAGS = ("tr", "li", "article")
_CARD_CLASSES = {"row", "jobItem"}
_CARD_DEPTH = 8
_MOST_MATCHES_TRIED = 100
_HIDDEN = """:is(select, [hidden], .hidden, .hide, .d-none, [style*="display:none"],
    [style*="display: none"]):not(html, body)"""
_NO_JOBS = (
    r"(?i)\bno (?:open |current )?(?:jobs|results|openings|positions|job openings)"
    r"(?: were| are)? (?:found|available|at this time)|currently no (?:open|job)"
)


@dataclass(frozen=True)
class JobLink:
    """A job's link in a list, with the element that holds the job's other facts."""

    key: str
    url: str
    anchor: LexborNode
    card: LexborNode


class LazyPage:
    """A page's HTML, and its tree with the scripts left in. It is parsed once, at first use.

    Searching `html` for a marker is cheap, and most pages need no more than that.
    """

    def __init__(self, html: str) -> None:
        self.html = html

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """The page's elements. A page that is nested too deeply to be parsed has none."""
        from scrapers.html_parsing import NestedTooDeeply, parse_html

        try:
            return parse_html(self.html)
        except NestedTooDeeply:
            return parse_html("")

    def attribute(self, selector: str, name: str) -> str:
        """An attribute of the first element that matches and has it, or the empty string."""
        node = self.tree.css_first(f":is({selector})[{name}]")
        return (node.attributes[name] or "") if node else ""


def xml(body: bytes | str) -> Element:
    """The root of an XML document. Entity definitions are refused."""
    from defusedxml.ElementTree import fromstring

    root: Element = fromstring(body)
    return root


def decode(body: bytes) -> str:
    """A page's text, in the encoding that it declares, or else in UTF-8."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(None, body)[1]


def tree(body: bytes) -> LexborHTMLParser:
    """A page's elements, without its scripts and styles."""
    from scrapers.html_parsing import parse_html

    page = parse_html(decode(body))
    page.strip_tags(["script", "style", "template"])
    return page


def text(parent: LexborHTMLParser | LexborNode, selector: str) -> str:
    """The text of the first element that matches, or the empty string."""
    node = parent.css_first(selector)
    return text_of(node) if node else ""


def text_of(node: LexborNode) -> str:
    return clean_text(node.text(separator=" "))


def numbers(label: str) -> list[int]:
    """The numbers in a label such as "1 - 25 of 1,633", in any language."""
    found = re.findall(r"\d{1,3}(?:[,.' ]\d{3})+(?!\d)|\d{1,9}", label[:200])
    return [int(re.sub(r"\D", "", number)) for number in found]


def stated_total(label: str) -> int | None:
    """The total in a label such as "1 - 25 of 633". Neither "1 - 25" nor "999+" states one."""
    found = numbers(label)
    return None if "+" in label or len(found) == 2 else max(found, default=None)


def says_no_jobs(page: LexborHTMLParser) -> bool:
    """Whether the page shows an English notice that it has no jobs. Pages also keep one hidden."""
    shown = page.clone()
    for node in reversed(shown.css(_HIDDEN)):  # Inner elements first: a removed one is freed.
        node.decompose()
    return bool(re.search(_NO_JOBS, text(shown, "body")))


def unreadable_rows(page: LexborHTMLParser, url: str, selector: str, pattern: str) -> list[None]:
    """A None for each row in which `job_links` finds no job, as `Page.postings` wants it."""
    return [None for row in page.css(selector) if not job_links(row, url, "a", pattern)]


def job_links(
    page: LexborHTMLParser | LexborNode, url: str, selector: str, pattern: str
) -> list[JobLink]:
    """The first link with text to each job. `pattern` finds the job's id in "path?query"."""
    found: dict[str, JobLink] = {}
    for anchor in page.css(selector):
        try:
            target = urlsplit(urljoin(url, (anchor.attributes.get("href") or "").strip()[:2000]))
        except ValueError:
            continue
        match = re.match(pattern, f"{target.path}?{target.query}")
        if match and match[1] not in found and text_of(anchor):
            found[match[1]] = JobLink(match[1], target.geturl(), anchor, _card(anchor))
    # An element that holds several jobs has the facts of none in particular.
    jobs_in = Counter(link.card.mem_id for link in found.values())
    return [
        link if jobs_in[link.card.mem_id] == 1 else JobLink(key, link.url, link.anchor, link.anchor)
        for key, link in found.items()
    ]


def _card(anchor: LexborNode) -> LexborNode:
    node = anchor.parent
    for _ in range(_CARD_DEPTH):
        if node is None or not node.is_element_node:
            break
        if node.tag in _CARD_TAGS or _CARD_CLASSES & {
            *(node.attributes.get("class") or "").split()
        }:
            return node
        node = node.parent
    return anchor


def json_after(pattern: str, page: str) -> Any:
    """The JSON object or array that follows `pattern` in a page's script. Raises without one."""
    matches = islice(re.finditer(rf"(?:{pattern})\s*(?=[{{\[])", page), _MOST_MATCHES_TRIED)
    value = None
    for match in matches:
        # A script may start with an empty value, and set the real one later.
        if value := json.JSONDecoder().raw_decode(page, match.end())[0]:
            return value
    if value is None:
        raise ValueError("the page holds no data of this board")
    return value


def xml_rows(root: Element, root_name: str, row_name: str) -> list[Element]:
    """The rows of an XML feed, in any namespace. Raises if it is another kind of document."""
    found = root.findall(f"{{*}}{row_name}")
    # Records under another name mean that the format has changed, and not that the board is empty.
    renamed = not found and any(len(child) and not child.tag.endswith("author") for child in root)
    if root.tag.rpartition("}")[2] != root_name or renamed:
        raise ValueError(f"it is no <{root_name}> with a <{row_name}> for each job")
    return found


def atom_link(parent: Element, relation: str) -> str | None:
    """The address in an Atom `link` with this `rel`."""
    links = (link for link in parent.iterfind("{*}link") if link.get("href"))
    return next((one.get("href") for one in links if one.get("rel", "alternate") == relation), None)
