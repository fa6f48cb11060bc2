"""Recognising a posting whose link carries a token that changes with each request.

No list of parameter names is needed. A part of the links is volatile when none of its earlier
values comes back. That is true of a token, but also of the job id when every job is new, so two
links that differ only in volatile parts need further evidence to count as one job.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, islice
from urllib.parse import unquote

from scrapers.identity.fingerprint import (
    Fingerprint,
    LinkLayout,
    LinkPart,
    Pairs,
    count_ids,
    pair_up,
    places_agree,
    titles_agree,
    words,
)
from scrapers.posting import Posting

SHORTEST_TOKEN = 8
SHORTEST_ID = 3
# From this many jobs on, new links for all of them at once are tokens rather than new postings.
WHOLE_LIST = 3
COMPARED_WITH_A_PAGE = 200

_RANDOM = re.compile(r"\d[a-zA-Z]|[a-z][A-Z]|[a-zA-Z]{24}")
_TIMESTAMP = re.compile(r"[12]\d{9}(?:\d{3}){0,3}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CALLED_JOB_ID = re.compile(
    r"(?:\bid|(?:job|req|posting|position|opening|vacanc)[a-z_]{0,12})[=/-]([^\W_]+)", re.IGNORECASE
)


def pair_across_tokens(
    pairs: Pairs, stored: Sequence[Fingerprint], found: Sequence[Fingerprint]
) -> None:
    """Add to `pairs` the postings whose links differ only by a token. Pass both lists whole."""
    if _may_have_tokens(pairs, found):
        for links in _by_layout(stored, found):
            links.pair_up(pairs, links.is_same_job)


def repeated_keys(earlier: Iterable[Posting], page: Sequence[Posting]) -> set[str]:
    """The keys of the page's postings that `earlier` (newest first) has under another token."""
    recent = list(islice(earlier, COMPARED_WITH_A_PAGE))
    if {posting.title for posting in recent}.isdisjoint(posting.title for posting in page):
        return set()
    before, now = _fingerprints(recent), _fingerprints(page)
    pairs = Pairs(before, now)
    for links in _by_layout(before, now):
        links.pair_up(pairs, links.is_repeat)
    return {new.key for new in pairs.stored_by_found}


def differ_only_by_tokens(one: Iterable[Posting], other: Iterable[Posting]) -> bool:
    """Whether two reads of a list have the same jobs. Equal titles alone would not show that."""
    before, now = _fingerprints(one), _fingerprints(other)
    if len(before) != len(now):
        return False
    pairs = Pairs(before, now)
    pair_across_tokens(pairs, before, now)
    return len(pairs) == len(now)


def _may_have_tokens(pairs: Pairs, found: Sequence[Fingerprint]) -> bool:
    """False if each new link is built like one that has not changed. It spares parsing them all."""
    unexplained = {(new.layout, *new.parts) for new in found if not pairs.has_found(new)}
    for new, old in pairs.stored_by_found.items():
        if not unexplained:
            break
        if new.url == old.url:
            unexplained.discard((new.layout, *new.parts))
    return bool(unexplained)


def _fingerprints(postings: Iterable[Posting]) -> list[Fingerprint]:
    return [Fingerprint(p.key, p.title, p.location, p.url) for p in postings]


def _by_layout(stored: Sequence[Fingerprint], found: Sequence[Fingerprint]) -> list["_Links"]:
    groups: dict[LinkLayout, tuple[list[Fingerprint], list[Fingerprint]]] = {}
    for new in found:
        groups.setdefault(new.layout, ([], []))[1].append(new)
    for old in stored:
        if old.layout in groups:
            groups[old.layout][0].append(old)
    return [_Links(olds, news) for olds, news in groups.values() if olds]


