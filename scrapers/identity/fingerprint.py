"""What a posting can be recognised by when its key has changed: its title, place and link."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from scrapers.boards.identity import lasting_url
from scrapers.posting import Posting

SHORTEST_TOKEN = 16
UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_WORD = re.compile(r"[^\W_]+")
_LINK_WORD = re.compile(f"{UUID.pattern}|{_WORD.pattern}")
_RANDOM = re.compile(r"\d[a-zA-Z]|[a-z][A-Z]|[a-zA-Z]{24}|[a-f]\d{8}")
_NUMBERED_WORD = re.compile(r"\d")


class LinkLayout(NamedTuple):
    """Links of one layout have comparable parts."""

    domain: str
    path_length: int


class LinkPart(NamedTuple):
    """A position in a link, such as the second path segment or the query parameter `id`."""

    section: str
    name: str | int

    @property
    def is_path(self) -> bool:
        return self.section == "link path"


@dataclass(eq=False)
class Fingerprint:
    """A stored or newly found posting, for comparing. The derived values are computed on demand."""

    key: str
    title: str
    location: str | None
    url: str
    closed: bool = False

    @cached_property
    def title_words(self) -> tuple[str, ...]:
        return tuple(words(self.title.casefold()))

    @cached_property
    def place_words(self) -> frozenset[str]:
        return frozenset(words((self.location or "").casefold()))

    @cached_property
    def lasting_link(self) -> str:
        """The link without what is known to change from one visit to the next."""
        return lasting_url(self.url)

    @cached_property
    def link_words(self) -> frozenset[str]:
        """The words of the link, after its host."""
        return frozenset(split_link(" ".join(self._split[2:])))

    @cached_property
    def has_slug(self) -> bool:
        """Whether the link has a word of the title."""
        return any(word.casefold() in self.title_words for word in self.link_words)

    @cached_property
    def ids(self) -> frozenset[str]:
        """The words of the link that have a digit and do not come from the title."""
        numbered = filter(_NUMBERED_WORD.search, self.link_words)
        return frozenset(word for word in numbered if word.casefold() not in self.title_words)

    @cached_property
    def layout(self) -> LinkLayout:
        domain = ".".join((self._split.hostname or "").split(".")[-2:])
        return LinkLayout(domain, self._split.path.rstrip("/").count("/"))

    @property
    def path(self) -> str:
        return self._split.path

    @cached_property
    def parts(self) -> dict[LinkPart, str]:
        """Each label of the host, path segment and parameter, and the same of the fragment."""
        labels = reversed((self._split.hostname or "").split("."))
        found = {LinkPart("host", number): label for number, label in enumerate(labels)}
        found.update(_parts("link", self._split.path, self._split.query))
        route, _, query = self._split.fragment.partition("?")
        found.update(_parts("fragment", route, query))
        return found

    @cached_property
    def _split(self) -> SplitResult:
        try:
            return urlsplit(self.url)
        except ValueError:
            return SplitResult("", "", self.url, "", "")


class Pairs:
    """The found postings that have been recognised, each with the stored posting that it is."""

    def __init__(self, stored: Iterable[Fingerprint], found: Iterable[Fingerprint]) -> None:
        """Begin with those whose keys are equal."""
        by_key = {old.key: old for old in stored}
        self.stored_by_found = {new: by_key[new.key] for new in found if new.key in by_key}
        self._stored = set(self.stored_by_found.values())

    def __len__(self) -> int:
        return len(self._stored)

    def add(self, new: Fingerprint, old: Fingerprint) -> None:
        self.stored_by_found[new] = old
        self._stored.add(old)

    def has_found(self, new: Fingerprint) -> bool:
        return new in self.stored_by_found

    def has_stored(self, old: Fingerprint) -> bool:
        return old in self._stored


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def split_link(text: str) -> list[str]:
    """The words of a link, or of a part of one. A UUID counts as one word."""
    return _LINK_WORD.findall(unquote(text))


def fingerprints(postings: Iterable[Posting]) -> list[Fingerprint]:
    return [Fingerprint(p.key, p.title, p.location, p.url) for p in postings]


def ids_in(value: str) -> set[str]:
    """The words with a digit in one part of a link."""
    return set(filter(_NUMBERED_WORD.search, split_link(value)))


def new_words(old: Fingerprint, new: Fingerprint) -> set[str]:
    """The words of the new link, host included, that the old one lacks."""
    return set(split_link(new.url)).difference(split_link(old.url))


def looks_random(link_words: set[str]) -> bool:
    """Whether they are long and jumbled, unlike a serial number or a name."""
    return sum(map(len, link_words)) >= SHORTEST_TOKEN and any(map(_RANDOM.search, link_words))


def titles_agree(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether one title has all the words of the other."""
    first, second = set(one.title_words), set(other.title_words)
    return first <= second or second <= first


