"""Counts how a run's details went, and finds the evidence that details work at all (G8).

One run's tries are no such evidence: they may be one dead page, or none while all wait for their
next try. So the job's newest postings are judged, whichever run tried them.
"""

import heapq
from collections.abc import Collection
from dataclasses import dataclass, field

NEWEST_OF_JOB = 50
NEWEST_OF_COMPANY = 5  # so that a few busy sites don't speak for the job
FEWEST_FAILURES = 3  # Fewer are dead pages, however small the job.


@dataclass
class CompanyDetails:
    """The ids of one company's postings, by the state of their detail."""

    fetched: set[int]  # its newest from earlier runs, and all from this one
    failed: set[int]  # at their last try, in any run
    untried: set[int]

    def note(self, posting_id: int, *, worked: bool) -> None:
        self.untried.discard(posting_id)
        self.failed.discard(posting_id)
        (self.fetched if worked else self.failed).add(posting_id)


@dataclass
class DetailTally:
    """The counts of a whole run."""

    due: int = 0
    tried: int = 0
    fetched: int = 0
    failed: int = 0  # at their last try, in any run
    untried: int = 0
    companies_left: int = 0  # that the run's clock left no time to look at
    _newest: list[tuple[int, bool]] = field(default_factory=list)  # (posting id, worked)

    def add(self, company: CompanyDetails) -> None:
        self.failed += len(company.failed)
        self.untried += len(company.untried)
        ids = heapq.nlargest(NEWEST_OF_COMPANY, company.fetched | company.failed)
        sample = [(posting_id, posting_id not in company.failed) for posting_id in ids]
        self._newest = heapq.nlargest(NEWEST_OF_JOB, self._newest + sample)

    def newest(self) -> Collection[bool]:
        """Whether each of the newest details worked. Empty if too few failed to judge by."""
        worked = [worked for _, worked in self._newest]
        return worked if worked.count(False) >= FEWEST_FAILURES else []

    def got_nothing(self) -> bool:
        """Whether details were due, or may have been, and none was fetched."""
        return bool(self.due or self.companies_left) and not self.fetched

    def is_whole(self) -> bool:
        return not (self.failed or self.untried or self.companies_left)

    def __str__(self) -> str:
        counts = f"{self.fetched:,} fetched, {self.failed:,} failed, {self.untried:,} put off"
        left = f", and no time for {self.companies_left:,} of the companies"
        return f"details: {counts}{left if self.companies_left else ''}"
