"""Reads schema.org JobPosting microdata into the objects that JSON-LD would give."""

from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborNode

from scrapers.pages.markup import Document, short_text

_MAX_SCOPES = 3  # a posting, its place and the place's address; or its pay and the pay's value
_VALUE_ATTRIBUTES = ("content", "datetime")
_ITEM = "JobPosting"


def microdata_items(page: Document) -> Iterator[dict[str, Any]]:
    for node in page.tree.css(f'[itemtype*="{_ITEM}" i]'):
        item = _properties(node, _MAX_SCOPES)
        if "url" not in item and (link := _title_link(node)):
            item["url"] = link
        yield item


def _properties(scope: LexborNode, scopes_left: int) -> dict[str, Any]:
    """The properties of one `itemscope`. Those of a scope inside it are its property's."""
    found: dict[str, Any] = {}
    for node in _own_nodes(scope):
        for name in (node.attributes.get("itemprop") or "").split()[:3]:
            if "itemscope" not in node.attributes:
                if name != "description" or name not in found:
                    found.setdefault(name, []).append(_value(node, name))
            elif scopes_left > 1 and not _is_posting(node):
                found.setdefault(name, []).append(_properties(node, scopes_left - 1))
    return found


def _own_nodes(scope: LexborNode) -> Iterator[LexborNode]:
    """The elements in a scope, without those that belong to a scope inside it."""
    waiting = list(scope.iter())[::-1]
    while waiting:
        node = waiting.pop()
        if not node.is_element_node or _is_posting(node):
            continue
        yield node
        if "itemscope" not in node.attributes:
            waiting.extend(list(node.iter())[::-1])


def _is_posting(node: LexborNode) -> bool:
    return _ITEM.lower() in (node.attributes.get("itemtype") or "").lower()


def _value(node: LexborNode, name: str) -> str:
    attributes = node.attributes
    if name == "url":
        return attributes.get("href") or attributes.get("content") or ""
    if given := next(filter(None, map(attributes.get, _VALUE_ATTRIBUTES)), None):
        return given
    # A description that holds further postings would be copied once for each of them.
    whole = name == "description" and not any(map(_is_posting, _elements(node)))
    return (node.inner_html or "") if whole else short_text(node)


def _elements(node: LexborNode) -> Iterator[LexborNode]:
    return (inner for inner in node.traverse() if inner.is_element_node)


def _title_link(scope: LexborNode) -> str | None:
    """The address of the link in or around the title."""
    for node in _own_nodes(scope):
        if node.attributes.get("itemprop") in ("title", "name"):
            near = (node, node.first_child, node.parent, scope)
            links = (each for each in near if each is not None and each.tag == "a")
            return next((link.attributes.get("href") for link in links), None)
    return None