def places_agree(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether one location has all the words of the other, as "Berlin, Germany" has of "Berlin"."""
    return one.place_words <= other.place_words or other.place_words <= one.place_words


def count_ids(postings: Iterable[Fingerprint]) -> Counter[str]:
    """For each id, how many of the postings' links have it."""
    return Counter(word for posting in postings for word in posting.ids)


def pair_up(
    pairs: Pairs,
    stored: Iterable[Fingerprint],
    found: Iterable[Fingerprint],
    marks: Callable[[Fingerprint], Iterable[Hashable]],
    accept: Callable[[Fingerprint, Fingerprint], bool],
) -> None:
    """Add to `pairs` where just one unpaired posting on each side has a mark, if `accept` agrees.

    It takes linear time, and leaves every ambiguous case unpaired.
    """
    news = _by_mark((new for new in found if not pairs.has_found(new)), marks)
    olds = _by_mark((old for old in stored if not pairs.has_stored(old)), marks) if news else {}
    for mark, (new, *rivals) in news.items():
        if not rivals and len(olds.get(mark, ())) == 1:
            old = olds[mark][0]
            if not pairs.has_found(new) and not pairs.has_stored(old) and accept(old, new):
                pairs.add(new, old)


def pair_in_order(
    pairs: Pairs,
    stored: Iterable[Fingerprint],
    found: Iterable[Fingerprint],
    mark: Callable[[Fingerprint], Hashable],
    accept: Callable[[Fingerprint, Fingerprint], bool],
) -> None:
    """Like `pair_up`, but where several have one mark, the first goes with the first, and so on."""
    news = _by_mark((new for new in found if not pairs.has_found(new)), lambda p: [mark(p)])
    olds = _by_mark((old for old in stored if not pairs.has_stored(old)), lambda p: [mark(p)])
    for shared, group in news.items():
        for old, new in zip(olds.get(shared, ()), group, strict=False):
            if accept(old, new):
                pairs.add(new, old)


def _by_mark(
    postings: Iterable[Fingerprint], marks: Callable[[Fingerprint], Iterable[Hashable]]
) -> dict[Hashable, list[Fingerprint]]:
    groups = defaultdict(list)
    for posting in postings:
        for mark in marks(posting):
            groups[mark].append(posting)
    return groups


def _parts(section: str, path: str, query: str) -> Iterator[tuple[LinkPart, str]]:
    parameters = re.split("[&;]", query)
    for number, segment in enumerate(path.split("/")):
        value, *attached = re.split("[&;]", segment)
        parameters += attached
        if value:
            yield LinkPart(f"{section} path", number), value
    values: dict[str, list[str]] = defaultdict(list)
    for parameter in filter(None, parameters):
        name, _, value = parameter.partition("=")
        # A bare token may end in base64's padding, which is no "name=".
        values[name if value.strip("=") else ""].append(value if value.strip("=") else name)
    for name, given in values.items():
        yield LinkPart(f"{section} parameter", name), " ".join(given)
