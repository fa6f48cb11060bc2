"""The interface that a job board implements: `Board`, with its `Request` and `Page` records."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import SplitResult

from scrapers.posting import Posting


@dataclass(frozen=True)
class Request:
    """One HTTP request to a board. Cookies that earlier answers set are sent with it.

    `url` is logged and stored. `headers` and `params` are not, and are sent only to the origin of
    `url`, so a token belongs in one of them.
    """

    url: str
    json: dict[str, Any] | None = None  # the body; it makes the request a POST
    fallback: "Request | None" = None  # tried when this one is refused or unreadable
    headers: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    params: dict[str, str] = field(default_factory=dict, repr=False, hash=False)  # added to `url`


@dataclass(frozen=True)
class Page:
    """What one answer of a board holds.

    With no rows and a `next`, it is a step on the way to the list, such as fetching a token. With
    no rows and no `next`, it states that the board has no (more) postings.
    """

    postings: list[Posting | None]  # None stands for a row that could not be read
    total: int | None = None  # how many rows the whole board says that it has
    next: Request | None = None
    skipped: int = 0  # rows that count towards `total`, but are left out as no postings
    incomplete: str | None = None  # why the list may lack postings; then none is closed


class Board(ABC):
    """Recognises one vendor's addresses, builds its requests and parses its answers.

    A board does no I/O and keeps no state: each answer may be parsed in another process, so what
    the next step needs travels in the slug or in the next `Request`. A slug is stored and shown,
    and must hold no secret.
    """

    name: ClassVar[str]
    domains: ClassVar[tuple[str, ...]]
    """`recognise` is called for the addresses in these domains and their subdomains."""

    assets: ClassVar[tuple[str, ...]] = ()
    """Domains whose files show that a page is this board under the company's own host name."""
    passing_statuses: ClassVar[tuple[int, ...]] = ()
    """Statuses besides 429 and 5xx that are transient for this board, and are retried."""
    total_cap: ClassVar[int | None] = None
    """The largest total that the board reports, even when it has more postings."""
    empty_when_unknown: ClassVar[bool] = False
    """The API answers an unknown slug as it does a board with no openings."""
    api_optional: ClassVar[bool] = False
    """A customer can switch the API off. When it answers 404, the hosted page is read."""

    @abstractmethod
    def recognise(self, url: SplitResult) -> str | None:
        """The slug of the board that `url` belongs to: whatever `request` needs, as one string."""

    @abstractmethod
    def request(self, slug: str) -> Request:
        """The first request: for the first page of the list, or for what that request needs."""

    @abstractmethod
    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        """Parse the answer to `request`. Any exception means that it is no list of this board."""
