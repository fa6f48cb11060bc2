"""Deciding which stored posting each found posting is, so that it keeps its id.

The key decides where it can. A key changes when a link has a token in it, when a page gives way to
its board, or when a newer reader derives a better one. The other rules are for those cases, from
the strongest evidence to the weakest, and none of them pairs postings that it can't tell apart.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from scrapers.identity.fingerprint import (
    Fingerprint,
    LinkLayout,
    Pairs,
    count_ids,
    pair_up,
    places_agree,
    titles_agree,
)
from scrapers.identity.tokens import pair_across_tokens

SHORTEST_ID = 3
LONGEST_CUT_TITLE = 12  # in words


def match_postings(
    stored: Sequence[Fingerprint],
    found: Sequence[Fingerprint],
    *,
    from_board: bool,
    older_reader: bool,
) -> dict[str, str]:
    """Map the key of each found posting that is stored already to its stored key.

    With `older_reader`, stored titles may have been cut short.
    """
    pairs = Pairs(stored, found)
    titles = {new.title for new in found if not pairs.has_found(new)}
    # A closed posting needs its title to come back under another key.
    candidates = [
        old for old in stored if not old.closed or old.title in titles or pairs.has_stored(old)
    ]
    if len(pairs) < min(len(candidates), len(found)):
        matcher = _Matcher(pairs, candidates, found, older_reader)
        matcher.pair_by_link()
        by_link = len(pairs)
        if not from_board:  # A board's key is its own id, whatever is in the link.
            pair_across_tokens(pairs, stored, found)
        has_tokens = len(pairs) > by_link
        matcher.pair_by_id()
        if older_reader or not has_tokens:  # A token with slashes only looks like a new layout.
            matcher.pair_by_title()
    return {new.key: old.key for new, old in pairs.stored_by_found.items()}


class _Matcher:
    """The rules for one read. Each adds to `pairs`, and prefers an open posting to a closed one.

    They run on the database thread. In the usual read, where most keys match, they parse only the
    links of the postings that came or went.
    """

    def __init__(
        self,
        pairs: Pairs,
        stored: Sequence[Fingerprint],
        found: Sequence[Fingerprint],
        older_reader: bool,
    ) -> None:
        self._pairs = pairs
        self._found = found
        self._older_reader = older_reader
        self._open = [old for old in stored if not old.closed]
        self._closed = [old for old in stored if old.closed]
        self._url_counts = Counter(p.url for p in self._open) | Counter(p.url for p in found)

    @cached_property
    def _link_counts(self) -> Counter[str]:
        before, now = (Counter(p.lasting_link for p in side) for side in (self._open, self._found))
        return before | now

    @cached_property
    def _id_counts(self) -> Counter[str]:
        return count_ids(self._open) | count_ids(self._found)

    def pair_by_link(self) -> None:
        """Pair postings with the same link. Where jobs share one, the title tells them apart."""

        def marks(posting: Fingerprint) -> list[tuple[object, ...]]:
            link, title = posting.lasting_link, posting.title_words
            return [(link, title, posting.place_words), (link, title), (link,)]

        def accept(old: Fingerprint, new: Fingerprint) -> bool:
            is_unique = self._link_counts[new.lasting_link] == 1
            if is_unique and self._has_own_link(old) and self._has_own_link(new):
                return len(self._found) > 1 or titles_agree(old, new)
            if self._older_reader:
                return titles_agree(old, new)
            return old.title_words == new.title_words and places_agree(old, new)

        for stored in (self._open, self._closed):
            pair_up(self._pairs, stored, self._found, marks, accept)

    def pair_by_id(self) -> None:
        """Pair postings whose links have the same job id, as `R123` and `R123-1` do."""

        def marks(posting: Fingerprint) -> list[str]:
            return sorted(word for word in posting.ids if len(word) >= SHORTEST_ID)

        def accept(old: Fingerprint, new: Fingerprint) -> bool:
            same_ids = old.ids <= new.ids or new.ids <= old.ids or old.layout != new.layout
            if not (same_ids and titles_agree(old, new) and places_agree(old, new)):
                return False
            return any(self._id_counts[word] == 1 for word in marks(old) if word in new.ids)

        for stored in (self._open, self._closed):
            pair_up(self._pairs, stored, self._found, marks, accept)

    def pair_by_title(self) -> None:
        """Pair by title and place where links can't be compared, as they all have a new layout."""
        gone = [old for old in self._open if not self._pairs.has_stored(old)]
        vanished = set(map(self._layout, gone))
        for new in self._found:
            if not vanished:
                break
            vanished.discard(self._layout(new))
        if self._older_reader:
            vanished.add(None)
        moved = [old for old in gone if self._layout(old) in vanished]
        found_ones = set(self._found)

        def whole(posting: Fingerprint) -> list[tuple[object, ...]]:
            return [(posting.title_words, posting.place_words), (posting.title_words,)]

        def beginnings(posting: Fingerprint) -> list[tuple[str, ...]]:
            title = posting.title_words
            if posting not in found_ones:
                return [title]
            return [title[:end] for end in range(1, min(len(title), LONGEST_CUT_TITLE + 1))]

        pair_up(self._pairs, moved, self._found, whole, places_agree)
        if self._older_reader:
            # What was cut from a title was often stored as its location.
            pair_up(self._pairs, moved, self._found, beginnings, _place_was_in_title)

    def _has_own_link(self, posting: Fingerprint) -> bool:
        """False for a job that only stands on the list's page, or shares a form with others."""
        keyed_by_title = "#" in posting.key and "#" not in posting.url
        return self._url_counts[posting.url] <= 1 and not keyed_by_title

    def _layout(self, posting: Fingerprint) -> LinkLayout | None:
        return posting.layout if self._has_own_link(posting) else None


def _place_was_in_title(old: Fingerprint, new: Fingerprint) -> bool:
    return places_agree(old, new) or old.place_words <= {*new.title_words, *new.place_words}
