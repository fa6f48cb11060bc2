"""Recognising a posting whose link carries a token that changes with each request.

The rule: a job is the same if its title and place agree, and its link changed only where the
other jobs' links change too. A change where they stay as they are is a new id, and so a new job.
Only when no job keeps an id does it matter what the changed part looks like.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from scrapers.identity.comparison import LONG_ID, TIMESTAMP, Comparison, PlacedId, Read, serials
from scrapers.identity.fingerprint import (
    UUID,
    Fingerprint,
    LinkPart,
    Pairs,
    fingerprints,
    looks_random,
    new_words,
    pair_in_order,
    pair_up,
    places_agree,
    titles_agree,
)
from scrapers.posting import Posting

# From this many jobs on, new links for all of them at once are tokens rather than new postings.
WHOLE_LIST = 3

_ONE_DIGIT_EACH = re.compile(r"\d \d")

_Group = tuple[list[Fingerprint], list[Fingerprint]]


def pair_across_tokens(
    pairs: Pairs, stored: Sequence[Fingerprint], found: Sequence[Fingerprint]
) -> None:
    """Add to `pairs` the postings whose links differ only by a token. Pass both lists whole."""
    if not _may_have_tokens(pairs, stored, found):
        return
    for olds, news in _comparable_links(stored, found):
        if not all(map(pairs.has_found, news)):
            _TokenMatcher(olds, news).add_to(pairs)


def differ_only_by_tokens(one: Iterable[Posting], other: Iterable[Posting]) -> bool:
    """Whether two reads of a list have the same jobs. Equal titles alone would not show that."""
    before, now = fingerprints(one), fingerprints(other)
    if len(before) != len(now):
        return False
    pairs = Pairs(before, now)
    pair_across_tokens(pairs, before, now)
    return len(pairs) == len(now)


def _may_have_tokens(
    pairs: Pairs, stored: Sequence[Fingerprint], found: Sequence[Fingerprint]
) -> bool:
    """False in the usual read, which is spared parsing every link.

    There, most links stay, and each new one is built like them and has no missing job's id.
    """
    news = [new for new in found if not pairs.has_found(new)]
    if len(news) > len(pairs):
        return True
    titles, ids = {new.title for new in news}, {(new.title, id) for new in news for id in new.ids}
    missing = (old for old in stored if old.title in titles and not pairs.has_stored(old))
    if any((old.title, id) in ids for old in missing for id in old.ids):
        return True
    unexplained = {(new.layout, *new.parts) for new in news}
    for new, old in pairs.stored_by_found.items():
        if unexplained and new.url == old.url:
            unexplained.discard((new.layout, *new.parts))
    return bool(unexplained)


def _comparable_links(
    stored: Sequence[Fingerprint], found: Sequence[Fingerprint]
) -> Iterator[_Group]:
    """The links of each domain, and first those of each path length, if it has several kinds.

    Where no path comes back, their lengths mean nothing: a token may hold slashes.
    """
    for olds, news in _grouped(stored, found, lambda posting: posting.layout.domain):
        paths = {old.path for old in olds}
        if _lengths_differ([*olds, *news]) and any(new.path in paths for new in news):
            by_length = _grouped(olds, news, lambda posting: posting.layout)
            yield from (group for group in by_length if len(group[1]) >= WHOLE_LIST)
        yield olds, news


def _grouped(
    stored: Sequence[Fingerprint],
    found: Sequence[Fingerprint],
    key: Callable[[Fingerprint], Hashable],
) -> list[_Group]:
    groups: dict[Hashable, _Group] = defaultdict(lambda: ([], []))
    for old in stored:
        groups[key(old)][0].append(old)
    for new in found:
        groups[key(new)][1].append(new)
    return [group for group in groups.values() if all(group)]


def _lengths_differ(postings: Iterable[Fingerprint]) -> bool:
    return len({posting.layout for posting in postings}) > 1


class _TokenMatcher:
    """Applies the module's rule to comparable links, in linear time. Open postings go first."""

    def __init__(self, stored: list[Fingerprint], found: list[Fingerprint]) -> None:
        whole_paths = _lengths_differ([*stored, *found])
        self._open = Read([old for old in stored if not old.closed], whole_paths)
        self._closed = Read([old for old in stored if old.closed], whole_paths)
        self._now = Read(found, whole_paths)
        self._before = self._open if self._open.parts else self._closed
        self._list = Comparison(self._before, self._now)
        self._parts = self._open.parts | self._closed.parts | self._now.parts
        self._own_ids = {
            posting: {i for i in ids if not (self._before.is_shared(i) or self._now.is_shared(i))}
            for posting, ids in (self._open.ids | self._closed.ids | self._now.ids).items()
        }

    def add_to(self, pairs: Pairs) -> None:
        """Try candidates from the likeliest to the least: by id, then by title and place."""

        def by_id(posting: Fingerprint) -> list[PlacedId]:
            ids = (placed for placed in self._own_ids[posting] if len(placed[1]) >= LONG_ID)
            return sorted(ids, key=lambda placed: (-len(placed[1]), placed[1]))

        def by_id_and_title(posting: Fingerprint) -> list[Hashable]:
            return [(placed, posting.title_words) for placed in by_id(posting)]

        def likeness(posting: Fingerprint) -> Hashable:
            steady = (item for item in self._parts[posting].items() if item[0] in self._list.steady)
            return posting.title_words, posting.place_words, frozenset(steady)

        def by_title(posting: Fingerprint) -> list[Hashable]:
            title = posting.title_words
            with_id = [(title, word) for word in sorted(w for _, w in self._own_ids[posting])]
            return [likeness(posting), *with_id, (title, posting.place_words), title]

        for stored in (self._open.parts, self._closed.parts):
            for marks in (by_id_and_title, by_id, by_title):
                pair_up(pairs, stored, self._now.parts, marks, self._is_same_job)
            # Jobs that differ in nothing but their tokens are all still listed, whichever is which.
            pair_in_order(pairs, stored, self._now.parts, likeness, self._is_same_job)

    def _is_same_job(self, old: Fingerprint, new: Fingerprint) -> bool:
        kept = self._own_ids[old] & self._own_ids[new]
        keeps_long_id = any(len(word) >= LONG_ID for _, word in kept)
        changed = {part for part, _ in self._parts[old].items() ^ self._parts[new].items()}
        # Where the other jobs keep a part, or an id in it, this one must too.
        id_lost = changed & self._list.parts_without(kept)
        broken = (changed & self._list.steady) | id_lost
        if not titles_agree(old, new):
            return keeps_long_id and self._list.jobs_with_long_id > 1 and not broken
        if len(changed) > 1 and (kept or new.has_slug):
            changed = {part for part in changed if not self._is_digit_parameter(old, new, part)}
        if not all(self._is_position(old, new, p, keeps_long_id) for p in changed & broken):
            return False
        if keeps_long_id and self._list.jobs_with_long_id > 1:
            return True
        if not places_agree(old, new) or not (kept or old.title_words == new.title_words):
            return False
        suspects = {part for part in changed if not self._others_have(old, new, part)}
        return not suspects or self._are_tokens(old, new, suspects, keeps_id=bool(kept))

    def _are_tokens(
        self, old: Fingerprint, new: Fingerprint, parts: set[LinkPart], keeps_id: bool
    ) -> bool:
        """Whether parts that change in every link are tokens, or every job has a new id."""
        for part in parts & self._list.counting_up:
            earlier, later = map(serials, self._values(old, new, part))
            if earlier - later and later - earlier:
                return False
        if keeps_id or self._list.returning >= WHOLE_LIST:
            return True
        # One or two jobs prove little. The slug must name the job, and a path is where ids stand.
        fresh = new_words(old, new)
        is_noise = looks_random(fresh) or any(map(TIMESTAMP.fullmatch, fresh))
        in_path = [self._parts[new].get(part, "") for part in parts if part.is_path]
        return new.has_slug and (not in_path or (is_noise and not any(map(UUID.search, in_path))))

    def _is_position(
        self, old: Fingerprint, new: Fingerprint, part: LinkPart, keeps_long_id: bool
    ) -> bool:
        """Whether the values pass from job to job, as a place in the list or a server's does."""
        is_short = max(map(len, self._values(old, new, part))) < LONG_ID
        return (is_short or keeps_long_id) and self._others_have(old, new, part)

    def _is_digit_parameter(self, old: Fingerprint, new: Fingerprint, part: LinkPart) -> bool:
        """Whether it is like `node=2`, which a short list can't show to pass from job to job."""
        may_be_id = part.is_path or str(part.name).lower().endswith("id")
        values = " ".join(self._values(old, new, part))
        return not may_be_id and _ONE_DIGIT_EACH.fullmatch(values) is not None

    def _others_have(self, old: Fingerprint, new: Fingerprint, part: LinkPart) -> bool:
        """Whether another job's link has or had one of the two values, which is then no id."""
        earlier, later = ((part, value) for value in self._values(old, new, part))
        before, now = self._before.values, self._now.values
        itself = 1 if old in self._before.parts else 0
        return before[earlier] > itself or now[later] > 1 or later in before or earlier in now

    def _values(self, old: Fingerprint, new: Fingerprint, part: LinkPart) -> tuple[str, str]:
        return self._parts[old].get(part, ""), self._parts[new].get(part, "")
