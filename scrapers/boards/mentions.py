"""Finding the addresses that a page mentions, and telling another company's board from its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TYPE_CHECKING
from urllib.parse import SplitResult

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

LONGEST_ADDRESS = 2000
_ESCAPED_SLASH = re.compile(r"\\{1,8}(?:/|u002[fF])")
_AFTER_SLASH = re.compile(r"/([\w-]+\.[\w.-]+)")
_ADDRESS = re.compile(r"//([\w-]+\.[\w.-]*)[^\s\"'<>\\`(),;]*")
# What precedes an address that a script loads, as in `frame.src = "`.
_SCRIPT_LOADS = re.compile(r"""\b(?:src|data-url)\s*=\s*["']?(?:https?:)?$""", re.IGNORECASE)
_LOOK_BEHIND = 24
_API = re.compile(r"//(?:(?:boards-)?api|feed)\.|/(?:api|cxs|embed)/")
# How much is read before a link and inside it, and of a title.
_CONTEXT_NODES = 40
_CONTEXT_LENGTH = 400
_TITLE_LENGTH = 200
# The words that lead up to a link start after the nearest of these.
_BOUNDARIES = {"a", "p", "div", "li", "td", "section", "footer", "nav", "body", "script", "style"}
_BOUNDARIES |= {f"h{level}" for level in range(1, 7)}
_OTHER_COMPANY = re.compile(
    r"\b(?:our|a|unsere?[mnr]?|nos|notre|onze) (?:\w+ )?"
    r"(?:parte?n\w+|friends|sister|schwester\w*|portfolio|customers?|clients?|investors?|sponsors?)"
    r"\b|\bpartner (?:jobs|compan)|\b(?:powered|built|designed|made|sponsored) by\b",
    re.IGNORECASE,
)
# Parts of slugs and host names that name no company.
_COMMON_WORD = re.compile(
    r"www|com|net|org|https?|jobs?|careers?|karriere|external|search|site|portal|inc|gmbh|ltd|the"
    r"|group|wd\d+|.{0,2}"
)


@dataclass(frozen=True)
class Mention:
    """One address in a page."""

    url: str
    loaded: bool  # the page loads or calls it, as a frame, script or API
    link_text: str | None = None  # if it is a link's target: the link's words, and those before it


def host_names(html: str) -> str:
    """A short text that holds every host name in a page. Searching it is quicker than the page."""
    text = html.replace("u002F", "/").replace("u002f", "/")
    return " ".join(set(_AFTER_SLASH.findall(text))).lower()


def mentions(tree: LexborHTMLParser, domains: tuple[str, ...]) -> Iterator[Mention]:
    """The addresses in `domains` that a page holds, in its attributes, its text or its scripts."""
    for node, attribute, value in _values(tree):
        if "/" not in value and "\\" not in value:
            continue
        # Scripts, and JSON in attributes, escape addresses in ways that the parser leaves alone.
        text = _ESCAPED_SLASH.sub("/", value).replace("&quot;", '"').replace("&amp;", "&").strip()
        for match in _ADDRESS.finditer(text):
            if not match[1].lower().rstrip(".").endswith(domains):
                continue
            url = "https:" + match[0][:LONGEST_ADDRESS].rstrip(".")
            before = text[max(0, match.start() - _LOOK_BEHIND) : match.start()]
            target_of = attribute if before.lower() in ("", "http:", "https:") else ""
            is_source = target_of.endswith(("src", "data-url"))
            loaded = bool(is_source or _SCRIPT_LOADS.search(before) or _API.search(url))
            yield Mention(url, loaded, _link_text(node) if target_of.endswith("href") else None)


def _values(tree: LexborHTMLParser) -> Iterator[tuple[LexborNode, str, str]]:
    """(node, name, value) for each attribute, and for each text with no name. Skips comments."""
    for node in tree.root.traverse(include_text=True) if tree.root else ():
        if node.is_text_node:
            yield node, "", node.text_content or ""
        elif node.is_element_node:
            for name, value in node.attributes.items():
                yield node, name, value or ""
            if node.tag == "template":  # Its content is no part of the tree, and counts as script.
                yield node, "", node.html or ""


def _link_text(link: LexborNode) -> str:
    nearby = islice(_nodes_before(link), _CONTEXT_NODES)
    before = list(takewhile(lambda node: node.tag not in _BOUNDARIES, nearby))
    inside = islice(link.traverse(include_text=True), _CONTEXT_NODES)
    return f"{_text(reversed(before))[-_CONTEXT_LENGTH:]} {_text(inside)[:_CONTEXT_LENGTH]}"


def _nodes_before(node: LexborNode) -> Iterator[LexborNode]:
    """The nodes that are met when reading backwards from `node`, its ancestors among them."""
    while (earlier := node.prev or node.parent) is not None:
        is_sibling = node.prev is not None
        yield (node := earlier)
        while is_sibling and node.last_child is not None:
            yield (node := node.last_child)


def _text(nodes: Iterable[LexborNode]) -> str:
    return " ".join(node.text_content or "" for node in nodes if node.is_text_node)


def names_in(text: str) -> set[str]:
    """The words of a slug, host name or title that may be a company's name."""
    return {
        word for word in re.findall(r"[^\W_]+", text.lower()) if not _COMMON_WORD.fullmatch(word)
    }


class PageOwner:
    """The company whose page this is, as far as its host name and its title show."""

    def __init__(self, tree: LexborHTMLParser, page: SplitResult) -> None:
        host = (page.hostname or "").rpartition(".")[0]
        self._labels = {name for name in names_in(host) if not name.isdecimal()}
        starts = (node.first_child for node in tree.css("title, h1")[:3])
        titles = [_text([start])[:_TITLE_LENGTH] for start in starts if start is not None]
        self._letters = re.sub(r"[\W_]", "", " ".join([host, *titles]).lower())

    def is_called(self, names: set[str]) -> bool:
        """Whether a board with these names in its slug seems to be this company's."""
        in_page = any(name in self._letters for name in names)
        return in_page or any(label in name for label in self._labels for name in names)

    def disowns(self, names: set[str], link_text: str) -> bool:
        """Whether a link's words present its board as another company's."""
        words = {word for part in link_text.split() if "/" not in part for word in names_in(part)}
        return bool(_OTHER_COMPANY.search(link_text) or (self._labels and names and names <= words))
