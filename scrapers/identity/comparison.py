"""What two reads of one list show about each part of its links: which stay, and which hold ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from scrapers.identity.fingerprint import Fingerprint, LinkPart, ids_in

# A shorter value may be a position in the list, or come back by chance.
LONG_ID = 4
LARGEST_ID_STEP = 100_000
TIMESTAMP = re.compile(r"[12]\d{9,18}")
WHOLE_PATH = LinkPart("link path", "whole")

_SERIAL = re.compile(r"\d{1,18}|[A-Z]+\d{3,18}")
_LETTERS = re.compile("[A-Z]")

PlacedId = tuple[LinkPart, str]


class Read:
    """The links of one read, by part. With `whole_paths`, a path is one part, not its segments."""

    def __init__(self, postings: Sequence[Fingerprint], whole_paths: bool) -> None:
        self.parts = {p: _with_whole_path(p.parts) if whole_paths else p.parts for p in postings}
        self.ids = {
            p: {(part, word) for part, value in parts.items() for word in ids_in(value) & p.ids}
            for p, parts in self.parts.items()
        }
        self.values = Counter(item for parts in self.parts.values() for item in parts.items())
        self._holders: dict[PlacedId, list[Fingerprint]] = defaultdict(list)
        for posting, ids in self.ids.items():
            for placed in ids:
                self._holders[placed].append(posting)

    def is_shared(self, placed: PlacedId) -> bool:
        """Whether several jobs have this id. One job may be listed twice, after a page break."""
        holders = self._holders.get(placed, [])
        return len(holders) > 2 or len({holder.title_words for holder in holders}) > 1

    def titled_values(self) -> Counter[tuple[LinkPart, tuple[str, ...], str]]:
        return Counter(
            (part, p.title_words, value)
            for p, parts in self.parts.items()
            for part, value in parts.items()
        )

    def titled_parts(self) -> Counter[tuple[LinkPart, tuple[str, ...]]]:
        return Counter((part, p.title_words) for p, parts in self.parts.items() for part in parts)

    def titled_ids(self) -> set[tuple[PlacedId, tuple[str, ...]]]:
        return {
            (placed, p.title_words)
            for p, ids in self.ids.items()
            for placed in ids
            if not self.is_shared(placed)
        }


class Comparison:
    """Compares the links of the titles that both reads have. It pairs no postings.

    `steady` has the parts that stay as they are, and `counting_up` those whose new numbers all come
    just after the ones that went. `returning` counts the jobs whose title was there before.
    """

    def __init__(self, before: Read, now: Read) -> None:
        titles = [Counter(p.title_words for p in read.parts) for read in (before, now)]
        self.returning = (titles[0] & titles[1]).total()
        returning = Counter(p for p, _ in (before.titled_parts() & now.titled_parts()).elements())
        kept_values = list((before.titled_values() & now.titled_values()).elements())
        kept_ids = {placed for placed, _ in before.titled_ids() & now.titled_ids()}
        long_ids = {(part, word) for part, word in kept_ids if len(word) >= LONG_ID}
        self.jobs_with_long_id = max(Counter(part for part, _ in long_ids).values(), default=0)

        def kept_by(one_in: int, parts: Iterable[LinkPart]) -> set[LinkPart]:
            return {part for part, n in Counter(parts).items() if n * one_in >= returning[part]}

        # A long id hardly comes back by chance, so one job in a hundred is proof enough.
        self._long_id_parts = kept_by(100, (part for part, _ in long_ids))
        self._id_parts = kept_by(2, (part for part, _ in kept_ids))
        with_long_id = (
            part
            for part, _, value in kept_values
            if any((part, word) in long_ids for word in ids_in(value))
        )
        self.steady = kept_by(100, with_long_id) | kept_by(2, (part for part, _, _ in kept_values))
        earlier, later = _serials_by_part(before), _serials_by_part(now)
        self.counting_up = {part for part in later if _counts_up(earlier[part], later[part])}

    def parts_without(self, kept: set[PlacedId]) -> set[LinkPart]:
        """The parts in which other jobs keep an id, but one that keeps `kept` has none."""
        # Beside long ids, a character or two are a scrap of a token that came back by chance.
        return (self._id_parts - {part for part, _ in kept}) | (
            self._long_id_parts - {part for part, word in kept if len(word) > 2}
        )


def serials(value: str) -> set[int]:
    """The numbers in a part that could be serial ids, such as `17` or `REQ4100`."""
    return {
        int(_LETTERS.sub("", word))
        for word in ids_in(value)
        if _SERIAL.fullmatch(word) and not TIMESTAMP.fullmatch(word)
    }


def _serials_by_part(read: Read) -> dict[LinkPart, set[int]]:
    numbers: dict[LinkPart, set[int]] = defaultdict(set)
    for part, value in read.values:
        numbers[part] |= serials(value)
    return numbers


def _counts_up(earlier: set[int], later: set[int]) -> bool:
    gone, fresh = earlier - later, later - earlier
    return bool(gone and fresh) and 0 < min(fresh) - max(gone) < LARGEST_ID_STEP


def _with_whole_path(parts: dict[LinkPart, str]) -> dict[LinkPart, str]:
    path = "/".join(value for part, value in parts.items() if part.is_path)
    return {part: value for part, value in parts.items() if not part.is_path} | {WHOLE_PATH: path}
