"""A parsed HTML page, with helpers for its elements' ancestors, names, text and links."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborNode

from scrapers.html_parsing import parse_html
from scrapers.pages import words

MAX_URL = 2000
_MAX_SELECTOR_STEPS = 512  # Chromium nests no deeper

_PLAIN_ADDRESS = re.compile(r"(https?://[a-z0-9.-]+)?/(?!/)(?!.*/\.)[\w/.%=&?~+,-]*", re.ASCII)
_NAMING = frozenset(
    {
        "class",
        "id",
        "itemprop",
        "itemtype",
        "data-testid",
        "data-test",
        "data-qa",
        "data-ui",
        "data-field",
    }
    | {"data-label", "data-title", "data-th", "data-automation-id", "data-framer-name"}
)
_DIGIT = re.compile(r"\d")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HIDING = re.compile(r"(?:^|\s)(?:hidden|hide|d-none|[\w-]+-(?:hide|hidden|invisible))(?:\s|$)")
_SHOWING = re.compile(r":(?:block|flex|grid|inline)|d-\w\w-|overflow-")
_NOT_DISPLAYED = re.compile(r"display:\s*none|visibility:\s*hidden")


class Element:
    """An HTML element with its tag, attributes, parent and depth cached for repeated use."""

    __slots__ = ("attributes", "depth", "node", "parent", "tag")

    def __init__(self, node: LexborNode, parent: "Element | None") -> None:
        self.node = node
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.tag = node.tag or ""
        self.attributes = node.attributes if parent else {}

    @property
    def hint(self) -> str:
        return hint_of(self.attributes)

    def signature(self) -> tuple[str, ...]:
        """The first class and the tag path, which the same element of each card shares.

        Later classes are left out, as they often differ from card to card.
        """
        first = next(iter(self.get("class").split(None, 1)), "")
        name = "" if _DIGIT.search(first) else first
        return name, *[outer.tag for outer in self.ancestry(4)]

    def get(self, name: str) -> str:
        return self.attributes.get(name) or ""

    def ancestry(self, limit: int) -> list["Element"]:
        """The element and its ancestors below the body, nearest first."""
        found: list[Element] = []
        element: Element | None = self
        while element and len(found) < limit and element.tag != "body":
            found.append(element)
            element = element.parent
        return found

    def is_hidden(self) -> bool:
        classes = self.get("class")[:300]
        return bool(
            "hidden" in self.attributes
            or _NOT_DISPLAYED.search(self.get("style"))
            or (_HIDING.search(classes) and not _SHOWING.search(classes))
        )


@dataclass(frozen=True, slots=True)
class Script:
    kind: str  # its `type`, in lower case
    name: str  # its `id`
    src: str
    text: str


class Document:
    """A parsed page. It gives one `Element` for each node, so elements compare by identity.

    `scripts` and `title` are read at once, and stay valid when tags are stripped from `tree`.
    """

    def __init__(self, html: str, url: str) -> None:
        self.tree = parse_html(html)
        self.url = self.base = url
        self._origin = ""
        self._elements: dict[int, Element] = {}
        if base := self.tree.css_first("base[href]"):
            self.base = self.resolve(base.attributes["href"]) or url
        if origin := re.match(r"https?://[^/?#]+", self.base):
            self._origin = origin[0]
        self.scripts = [_script(node) for node in self.tree.css("script")]
        title = self.tree.css_first("title")
        self.title = short_text(title) if title else ""
        name = f"{url} {self.title}".lower()
        self.is_about_jobs = bool(words.JOB.search(name) or words.CAREER.search(name))
        root = self.tree.root
        self.language = ((root and root.attributes.get("lang")) or "")[:2].lower()

    def text(self, separator: str = " ") -> str:
        """The body's text in lower case, with `separator` between the texts of its elements."""
        body = self.tree.body
        parts = body.text(separator="\0").lower().split("\0") if body else []
        return separator.join(filter(None, [" ".join(part.split()) for part in parts]))

    def element(self, node: LexborNode) -> Element:
        unknown = []
        at: LexborNode | None = node
        while at is not None and at.mem_id not in self._elements:
            unknown.append(at)
            at = at.parent
        element = self._elements[at.mem_id] if at is not None else None
        for at in reversed(unknown):
            element = self._elements[at.mem_id] = Element(at, element)
        return self._elements[node.mem_id]

    def resolve(self, href: str | None) -> str | None:
        """The http or https address that `href` leads to."""
        href = (href or "").strip()
        # A template's blank, and Cloudflare's disguise for an e-mail address, lead nowhere.
        if not href or len(href) > MAX_URL or "{{" in href or "${" in href or "/cdn-cgi/" in href:
            return None
        if self._origin and (plain := _PLAIN_ADDRESS.fullmatch(href)):
            return href if plain[1] else self._origin + href
        try:
            url = urljoin(self.base, href)
            parts = urlsplit(url)
        except ValueError:
            return None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return None
        return re.sub(r"[\x00-\x20\x7f-\x9f]", lambda match: f"%{ord(match[0]):02X}", url)


def _script(node: LexborNode) -> Script:
    kind, name, src = (node.attributes.get(key) or "" for key in ("type", "id", "src"))
    return Script(kind.lower(), name, src, node.text())


def selector_of(element: Element) -> str:
    """A CSS selector for this very element."""
    steps = []
    for outer in element.ancestry(_MAX_SELECTOR_STEPS):
        position, node = 1, outer.node.prev
        while node is not None:
            position += node.tag == outer.tag
            node = node.prev
        # Counted by type, as scripts and styles are gone from this tree.
        name = re.sub(r"[^\w-]", r"\\\g<0>", outer.tag)
        steps.append(f"{name}:nth-of-type({position})")
    return " > ".join(["body", *reversed(steps)])


def hint_of(attributes: dict[str, str | None]) -> str:
    """An element's class, id and similar naming attributes, as lower-case words."""
    if not attributes:
        return ""
    return _as_words(" ".join([v[:200] for name, v in attributes.items() if v and name in _NAMING]))


@lru_cache(maxsize=2048)
def _as_words(names: str) -> str:
    return _CAMEL.sub("-", names).lower().replace("_", "-")


def short_text(node: LexborNode, limit: int = 40) -> str:
    """The text of an element's first `limit` nodes, so that nested elements cost no more."""
    child = node.first_child
    if child is not None and child.next is None and child.is_text_node:
        return " ".join((child.text_content or "")[:2000].split())
    parts = []
    for inner in islice(node.traverse(include_text=True), limit):
        if inner.is_text_node:
            parts.append((inner.text_content or "")[:2000])
    return " ".join(" ".join(parts).split())