class _Links:
    """The earlier and the new links of one layout, and what they show about each part."""

    def __init__(self, stored: list[Fingerprint], found: list[Fingerprint]) -> None:
        self._open = [old for old in stored if not old.closed]
        self._closed = [old for old in stored if old.closed]
        self._found = found
        before, now = _values(self._open), _values(found)
        self._steady = {part for part in now if not now[part].keys().isdisjoint(before[part])}
        # A value that several jobs have can't be a job's id.
        self._shared = _mostly_shared(_values(stored)) | _mostly_shared(now)
        self._ids_before, self._ids_now = count_ids(self._open), count_ids(found)
        self._jobs_with_kept_id = sum(
            any(self._ids_before[word] == 1 for word in self._own_ids(new)) for new in found
        )
        titles = {old.title_words for old in self._open}
        self._returning_titles = sum(new.title_words in titles for new in found)

    def pair_up(self, pairs: Pairs, accept: Callable[[Fingerprint, Fingerprint], bool]) -> None:
        """Pair postings whose steady parts are equal, told apart by id, title or place."""

        def marks(posting: Fingerprint) -> Iterable[Hashable]:
            link = frozenset(item for item in posting.parts.items() if item[0] in self._steady)
            yield from ((link, "id", word) for word in sorted(self._own_ids(posting)))
            yield link, "place", posting.title_words, posting.place_words
            yield link, "title", posting.title_words
            yield link

        for stored in (self._open, self._closed):
            pair_up(pairs, stored, self._found, marks, accept)

    def is_same_job(self, old: Fingerprint, new: Fingerprint) -> bool:
        kept_ids, is_random = self._own_ids(old) & new.ids, _differ_by_noise(old, new)
        if not titles_agree(old, new):
            return bool(kept_ids) and self._jobs_with_kept_id > 1 and is_random
        if kept_ids and self._is_told_by_id(old, new, kept_ids):
            return True
        if old.title_words != new.title_words or not places_agree(old, new):
            return False
        if self._only_shared_parts_differ(old, new):
            return True
        if self._jobs_with_kept_id > 1 or not is_random or self._number_changed(old, new):
            return False
        # The links have no id apart from the part that changes.
        names_job = any(word.casefold() in new.title_words for word in new.link_words)
        has_uuid = _UUID.search(new.url) is not None
        return self._returning_titles >= WHOLE_LIST or (names_job and not has_uuid)

    def is_repeat(self, old: Fingerprint, new: Fingerprint) -> bool:
        """Stricter than `is_same_job`: on two pages of one list, most ids differ anyway."""
        if (old.title_words, old.place_words) != (new.title_words, new.place_words):
            return False
        is_shared = self._only_shared_parts_differ(old, new) or all(
            self._ids_now[word] > 1 for word in _new_words(old, new)
        )
        has_id = bool(self._own_ids(old) & new.ids) and len(self._open) > 1
        # Any two of the three signs.
        return sum([is_shared, has_id, _differ_by_noise(old, new)]) >= 2

    def _own_ids(self, posting: Fingerprint) -> frozenset[str]:
        """The ids in a link that no other job's link has."""
        allowed_before = 0 if posting.closed else 1
        return frozenset(
            word
            for word in posting.ids
            if self._ids_before[word] <= allowed_before and self._ids_now[word] == 1
        )

    def _is_told_by_id(self, old: Fingerprint, new: Fingerprint, kept: frozenset[str]) -> bool:
        """Whether the ids that stayed name the job, and not its company or office."""
        if self._jobs_with_kept_id > 1 or self._only_shared_parts_differ(old, new):
            return True
        called_id = set(_CALLED_JOB_ID.findall(new.url)) & new.ids
        if called_id & kept:
            return called_id <= kept
        if any(map(str.isdecimal, called_id)):
            return False
        is_noise = _differ_by_noise(old, new) or any(
            map(_TIMESTAMP.fullmatch, _new_words(old, new))
        )
        is_long = max(map(len, kept)) >= SHORTEST_ID
        has_others = len(self._open) + len(self._closed) > 1
        # Any two of the three signs.
        return sum([is_noise, is_long, has_others]) >= 2

    def _only_shared_parts_differ(self, old: Fingerprint, new: Fingerprint) -> bool:
        return _changed_parts(old, new) <= self._shared

    def _number_changed(self, old: Fingerprint, new: Fingerprint) -> bool:
        """Whether a part that is the job's own went from one plain number to another."""
        return any(
            old.parts.get(part, "").isdecimal() and new.parts.get(part, "").isdecimal()
            for part in _changed_parts(old, new) - self._shared
        )


def _changed_parts(old: Fingerprint, new: Fingerprint) -> set[LinkPart]:
    return {part for part, _ in old.parts.items() ^ new.parts.items()}


def _values(postings: Iterable[Fingerprint]) -> dict[LinkPart, Counter[str]]:
    """How often each value stands in each part of the postings' links."""
    counts: dict[LinkPart, Counter[str]] = defaultdict(Counter)
    for part, value in chain.from_iterable(posting.parts.items() for posting in postings):
        counts[part][value] += 1
    return counts


def _mostly_shared(values: dict[LinkPart, Counter[str]]) -> set[LinkPart]:
    """The parts in which most links have the same value as some other link."""
    return {
        part
        for part, counts in values.items()
        if 2 * sum(count for count in counts.values() if count > 1) > counts.total()
    }


def _new_words(old: Fingerprint, new: Fingerprint) -> list[str]:
    known = set(words(unquote(old.url)))
    return [word for word in words(unquote(new.url)) if word not in known]


def _differ_by_noise(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether what changed between two links looks random, unlike a serial number or a word."""
    return any(
        sum(map(len, changed)) >= SHORTEST_TOKEN and any(map(_RANDOM.search, changed))
        for changed in (_new_words(old, new), _new_words(new, old))
    )
