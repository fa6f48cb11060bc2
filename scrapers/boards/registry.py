"""The boards that are installed, and which of them an address or a page points to."""

import html as entities
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from urllib.parse import SplitResult, urlsplit

from scrapers.boards.ashby import Ashby
from scrapers.boards.bamboohr import BambooHR
from scrapers.boards.base import Board
from scrapers.boards.greenhouse import Greenhouse
from scrapers.boards.lever import Lever
from scrapers.boards.personio import Personio
from scrapers.boards.recruitee import Recruitee
from scrapers.boards.smartrecruiters import SmartRecruiters
from scrapers.boards.teamtailor import Teamtailor
from scrapers.boards.workable import Workable
from scrapers.boards.workday import Workday
from supervisor import ConfigError

ENTRY_POINT_GROUP = "stepclock.boards"
BUILT_IN: tuple[type[Board], ...] = (
    Ashby,
    BambooHR,
    Greenhouse,
    Lever,
    Personio,
    Recruitee,
    SmartRecruiters,
    Teamtailor,
    Workable,
    Workday,
)

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ESCAPED_SLASH = re.compile(r"\\+(?:/|u002[fF])")
_ADDRESS = re.compile(r"//[\w-]+\.[^\s\"'<>\\`(),;]*(?:(?<=&amp);[^\s\"'<>\\`(),;]*)*")
# How an address starts that the page loads or calls, where another is merely a link.
_LOADED = re.compile(r"""\b(?:src|data-src|data-url)\s*=\s*["']?(?:https?:)?$""", re.IGNORECASE)
_API = re.compile(r"//(?:boards-)?api\.|/(?:api|cxs|embed)/")
_LOOK_BEHIND = 24


@dataclass(frozen=True)
class BoardRef:
    """One company's board at one vendor."""

    board: str
    slug: str
    embedded: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.board}:{self.slug}"


@cache
def boards() -> dict[str, Board]:
    """Every board by name. A user's board replaces a built-in one of the same name."""
    found = {board.name: board() for board in BUILT_IN}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            board = entry.load()()
            if not (isinstance(board, Board) and board.domains):
                raise TypeError("it is not a scrapers.boards.Board with domains")
            found[board.name] = board
        except Exception as error:
            raise ConfigError(f"the board {entry.value} can't be loaded: {error}") from error
    return found


def recognise(url: str) -> BoardRef | None:
    parts = _split(url)
    for board in boards().values():
        if _within(parts, board.domains) and (slug := board.recognise(parts)):
            return BoardRef(board.name, slug)
    return None


def find_boards(html: str, page_url: str) -> list[BoardRef]:
    """The boards that a page names: embedded ones first, then by how often each is named."""
    marks = (mark for board in boards().values() for mark in board.domains + board.assets)
    if not any(mark in html for mark in marks):
        return []
    mentions: Counter[BoardRef] = Counter()
    embedded = set()
    for url, loaded in _addresses(html):
        if found := recognise(url) or _hosted_here(url, page_url):
            mentions[found] += 1
            if loaded:
                embedded.add(found)
    ranked = [BoardRef(ref.board, ref.slug, ref in embedded) for ref, _ in mentions.most_common()]
    return sorted(ranked, key=lambda ref: not ref.embedded)


def _addresses(html: str) -> Iterator[tuple[str, bool]]:
    text = _ESCAPED_SLASH.sub("/", _COMMENT.sub("", html)).replace("&quot;", '"')
    for match in _ADDRESS.finditer(text):
        before = text[max(0, match.start() - _LOOK_BEHIND) : match.start()]
        url = "https:" + entities.unescape(match[0]).rstrip(".")
        yield url, bool(_LOADED.search(before) or _API.search(url))


def _hosted_here(asset_url: str, page_url: str) -> BoardRef | None:
    asset = _split(asset_url)
    for board in boards().values():
        if _within(asset, board.assets):
            page = urlsplit(page_url)
            return BoardRef(board.name, f"{page.scheme}://{page.netloc}".removeprefix("https://"))
    return None


def _split(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def _within(url: SplitResult, domains: tuple[str, ...]) -> bool:
    return any(f".{url.hostname}".endswith(f".{domain}") for domain in domains)
