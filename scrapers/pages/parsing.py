"""Parsing HTML in linear time.

HTML's rules search the open elements at each tag, and a tag's attributes at each attribute, so
either in excess takes quadratic time. A large page is therefore trimmed to bounds first.
"""

import re
from collections import Counter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

MAX_DEPTH = 256
MAX_ATTRIBUTES = 200
_MAX_OPEN_FORMATTING = 12
_LONG_TAG = 4000
_FEW_TAGS = 2500
_SMALL_PAGE = 128 << 10

_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)"
    r"""|<(/?)([a-z][^\s/>]*+)(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+>?""",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""[^\s=/>]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?""")
# Void elements, and those that the next of their kind closes.
_NEVER_NEST = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source"}
    | {"track", "wbr", "a", "head", "option", "p", "td", "th", "tr", "tbody"}
)
_FORMATTING = frozenset(
    {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
)
_ITEMS = frozenset({"li", "dd", "dt"})
# An end tag closes the elements inside its own only if it is one of these.
_BLOCKS = frozenset(
    {"div", "section", "article", "ul", "ol", "dl", "table", "header", "footer", "nav", "main"}
    | {"aside", "button", "details", "figure", "select", "svg", "math", "h1", "h2", "h3", "h4"}
)


def parse(html: str) -> LexborHTMLParser:
    if len(html) > _SMALL_PAGE or html.count("<") > _FEW_TAGS:
        html = _TAG.sub(_Trimmer().keep, html)
    return LexborHTMLParser(html.encode(errors="replace"), options=LexborDocumentOptions.WO_EVENTS)


class _Trimmer:
    """Drops the tags that nest too deep, which keeps their text and links."""

    def __init__(self) -> None:
        self._stack: list[str] = []
        self._open: Counter[str] = Counter()
        self._formatting: Counter[str] = Counter()

    def keep(self, match: re.Match[str]) -> str:
        tag, name, closes = match[0], (match[3] or "").lower(), bool(match[2])
        if not name:
            return tag
        if len(tag) > _LONG_TAG and not closes:
            parts = [part for part in _ATTRIBUTE.findall(tag) if len(part) < _LONG_TAG]
            tag = " ".join(parts[:MAX_ATTRIBUTES]) + ("/>" if tag.endswith("/>") else ">")
        return tag if self._allows(name, closes, tag.endswith("/>")) else " "

    def _allows(self, name: str, closes: bool, empty: bool) -> bool:
        foreign = "svg" in self._open or "math" in self._open
        if name in ("html", "body"):  # a second one would add its attributes to the first
            self._open[name] += 1
            return self._open[name] <= 2
        if (foreign and empty) or (not foreign and name in _NEVER_NEST):
            return True
        if name in _FORMATTING:  # these open again by themselves until their own end tag
            if not closes and self._formatting.total() >= _MAX_OPEN_FORMATTING:
                return False
            self._formatting[name] = max(0, self._formatting[name] + (-1 if closes else 1))
        elif closes:
            self._close(name)
        elif name in _ITEMS and self._ends_item(name):
            self._close(name)
            return self._allows(name, closes, empty)
        elif len(self._stack) >= MAX_DEPTH:
            return False
        elif not (empty and name == "svg"):
            self._stack.append(name)
            self._open[name] += 1
        return True

    def _ends_item(self, name: str) -> bool:
        """Whether a list item starts inside another that was left open."""
        around = (outer for outer in reversed(self._stack) if outer not in ("div", "span"))
        return (
            next(around, None) in (("li",) if name == "li" else ("dd", "dt")) and name in self._open
        )

    def _close(self, name: str) -> None:
        if name not in self._open or not (
            name in _BLOCKS or name in _ITEMS or self._stack[-1] == name
        ):
            return
        while name == "table" or self._stack[-1] != "table":
            closed = self._stack.pop()
            self._open[closed] -= 1
            if not self._open[closed]:
                del self._open[closed]
            if closed == name:
                return
