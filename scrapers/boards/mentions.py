"""Finding the addresses that a page mentions, and telling another company's board from its own."""

import html as entities
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import SplitResult

LONGEST_ADDRESS = 2000
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ESCAPED_SLASH = re.compile(r"\\{1,8}(?:/|u002[fF])")
_AFTER_SLASH = re.compile(r"/([\w-]+\.[\w.-]+)")
_ADDRESS = re.compile(r"//([\w-]+\.[\w.-]*)[^\s\"'<>\\`(),;]*(?:(?<=&amp);[^\s\"'<>\\`(),;]*)*")
# What precedes an address that the page loads, and what precedes the target of a link.
_LOADED = re.compile(r"""\b(?:src|data-src|data-url)\s*=\s*["']?(?:https?:)?$""", re.IGNORECASE)
_LINKED = re.compile(r"""\bhref\s*=\s*["']?(?:https?:)?$""", re.IGNORECASE)
_API = re.compile(r"//(?:(?:boards-)?api|feed)\.|/(?:api|cxs|embed)/")
_LOOK_BEHIND = 24
_LINK_CONTEXT = 400
_BLOCK_TAG = re.compile(r"</?(?:p|div|li|td|h\d|section|footer|nav|body)\b[^<>]*>|</a>")
_TAG = re.compile(r"<[^<>]*>")
_TITLE = re.compile(r"<(?:title|h1)\b[^<>]{0,200}>([^<]{0,200})", re.IGNORECASE)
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


def mentions(html: str, domains: tuple[str, ...]) -> Iterator[Mention]:
    """The addresses in `domains` that a page holds, in its markup or in its scripts."""
    text = _ESCAPED_SLASH.sub("/", _COMMENT.sub("", html)).replace("&quot;", '"')
    for match in _ADDRESS.finditer(text):
        if not match[1].lower().rstrip(".").endswith(domains):
            continue
        before = text[max(0, match.start() - _LOOK_BEHIND) : match.start()]
        url = "https:" + entities.unescape(match[0][:LONGEST_ADDRESS]).rstrip(".")
        loaded = bool(_LOADED.search(before) or _API.search(url))
        yield Mention(url, loaded, _link_text(text, match) if _LINKED.search(before) else None)


def _link_text(text: str, address: re.Match[str]) -> str:
    before = text[max(0, address.start() - _LINK_CONTEXT) : address.start()].rpartition("<")[0]
    inside = text[address.end() : address.end() + _LINK_CONTEXT].partition(">")[2]
    return _TAG.sub(" ", f"{_BLOCK_TAG.split(before)[-1]} {inside.partition('</a')[0]}")


def names_in(text: str) -> set[str]:
    """The words of a slug, host name or title that may be a company's name."""
    return {
        word for word in re.findall(r"[^\W_]+", text.lower()) if not _COMMON_WORD.fullmatch(word)
    }


class PageOwner:
    """The company whose page this is, as far as its host name and its title show."""

    def __init__(self, html: str, page: SplitResult) -> None:
        host = (page.hostname or "").rpartition(".")[0]
        self._labels = {name for name in names_in(host) if not name.isdecimal()}
        titles = [match[1] for match in islice(_TITLE.finditer(html), 3)]
        self._letters = re.sub(r"[\W_]", "", " ".join([host, *titles]).lower())

    def is_called(self, names: set[str]) -> bool:
        """Whether a board with these names in its slug seems to be this company's."""
        in_page = any(name in self._letters for name in names)
        return in_page or any(label in name for label in self._labels for name in names)

    def disowns(self, names: set[str], link_text: str) -> bool:
        """Whether a link's words present its board as another company's."""
        words = {word for part in link_text.split() if "/" not in part for word in names_in(part)}
        return bool(_OTHER_COMPANY.search(link_text) or (self._labels and names and names <= words))
