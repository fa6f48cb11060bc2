"""Helpers for boards that answer in HTML or XML, or with JSON inside a page.

The parsers are imported at first use: the supervisor loads every board, and parses nothing.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from scrapers.postings.posting import clean_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from selectolax.lexbor import LexborHTMLParser, LexborNode

_CARD_TAGS = ("tr", "li", "article")
_CARD_CLASSES = {"row", "jobItem"}
_CARD_DEPTH = 8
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
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(decode(body))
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
    """The total in a label such as "1 - 25 of 633". One such as "999+" is only a lower bound."""
    return None if "+" in label else max(numbers(label), default=None)


def says_no_jobs(page: LexborHTMLParser) -> bool:
    return bool(re.search(_NO_JOBS, text(page, "body")))


def job_links(page: LexborHTMLParser, url: str, selector: str, pattern: str) -> list[JobLink]:
    """The first link with text to each job. `pattern` finds the job's id in its path and query."""
    found: dict[str, JobLink] = {}
    for anchor in page.css(selector):
        try:
            target = urlsplit(urljoin(url, (anchor.attributes.get("href") or "").strip()))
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
    match = re.search(rf"(?:{pattern})\s*(?=[{{\[])", page)
    if not match:
        raise ValueError("the page holds no data of this board")
    return json.JSONDecoder().raw_decode(page, match.end())[0]


def attribute(html: str, name: str, *, in_tag_with: str) -> str | None:
    """An attribute of the first tag that contains `in_tag_with`, without parsing the page."""
    for count, match in enumerate(re.finditer(re.escape(in_tag_with), html)):
        before = html[max(0, match.start() - 1000) : match.start()].rpartition("<")[2]
        tag = before + html[match.start() : match.start() + 1000].partition(">")[0]
        if value := re.search(rf"""\s{name}\s*=\s*["']([^"']*)["']""", tag):
            return value[1]
        if count == 20:
            break
    return None
