"""What a board is: a way to recognise its addresses, a first request, and a reader of answers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import SplitResult

from scrapers.postings.posting import Posting, clean_text, html_to_text, iso_date

# One path segment or host label. It goes into an API address, so it can hold no separator.
SLUG = r"[A-Za-z0-9](?:[\w.-]|%20){0,99}"
# The vendors' own subdomains, which look like a customer's.
_SERVICE_LABEL = re.compile(
    r"www|api|app|apps|assets|auth|blog|cdn|docs|help|images|login|partners?|resources|scripts"
    r"|static|status|support|tt|.*analytics"
)
_REMOTE = re.compile(r"\b(?:remote|home ?office|télétravail|remoto)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    url: str
    json: dict[str, Any] | None = None  # given, it makes the request a POST
    fallback: "Request | None" = None  # tried when this one is refused or unreadable


@dataclass(frozen=True)
class Page:
    postings: list[Posting | None]  # None stands for a row that could not be read
    total: int | None = None  # how many postings the whole board says that it has
    next: Request | None = None


class Board(ABC):
    """One vendor's API. An instance keeps no state: each page is read in another process."""

    name: ClassVar[str]
    domains: ClassVar[tuple[str, ...]]
    """`recognise` sees the addresses in these domains and their subdomains."""

    assets: ClassVar[tuple[str, ...]] = ()
    """Domains whose files show that a page is this board under the company's own host name."""
    passing_statuses: ClassVar[tuple[int, ...]] = ()
    """Statuses besides 429 and 5xx that a healthy board sometimes gives."""
    total_cap: ClassVar[int | None] = None
    """The total that is reported for any larger board too."""
    empty_when_unknown: ClassVar[bool] = False
    """A board that does not exist looks like one with no openings."""
    api_optional: ClassVar[bool] = False
    """A live board may have its API switched off, so its hosted page is worth reading."""

    @abstractmethod
    def recognise(self, url: SplitResult) -> str | None:
        """The slug of the board that `url` belongs to: whatever `request` needs, as one string."""

    @abstractmethod
    def request(self, slug: str) -> Request:
        """The request for the first page."""

    @abstractmethod
    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        """Read one answer. Any exception means that it was not a list of this board."""


def first_group(pattern: str, text: str) -> str | None:
    match = re.match(pattern, text, re.IGNORECASE)
    return match[1] if match else None


def subdomain(url: SplitResult, parent: str) -> str | None:
    """The customer's label in `label.parent`; `parent` is a regular expression."""
    label = first_group(rf"([a-z0-9][a-z0-9-]*)\.(?:{parent})$", url.hostname or "")
    return None if label is None or _SERVICE_LABEL.fullmatch(label) else label


def origin_of(slug: str) -> str:
    """For boards whose slug is a host name, or a whole origin where that is not https."""
    return slug if "://" in slug else f"https://{slug}"


def dig(value: Any, *path: str) -> Any:
    """A nested value, or None where any level is missing or is not an object."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def read_rows(rows: Any, read: Callable[[Any], Posting | None]) -> list[Posting | None]:
    # Anything but a list must not pass for an empty board.
    if not isinstance(rows, list):
        raise ValueError("it has no list of postings")
    return [read(row) if isinstance(row, dict) else None for row in rows]


def count(value: Any) -> int | None:
    text = clean_text(value)
    return int(text) if text.isdecimal() else None


def joined(values: Iterable[object], separator: str = "; ") -> str:
    return separator.join(dict.fromkeys(filter(None, map(clean_text, values))))


def place(value: Any, *names: str) -> str:
    return joined((dig(value, name) for name in names), ", ")


def posting(
    identity: object,
    title: object,
    url: object,
    *,
    location: object = None,
    remote: object = None,
    department: object = None,
    date: object = None,
    description: Iterable[object] = (),
) -> Posting | None:
    """A posting from raw fields, or None if it lacks an id, a title or an address."""
    key, name, where = clean_text(identity), clean_text(title), clean_text(location)
    if not (key and name and isinstance(url, str) and url.startswith(("http://", "https://"))):
        return None
    if not isinstance(remote, bool):
        remote = True if _REMOTE.search(where) else None
    return Posting(
        key=key,
        title=name,
        url=url.strip(),
        location=where or None,
        remote=remote,
        department=clean_text(department) or None,
        date=iso_date(date),
        description="\n".join(filter(None, map(html_to_text, description))) or None,
    )


def is_remote(workplace: object) -> bool | None:
    """Reads the words that boards use for a kind of workplace. Hybrid is not remote."""
    word = re.sub(r"[^a-z]", "", clean_text(workplace).lower())
    return {"remote": True, "fullyremote": True, "hybrid": False, "onsite": False}.get(word)
