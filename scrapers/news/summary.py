"""Sums up a stretch of the feed as a digest."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from scrapers.postings.feed import Cause, Event
from scrapers.postings.feed_reading import Change
from supervisor.shared import Digest, DigestLine, shorten

MOST_NAMED = 10_000  # postings; any more are only counted
MOST_LINES = 500
LONGEST_FIELD = 100
_ORDER = (Event.NEW, Event.REOPENED, Event.EDITED, Event.CLOSED)


class _Entry(NamedTuple):
    event: Event
    line: DigestLine


class NewsSummary:
    """What has become of each posting, in bounded memory. Give it changes, oldest first.

    A posting has one line at most, and none if it came and went. A first read is only counted.
    """

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._unnamed: Counter[Event] = Counter()
        self._first_reads: Counter[str] = Counter()  # wanted postings, by company

    def add(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if self._is_of_first_read(change):
                step = {Event.NEW: 1, Event.CLOSED: -1}.get(change.event, 0)
                self._first_reads[change.posting.company] += step
            else:
                self._add(change)

    def _is_of_first_read(self, change: Change) -> bool:
        """Whether a change is of a company's first read, or of the details that follow it."""
        if change.cause is Cause.KEEP and change.posting.id not in self._entries:
            return change.posting.company in self._first_reads
        return change.cause is Cause.FIRST_READ

    def _add(self, change: Change) -> None:
        earlier = self._entries.pop(change.posting.id, None)
        if (event := net_event(earlier.event if earlier else None, change)) is None:
            return
        if len(self._entries) < MOST_NAMED:
            self._entries[change.posting.id] = _Entry(event, _line(event, change))
        else:
            self._unnamed[event] += 1

    def digest(self, footer: str) -> Digest | None:
        """The digest of the changes so far, or None if there is no news."""
        counts = Counter(entry.event for entry in self._entries.values()) + self._unnamed
        parts = [f"{counts[event]:,} {event}" for event in _ORDER if counts[event]]
        entries = sorted(self._entries.values(), key=lambda entry: _ORDER.index(entry.event))
        lines = [entry.line for entry in entries]
        if first_reads := +self._first_reads:
            whose = "1 company" if len(first_reads) == 1 else f"{len(first_reads):,} companies"
            parts.append(f"{first_reads.total():,} in the first read of {whose}")
            lines += [
                DigestLine(f"First read of {shorten(name, LONGEST_FIELD)}: {count:,} wanted")
                for name, count in first_reads.most_common(MOST_LINES)
            ]
        if not parts:
            return None
        left_out = counts.total() + len(first_reads) - len(lines[:MOST_LINES])
        return Digest(", ".join(parts), tuple(lines[:MOST_LINES]), left_out, footer)


def net_event(earlier: Event | None, change: Change) -> Event | None:
    """What a posting's news is after `change`, given what it was before. None is no news."""
    event, cause = change.event, change.cause
    if earlier is None:
        # The site has changed nothing, or the job was never wanted.
        is_quiet = cause in (Cause.DETAILS, Cause.CATALOG, Cause.UPGRADE)
        return None if is_quiet or (event, cause) == (Event.CLOSED, Cause.KEEP) else event
    if event is Event.EDITED:
        return earlier
    if event is Event.CLOSED:
        return event if earlier is Event.EDITED and cause is Cause.LIST else None
    return None  # It closed, and is back.


def _line(event: Event, change: Change) -> DigestLine:
    posting = change.posting
    fields = (posting.title, posting.company, posting.location)
    text = ", ".join(shorten(field, LONGEST_FIELD) for field in fields if field)
    link = None if event is Event.CLOSED else posting.url
    return DigestLine(f"{event.capitalize()}: {text}", link)
