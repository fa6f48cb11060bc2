"""Parses HTML with selectolax, for pages and for descriptions.

The HTML standard has a parser search the open elements at each tag, so deep nesting takes
quadratic time. A count of tags refuses that before parsing starts. Markup that is costly in some
other way is ended by the child's clock and memory allowance, like any other runaway work.
"""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

MAX_DEPTH = 20_000

# The start of a tag that nests, or the end of a self-closing one. Void elements, and those that the
# next of their kind closes, are not counted.
_NESTING = re.compile(
    r"</?(?!(?:br|hr|img|input|link|meta|source|a|p|li|d[dt]|t[dhr]|option)\b)(?=[a-z])|/>",
    re.IGNORECASE,
)


class NestedTooDeeply(ValueError):
    def __init__(self) -> None:
        super().__init__(f"its elements are nested more than {MAX_DEPTH:,} deep")


def parse_html(html: str) -> LexborHTMLParser:
    if html.count("<") > MAX_DEPTH:
        depth = 0
        for mark in _NESTING.finditer(html):
            depth = depth + 1 if mark[0] == "<" else max(0, depth - 1)
            if depth > MAX_DEPTH:
                raise NestedTooDeeply
    return LexborHTMLParser(html.encode(errors="replace"), options=LexborDocumentOptions.WO_EVENTS)
