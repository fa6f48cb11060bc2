"""The links and headings of a page's content, each with what surrounds it."""

import re
from collections import Counter
from dataclasses import dataclass, field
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
_FRAME = "nav, header, footer, [role=navigation], [role=contentinfo], [role=banner], [role=menu]"
_CONTENT = frozenset({"article", "li", "tr", "a", "details"})
_ADDRESS = re.compile(r"https?://(?:www\.)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.I | re.DOTALL)
_NEVER_A_JOB = re.compile(
    r"\.(?:jpe?g|png|gif|webp|svg|mp4|zip|css|js|ics|rss|xml)$|/(?:sharer?|intent|sharearticle)\b"
    r"|/(?:log-?in|sign-?in|sign-?up|register|feed)(?:\.\w+)?$|/page/\d+$"
)
PAGING = frozenset(
    {"", "p", "pg", "page", "paged", "seite", "offset", "start", "startrow", "from", "skip"}
)
_ID = re.compile(r"\d{3}|[/=]\d+(?:$|[/&.-])|[0-9a-f]{8}")


@dataclass(slots=True)
class Address:
    host: str
    path: str  # decoded, in lower case, with no closing slash
    query: str
    route: str  # a fragment that a script routes by

    @classmethod
    def of(cls, url: str) -> "Address":
        match = _ADDRESS.match(url)
        host, path, query, fragment = match.groups() if match else ("", "", "", "")
        route = fragment if fragment.startswith("!") or "/" in fragment or "=" in fragment else ""
        return cls(host.lower(), unquote(path).lower().rstrip("/"), query, route.rstrip("/!"))

    @property
    def rest(self) -> str:
        """All that follows the host."""
        return self.path + (f"?{self.query.lower()}" if self.query else "") + self.route.lower()

    def is_page_of(self, other: "Address") -> bool:
        """Whether the two differ in nothing, or only in how far a list is turned."""
        if (self.host, self.path, self.route) != (other.host, other.path, other.route):
            return False
        # At the root of a site, `p` numbers a post.
        paging = PAGING if self.path else PAGING - {"p"}
        differences = set(self.query.lower().split("&")) ^ set(other.query.lower().split("&"))
        return {pair.partition("=")[0] for pair in differences} <= paging

    @property
    def family(self) -> tuple[str, ...]:
        """What the addresses of one list's items have in common."""
        folders = self.path.split("/")[1:-1]
        first = folders[0] if folders and not any(map(str.isdigit, folders[0])) else ""
        return self.host, first, str(len(folders)), self.query.partition("=")[0]


@dataclass(slots=True)
class Candidate:
    """A link or a title, and the headings that it stands under, outermost first."""

    element: Element
    headings: tuple[str, ...]
    url: str | None = None
    address: Address | None = None
    target: str = field(init=False)
    has_id: bool = field(init=False)

    def __post_init__(self) -> None:
        rest = self.address.rest if self.address else ""
        self.target = self.address.host + rest if self.address else ""
        self.has_id = bool(_ID.search(rest))


@dataclass(slots=True)
class Outline:
    links: list[Candidate] = field(default_factory=list)
    headings: dict[int, tuple[str, ...]] = field(default_factory=dict)  # in force from a node on
    spelt: dict[str, str] = field(default_factory=dict)  # each heading in its own letter case
    framed: set[int] = field(default_factory=set)  # the nodes of the menus, header and footer
    in_menus: set[str] = field(default_factory=set)  # the `href` of each link among them


def read_outline(page: Document) -> Outline:
    found = Outline()
    for frame in _frames(page):
        if frame.mem_id not in found.framed:
            found.framed.update([node.mem_id for node in frame.traverse()])
    here = Address.of(page.url)
    above: list[tuple[str, str]] = []
    headings: tuple[str, ...] = ()
    for node in page.tree.css(f":is({_LINKS}, h1, h2, h3, h4, h5, h6)"):
        tag = node.tag or ""
        if node.mem_id in found.framed:
            found.in_menus.add(node.attrs.get("href") or "#")
        elif url := page.resolve(href_of(node)):
            address = Address.of(url)
            if not (address.is_page_of(here) or _NEVER_A_JOB.search(address.path)):
                found.links.append(Candidate(page.element(node), headings, url, address))
        elif tag[0] == "h" and tag[1:].isdigit():
            spelt = short_text(node)[:100]
            text = spelt.lower()
            found.spelt[text] = spelt
            # A job's own headings open no section, whatever their rank.
            if words.names_role(text) or words.JOB_AD_SECTION.match(text):
                continue
            above = [heading for heading in above if heading[0] < tag] + [(tag, text)]
            found.headings[node.mem_id] = headings = tuple(text for _, text in above)
    return found


def href_of(node: LexborNode) -> str | None:
    attributes = node.attributes
    for name in ("href", *attributes):
        value = attributes.get(name) if _ADDRESS_ATTRIBUTE.fullmatch(name) else None
        if value and value != "#" and not value.startswith("javascript"):
            return value
    scripted = _SCRIPTED_ADDRESS.search(attributes.get("onclick") or "")
    return scripted[1] if scripted else None


def _frames(page: Document) -> list[LexborNode]:
    """The site's menus, header and footer. A card's own header and footer are not among them."""
    candidates = [page.element(node) for node in page.tree.css(f":is({_FRAME})")]
    builds = Counter(map(_build, candidates))
    # An unclosed header takes in the whole page.
    main = page.tree.css_first("main, [role=main]")
    holds_main = {id(element) for element in page.element(main).ancestry(300)} if main else set()
    return [
        element.node
        for element in candidates
        if id(element) not in holds_main and not _is_card_part(element, builds[_build(element)])
    ]


def _build(element: Element) -> tuple[str, str, int]:
    return element.tag, element.get("class"), element.depth


def _is_card_part(element: Element, alike: int) -> bool:
    if element.tag not in ("header", "footer") or element.get("role"):
        return False
    if not (around := element.ancestry(5)[1:]):
        return False
    in_item = any(outer.tag in _CONTENT for outer in around)
    return alike > 1 or in_item or bool(len(around) > 1 and words.JOB.search(around[0].hint))
