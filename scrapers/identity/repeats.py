"""Finding the jobs that a later page of a list shows again under another token.

Most ids differ between two pages anyway, so a changed link proves nothing here. Dropping a real job
would close it, while keeping a repeat costs one row, so in doubt both are kept.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

from scrapers.identity.comparison import LONG_ID
from scrapers.identity.fingerprint import (
    Fingerprint,
    Pairs,
    count_ids,
    fingerprints,
    looks_random,
    new_words,
    pair_up,
    split_link,
)
from scrapers.identity.tokens import WHOLE_LIST
from scrapers.posting import Posting

COMPARED_WITH_A_PAGE = 200

_CALLED_JOB_ID = re.compile(
    r"(?:[?&;]id=|(?:job|req|posting|opening|vacancy|vacancie)s?(?:_?id)?[=/])([^\W_]+)",
    re.IGNORECASE,
)


def repeated_keys(earlier: Iterable[Posting], page: Sequence[Posting]) -> set[str]:
    """The keys of the page's postings that `earlier` (newest first) has under another token."""
    recent = list(islice(earlier, COMPARED_WITH_A_PAGE))
    if {posting.title for posting in recent}.isdisjoint(posting.title for posting in page):
        return set()
    before, now = fingerprints(recent), fingerprints(page)
    id_counts = count_ids(before) | count_ids(now)
    in_every_link = set.intersection(*(set(split_link(new.url)) for new in now))
    page_token = in_every_link.difference(*(split_link(old.url) for old in before))

    def marks(posting: Fingerprint) -> list[Hashable]:
        job = posting.title_words, posting.place_words
        return [*((job, word) for word in sorted(posting.ids)), job]

    def kept_ids(old: Fingerprint, new: Fingerprint) -> set[str]:
        return {word for word in old.ids & new.ids if id_counts[word] == 1}

    def keeps_long_id(old: Fingerprint, new: Fingerprint) -> bool:
        return any(len(word) >= LONG_ID for word in kept_ids(old, new))

    def differs_by_token(old: Fingerprint, new: Fingerprint) -> bool:
        fresh, kept = new_words(old, new), kept_ids(old, new)
        if len(now) > 1 and fresh and page_token.issuperset(fresh):
            return bool(kept) or looks_random(fresh)
        # Any other number that stays may be a store's or a postcode, beside a random job id.
        called_id = set(_CALLED_JOB_ID.findall(new.url)) & new.ids
        return bool(called_id) and called_id <= kept and looks_random(fresh)

    pairs = Pairs(before, now)
    pair_up(pairs, before, now, marks, keeps_long_id)
    is_same_page = len(pairs) >= max(min(len(before), len(now)), WHOLE_LIST)
    if not is_same_page:
        pairs = Pairs(before, now)
        pair_up(pairs, before, now, marks, differs_by_token)
    return {new.key for new in pairs.stored_by_found}
