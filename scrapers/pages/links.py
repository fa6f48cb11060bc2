"""Collects the links and headings of a page's content, and leaves out its menus and footer."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.markup import Document, Element, short_text

_LINKS = (
    "a[href], [data-href], [data-url], [data-link], [role=link], [role=button],"
    ' [onclick*="location"], [onclick*="open("]'
)
_ADDRESS_ATTRIBUTE = re.compile(r"href|data-(?!im|icon|bg|video|share)[\w-]*?(?:href|url|link)")
_SCRIPTED_ADDRESS = re.compile(r"""(?:location(?:\.href)?\s*=|(?:open|assign)\()\s*['"]([^'"]+)""")
_CHROME = "nav, header, footer, [role=navigation], [role=contentinfo], [role=banner], [role=menu]"
_CONTENT = frozenset({"article", "li", "tr", "a", "details"})
_ADDRESS = re.compile(r"https?://(?:www\.)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.I | re.DOTALL)
_NEVER_A_JOB = re.compile(
    r"\.(?:jpe?g|png|gif|webp|svg|mp4|zip|css|js|ics|rss|xml)$|/(?:sharer?|intent|sharearticle)\b"
    r"|/(?:log-?in|sign-?in|sign-?up|register|feed)(?:\.\w+)?$|/page/\d+$|^/in/[^/]+$"
)
PAGING = frozenset(
    {"", "p", "pg", "page", "paged", "seite", "offset", "start", "startrow", "from", "skip"}
)
_ID = re.compile(r"\d{3}|[/=]\d+(?:$|[/&.-])|[0-9a-f]{8}")
_SEARCH = re.compile(
    r"(?:^|&)(?:q|query|\w*(?:search|keyword|location|department|team|category)\w*)=[^&]", re.I
)
_LONG_ID = re.compile(r"(?<!\d)(?!20[0-4]\d(?!\d))\d{4}|\b(?=[a-f]*\d)[0-9a-f]{8}")  # no year


@dataclass(frozen=True, slots=True)
class Address:
    """A URL in the parts by which links are compared."""

    host: str
    path: str  # decoded, in lower case, with no closing slash
    query: str
    route: str  # a fragment that a script routes by

    @staticmethod
    @lru_cache(maxsize=512)
    def of(url: str) -> "Address":
        match = _ADDRESS.match(url)
        host, path, query, fragment = match.groups() if match else ("", "", "", "")
        route = fragment if fragment.startswith("!") or "/" in fragment or "=" in fragment else ""
        return Address(host.lower(), unquote(path).lower().rstrip("/"), query, route.rstrip("/!"))

    @property
    def rest(self) -> str:
        """All that follows the host."""
        return self.path + (f"?{self.query.lower()}" if self.query else "") + self.route.lower()

    @property
    def has_id(self) -> bool:
        return bool(_ID.search(self.rest))

    def has_id_beyond(self, page: "Address") -> bool:
        """The same without the parameters that a page hands on to its links, such as `embed=1`."""
        if not (self.query and page.query):
            return self.has_id
        inherited = page.query.split("&")
        own = [pair for pair in self.query.split("&") if pair not in inherited]
        return replace(self, query="&".join(own)).has_id

    @property
    def has_long_id(self) -> bool:
        """Whether the path has a number that is too long for a page's."""
        return bool(_LONG_ID.search(self.path))

    @property
    def is_search(self) -> bool:
        """Whether the query narrows a list to a word, a place or a team."""
        return bool(_SEARCH.search(self.query))

    @property
    def is_about_jobs(self) -> bool:
        name = self.host + self.path
        return bool(words.JOB.search(name) or words.CAREER.search(name))

    @property
    def site_name(self) -> str:
        """The company's part of the host, such as "acme" of jobs.acme.co.uk."""
        *labels, _ = self.host.split(".")
        return next((label for label in reversed(labels) if len(label) > 3), self.host)

    def is_page_of(self, other: "Address") -> bool:
        """Whether the two addresses differ at most in a page number or offset."""
        if (self.host, self.path, self.route) != (other.host, other.path, other.route):
            return False
        # At the root of a site, `p` numbers a post.
        paging = PAGING if self.path else PAGING - {"p"}
        differences = set(self.query.lower().split("&")) ^ set(other.query.lower().split("&"))
        return {pair.partition("=")[0] for pair in differences} <= paging

    @property
    def family(self) -> tuple[str, ...]:
        """The host, first folder, depth and first parameter, which the links of one list share."""
        folders = self.path.split("/")[1:-1]
        first = folders[0] if folders and not any(map(str.isdigit, folders[0])) else ""
        return self.host, first, str(len(folders)), self.query.partition("=")[0]


@dataclass(slots=True)
class Candidate:
    """A link or title that may be a job's, with the headings above it, outermost first."""

    element: Element
    headings: tuple[str, ...]
    url: str | None = None
    address: Address | None = None
    target: str = field(init=False)
    has_id: bool = False  # its address has a number that the page's own lacks

    def __post_init__(self) -> None:
        rest = self.address.rest if self.address else ""
        self.target = self.address.host + rest if self.address else ""


@dataclass(slots=True)
class Outline:
    """A page's content links and headings, in document order. Nodes are known by `mem_id`."""

    links: list[Candidate] = field(default_factory=list)
    headings: dict[int, tuple[str, ...]] = field(default_factory=dict)  # in force from a node on
    spelling: dict[str, str] = field(default_factory=dict)  # each heading in its own letter case
    chrome: set[int] = field(default_factory=set)  # the nodes of the menus, header and footer
    in_menus: set[str] = field(default_factory=set)  # the `href` of each link among them


def read_outline(page: Document) -> Outline:
    found = Outline()
    for part in _site_chrome(page):
        if part.mem_id not in found.chrome:
            found.chrome.update([node.mem_id for node in part.traverse()])
    here = Address.of(page.url)
    above: list[tuple[str, str]] = []
    headings: tuple[str, ...] = ()
    for node in page.tree.css(f":is({_LINKS}, h1, h2, h3, h4, h5, h6)"):
        tag = node.tag or ""
        if node.mem_id in found.chrome:
            found.in_menus.add(node.attrs.get("href") or "#")
        elif url := page.resolve(href_of(node)):
            address = Address.of(url)
            is_home = address.host == here.host and not address.rest
            if not (is_home or address.is_page_of(here) or _NEVER_A_JOB.search(address.path)):
                link = Candidate(page.element(node), headings, url, address)
                link.has_id = address.has_id_beyond(here)
                found.links.append(link)
        elif tag[0] == "h" and tag[1:].isdigit():
            spelling = short_text(node)[:100]
            text = spelling.lower()
            found.spelling[text] = spelling
            # A job's own headings open no section, whatever their rank.
            if words.names_role(text) or words.JOB_AD_SECTION.match(text):
                continue
            above = [heading for heading in above if heading[0] < tag] + [(tag, text)]
            found.headings[node.mem_id] = headings = tuple(text for _, text in above)
    return found


def href_of(node: LexborNode) -> str | None:
    """Where a node leads, by its `href`, a data attribute or its click handler."""
    attributes = node.attributes
    for name in ("href", *attributes):
        value = attributes.get(name) if _ADDRESS_ATTRIBUTE.fullmatch(name) else None
        if value and value != "#" and not value.startswith("javascript"):
            return value
    scripted = _SCRIPTED_ADDRESS.search(attributes.get("onclick") or "")
    return scripted[1] if scripted else None


def _site_chrome(page: Document) -> list[LexborNode]:
    """The site's menus, header and footer. A card's own header and footer are not among them."""
    candidates = [page.element(node) for node in page.tree.css(f":is({_CHROME})")]
    shapes = Counter(map(_shape, candidates))
    # An unclosed header takes in the whole page.
    main = page.tree.css_first("main, [role=main]")
    holds_main = {id(element) for element in page.element(main).ancestry(300)} if main else set()
    return [
        element.node
        for element in candidates
        if id(element) not in holds_main and not _is_card_part(element, shapes[_shape(element)])
    ]


def _shape(element: Element) -> tuple[str, str, int]:
    return element.tag, element.get("class"), element.depth


def _is_card_part(element: Element, alike: int) -> bool:
    if element.tag not in ("header", "footer") or element.get("role"):
        return False
    if not (around := element.ancestry(5)[1:]):
        return False
    in_item = any(outer.tag in _CONTENT for outer in around)
    return alike > 1 or in_item or bool(len(around) > 1 and words.JOB.search(around[0].hint))
