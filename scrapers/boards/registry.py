"""The installed boards, and which of them an address or a page points to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import entry_points
from urllib.parse import SplitResult, parse_qsl, urlsplit

from scrapers.boards import urls
from scrapers.boards.base import Board
from scrapers.boards.feed import Feed, advertised_feed
from scrapers.boards.markup import LazyPage
from scrapers.boards.mentions import Mention, PageOwner, host_names, mentions, names_in
from scrapers.boards.site import SiteBoard
from supervisor import ConfigError

ENTRY_POINT_GROUP = "stepclock.boards"
# A page that links to this many boards, none of them under its own name, is a directory.
DIRECTORY_SIZE = 3
# Query parameters that choose a job or a layout, and so narrow no list.
_NOT_A_FILTER = re.compile(
    r"gh_jid|ashby_jid|jobId|pid|career_\w+|b|t|s|ss|nl|fr|in_iframe|embed|mobile|width|height|bga"
    r"|needsRedirect|hashed|mode|type|display|selectedMenuKey|createNewAlert"
    r"|searchRelation",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class BoardRef:
    """One company's board at one vendor."""

    board: str
    slug: str
    embedded: bool = field(default=False, compare=False)  # the page loads it, or is part of it
    last_resort: bool = field(default=False, compare=False)  # a feed that the page advertises

    def __str__(self) -> str:
        return f"{self.board}:{self.slug}"


@cache
def boards() -> dict[str, Board]:
    """Every board by name. A user's board replaces a built-in one of the same name."""
    from scrapers.boards.vendors import BUILT_IN  # Most commands need only `BoardRef`.

    found: dict[str, Board] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            board = entry.load()()
            if not (isinstance(board, Board) and board.domains):
                raise TypeError("it is not a scrapers.boards.Board with domains")
            found[board.name] = board
        except Exception as error:
            raise ConfigError(f"the board {entry.value} can't be loaded: {error}") from error
    # Users' boards come first, so that a board added here never takes an address from one of them.
    return found | {board.name: board() for board in BUILT_IN if board.name not in found}


def recognise(url: str) -> BoardRef | None:
    """The board that an address belongs to, judged by the address alone."""
    parts = _split(url)
    host = f".{parts.hostname}"
    for suffixes, board in _host_suffixes():
        if host.endswith(suffixes) and (slug := board.recognise(parts)):
            return BoardRef(board.name, slug)
    return None


def obeys_robots(ref: BoardRef) -> bool:
    """Whether robots.txt applies to this board's requests, as it does to a page."""
    board = boards()[ref.board]
    return isinstance(board, SiteBoard) and board.obeys_robots


def unapplied_filters(url: str, ref: BoardRef | None = None) -> list[str]:
    """The names of the query parameters in `url` that are ignored when its board is read.

    `ref` is the board that was found on the page at `url`, if the address alone shows none.
    """
    parts, named = _split(url), recognise(url)
    if not parts.query or not (ref := ref or named):
        return []
    sent = parse_qsl(urlsplit(boards()[ref.board].request(ref.slug).url).query)
    ignored = (pair[0] for pair in urls.search_parameters(parts) if pair not in sent)
    return [
        name
        for name in dict.fromkeys(ignored)
        if not _NOT_A_FILTER.fullmatch(name)
        and recognise(urls.with_query(url, **{name: None})) == named
    ]


def find_boards(html: str, page_url: str) -> list[BoardRef]:
    """The boards that may hold the postings of a page's company, likeliest first.

    First comes the board that the page is part of, then those that it embeds, then those that it
    links to, by how often. Links to other companies' boards are left out. The page is parsed at
    most once, and only if it holds a vendor's marker or host name, or a feed's media type.
    """
    source, page = LazyPage(html), _split(page_url)
    found = list(_detected_boards(source, page))
    if feeds := [ref for ref in found if ref.board == Feed.name]:
        return feeds  # The markup and links in a feed belong to its items.
    # A career site links to its own other portals and searches, which are not this page's list.
    vendors = {ref.board for ref in found}
    found += [ref for ref in _named_boards(source, page) if ref.board not in vendors]
    if feed := advertised_feed(source, page):
        found.append(BoardRef(Feed.name, feed, last_resort=True))
    return list(dict.fromkeys(found))


def _detected_boards(source: LazyPage, page: SplitResult) -> Iterator[BoardRef]:
    for board in boards().values():
        if not isinstance(board, SiteBoard):
            continue
        is_marked = any(mark in source.html for mark in board.markers)
        if is_marked and (slug := board.detect(source, page)):
            yield BoardRef(board.name, slug, embedded=True)


def _named_boards(source: LazyPage, page: SplitResult) -> list[BoardRef]:
    domains = (domain for board in boards().values() for domain in board.domains + board.assets)
    hosts = host_names(source.html)
    present = tuple(domain for domain in domains if domain in hosts)
    if not present:
        return []
    found: dict[BoardRef, list[Mention]] = defaultdict(list)
    for mention in mentions(source.tree, present):
        if ref := recognise(mention.url) or _board_of_asset(mention.url, page):
            found[ref].append(mention)
    ranked = sorted(found, key=lambda ref: -len(found[ref]))
    embedded = [ref for ref in ranked if any(mention.loaded for mention in found[ref])]
    linked = [ref for ref in ranked if not any(mention.loaded for mention in found[ref])]
    # A board on the page's own host bears its name, which says nothing about the other links.
    here = [ref for ref in linked if ref.slug == urls.origin_slug(page)]
    elsewhere = {ref: found[ref] for ref in linked if ref not in here}
    own = _own_boards(elsewhere, PageOwner(source.tree, page)) if elsewhere else []
    return [*(replace(ref, embedded=True) for ref in embedded), *here, *own]


def _own_boards(linked: dict[BoardRef, list[Mention]], owner: PageOwner) -> list[BoardRef]:
    """The boards that bear the company's name, or else those that may be the company's."""
    names = {ref: _company_names(ref) for ref in linked}
    if namesakes := [ref for ref in linked if owner.is_called(names[ref])]:
        return namesakes
    if len({frozenset(words) for words in names.values()}) >= DIRECTORY_SIZE:
        return []
    return [
        ref
        for ref, seen in linked.items()
        if not all(one.link_text and owner.disowns(names[ref], one.link_text) for one in seen)
    ]


def _company_names(ref: BoardRef) -> set[str]:
    return names_in(ref.slug) - names_in(" ".join(boards()[ref.board].domains))


def _board_of_asset(url: str, page: SplitResult) -> BoardRef | None:
    """The board that a page is part of, if `url` is one of that vendor's files."""
    host = f".{_split(url).hostname}"
    for board in boards().values():
        if any(host.endswith(f".{domain}") for domain in board.assets):
            return BoardRef(board.name, urls.origin_slug(page))
    return None


@cache
def _host_suffixes() -> list[tuple[tuple[str, ...], Board]]:
    return [(tuple(f".{name}" for name in board.domains), board) for board in boards().values()]


def _split(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")
