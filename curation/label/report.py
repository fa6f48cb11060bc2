"""What a run found in its source: the lines of its log, and its part of the verdict."""

from collections import Counter
from collections.abc import Callable

from curation.label.sync import PageOutcome
from supervisor import RunStatus, Verdict

MOST_LINES_OF_A_KIND = 20


class SourceReport:
    """Adds up the pages of one reading. `warn` gets a line for the first rows of each trouble."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.rows = 0
        self.gone = 0
        self.is_whole = True  # no row was unreadable, so a stored row that is absent has left
        self._still_parked = 0
        self._warn = warn
        self._counts: Counter[str] = Counter()
        self._warnings: list[str] = []  # about the whole source
        self._first: dict[str, str] = {}

    @property
    def skipped(self) -> int:
        return self._counts["skipped"]

    @property
    def usable(self) -> int:
        return self.rows - self.skipped - self._counts["parked"]

    def add_warning(self, warning: str) -> None:
        self._warnings.append(warning)
        self._warn(warning)

    def add(self, rows: int, page: PageOutcome) -> None:
        self.rows += rows
        self._still_parked += page.still_parked
        self._counts.update(new=page.new, edited=page.edited, repeated=page.repeats)
        for skipped in page.skipped:
            self.is_whole &= not skipped.may_be_stored
            self._note("skipped", f"{skipped.place}: {skipped.reason}")
        for row in page.parked:
            self._note("parked", f'"{row.key}": {row.refusal}')
        for key in page.cut:
            self._note("cut", f'"{key}": its input is longer than max_input')

    def first_skipped(self) -> str:
        return self._first.get("skipped", "")

    def added_to(self, drained: Verdict) -> Verdict:
        """The drain's verdict with what the source adds. A row that was left out is `partial`."""
        reasons, counts = [drained.reason], self._counts
        if counts["skipped"]:
            reasons.append(f"rows skipped: {self.skipped:,}, the first at {self.first_skipped()}")
        if not self.is_whole:
            reasons.append("no row is taken to have left the source, as some could not be read")
        if counts["parked"]:
            first = self._first["parked"]
            reasons.append(f"rows parked unsent: {counts['parked']:,}, the first {first}")
        if self._still_parked:
            reasons.append(f"rows still parked from earlier runs: {self._still_parked:,}")
        if counts["cut"]:
            reasons.append(f"rows cut to max_input: {counts['cut']:,}")
        if not self.rows:
            reasons.append("the source has no rows")
        if self.gone > self.rows:
            reasons.append(f"rows that have left the source: {self.gone:,}")
        left_out = drained.status is RunStatus.SUCCEEDED and self.usable < self.rows
        status = RunStatus.PARTIAL if left_out else drained.status
        return Verdict(status, "; ".join(filter(None, [*reasons, *self._warnings])))

    def __str__(self) -> str:
        parts = [f"{count:,} {kind}" for kind, count in self._counts.items() if count]
        parts += [f"{self.gone:,} no longer there"] if self.gone else []
        return f"the source has {self.rows:,} rows: {', '.join(parts) or 'none has a new input'}"

    def _note(self, kind: str, text: str) -> None:
        self._counts[kind] += 1
        self._first.setdefault(kind, text)
        if self._counts[kind] <= MOST_LINES_OF_A_KIND:
            self._warn(f"{kind} {text}")
