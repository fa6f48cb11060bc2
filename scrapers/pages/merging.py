"""Turns cards into postings, and merges them with those that schema.org markup declares."""

from collections import defaultdict, deque
from dataclasses import replace

from scrapers.pages import words
from scrapers.pages.cards import Card
from scrapers.posting import Posting, url_key

_MAX_COMPARED = 100  # titles, as each is compared with every other


def card_postings(cards: list[Card], url: str) -> list[Posting]:
    """One posting for each key. Jobs with no link that differ in their full titles stay apart."""
    return [posting for posting, _ in _by_key(cards, url).values()]


def _by_key(cards: list[Card], url: str) -> dict[str, tuple[Posting, Card]]:
    found: dict[str, tuple[Posting, Card]] = {}
    for card in cards:
        posting = card.posting(url)
        first, _ = found.setdefault(posting.key, (posting, card))
        if first.title != posting.title and (card.shares_url or not card.url):
            key = f"{posting.key}|{posting.title.casefold()}"
            found.setdefault(key, (replace(posting, key=key), card))
    return found


def merge(
    declared: list[Posting], cards: list[Card], url: str, details: list[Posting]
) -> list[Posting]:
    """Declared postings have the better fields, but may be only some of the jobs, or lack links.

    `details` give a card's other fields, but neither its title nor its key.
    """
    shown = _by_key(cards, url)
    if not declared:
        by_key = {posting.key: posting for posting in details}
        return [_detailed(posting, by_key.get(key)) for key, (posting, _) in shown.items()]
    has_links = any(card.url for card in cards[:1])
    namesakes = _Namesakes(shown, declared)
    merged: dict[str, Posting] = {}
    for posting in declared:
        has_address = url_key(posting.url) != url_key(url)
        key = posting.key if posting.key in shown else namesakes.take(posting.title)
        if not key and not has_address:
            key = namesakes.take_similar(posting.title)
        if key in shown:
            twin, _ = shown.pop(key)
            posting = _filled(posting, twin)
            posting = posting if has_address else replace(posting, key=twin.key, url=twin.url)
        elif not has_address and len(declared) > 1 and has_links:
            continue  # stale markup: the list of links no longer has this job
        elif not has_address and len(declared) == 1 and _is_slogan(posting.title, bool(cards)):
            continue
        merged.setdefault(posting.key, posting)
    return [
        *merged.values(),
        *(posting for key, (posting, _) in shown.items() if key not in merged),
    ]


class _Namesakes:
    """The keys of the cards that no declared posting links to, by their full and short titles."""

    def __init__(self, shown: dict[str, tuple[Posting, Card]], declared: list[Posting]) -> None:
        self._shown = shown
        declared_keys = {posting.key for posting in declared}
        self._declared_titles = {posting.title.casefold() for posting in declared}
        self._keys: dict[str, deque[str]] = defaultdict(deque)
        for key, (posting, card) in shown.items():
            if key not in declared_keys:
                for title in {posting.title.casefold(), card.title.casefold()}:
                    self._keys[title].append(key)

    def take(self, title: str) -> str:
        """The key of the next card with this title that is still shown, or the empty string."""
        keys = self._keys.get(title.casefold())
        while keys:
            if (key := keys.popleft()) in self._shown:
                return key
        return ""

    def take_similar(self, title: str) -> str:
        """The same for a title that only adds or drops words, as markup for search engines does."""
        if len(self._keys) > _MAX_COMPARED:
            return ""
        ours = set(words.WORD.findall(title.casefold()))
        others = {
            other: set(words.WORD.findall(other))
            for other, keys in self._keys.items()
            if keys and other not in self._declared_titles
        }
        similar = [other for other, theirs in others.items() if theirs <= ours or ours <= theirs]
        similar.sort(key=lambda other: len(others[other] ^ ours))
        return next(filter(None, map(self.take, similar)), "")


def _detailed(card: Posting, details: Posting | None) -> Posting:
    return _filled(replace(details, title=card.title, url=card.url), card) if details else card


def _filled(posting: Posting, other: Posting) -> Posting:
    return replace(
        posting,
        location=posting.location or other.location,
        department=posting.department or other.department,
        date=posting.date or other.date,
        description=posting.description or other.description,
        countries=posting.countries or other.countries,
        employment_type=posting.employment_type or other.employment_type,
        salary=posting.salary or other.salary,
    )


def _is_slogan(title: str, beside_list: bool) -> bool:
    """Whether a title is that of the careers page itself, which some sites declare as a posting."""
    title = title.lower()
    invites = words.CAREER.search(title) or words.OPENINGS.search(title) or title.endswith("!")
    return not words.names_role(title) and (beside_list or bool(invites))
