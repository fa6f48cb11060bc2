"""Decides whether a run was a success (G8).

This is the only place that does. The answer is stored with the run, and the exit status, health,
the metrics, the notifications and the dead-man ping all read it from there.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from supervisor.outcomes import Outcome, RunStatus, Verdict, describe_counts
from supervisor.records import LatestOutcomes

DEFAULT_MIN_SUCCESS = 0.5


class WorkDone(NamedTuple):
    """How much of a run's work came off."""

    worked: int
    total: int
    unit: str = "items"

    def is_below(self, share: float) -> bool:
        return self.total > 0 and round(self.worked / self.total, 9) < round(share, 9)


def work_done(counts: Mapping[str, int]) -> WorkDone:
    """Count the items that worked, which are those with a result: `ok` or `incomplete`."""
    worked = counts.get(Outcome.OK, 0) + counts.get(Outcome.INCOMPLETE, 0)
    return WorkDone(worked, sum(counts.values()))


def work_done_in_job(latest: LatestOutcomes) -> WorkDone:
    """How many of a whole job's items are known to work, after a redo.

    If the last full run was no success, only `ok` counts. If it failed, it may have lost the writes
    of any item, so only the items that have been redone do.
    """
    full_run, outcomes = latest.full_run, latest.by_item()
    trusted = latest.redone if full_run and full_run.status == RunStatus.FAILED else outcomes
    counts = Counter(map(str, trusted.values()))
    worked = counts[Outcome.OK] if full_run and not full_run.success else work_done(counts).worked
    return WorkDone(worked, len(outcomes))


@dataclass(frozen=True, kw_only=True)
class RunEvidence:
    """What is known of a run at its end."""

    stored: Mapping[str, int]  # its items by outcome, read back from the database
    expected: Mapping[str, int]  # the same, as the supervisor saw them end
    never_finished: int = 0  # items that the job planned or opened, and gave no outcome
    lost_write: str | None = None  # the error of the first write that was not committed
    own_count: WorkDone | None = None  # from a job whose items are no measure of its work
    whole_job: WorkDone | None = None  # for a redo only: `work_done_in_job`
    cluster_error: str | None = None  # the last host error of a task meant for a worker


class RunEnding(NamedTuple):
    status: RunStatus
    reason: str
    success: bool = False


def judge_run(verdict: Verdict | None, evidence: RunEvidence, min_success: float) -> RunEnding:
    """The status, reason and success to store. `verdict` is the job's own word, if it gave one.

    A success got to its end, has every item and every write in the database, and did at least
    `min_success` of its work.
    """
    status, reason = (verdict.status, verdict.reason) if verdict else (RunStatus.SUCCEEDED, "")
    got_to_its_end = status in (RunStatus.SUCCEEDED, RunStatus.PARTIAL)
    if not_stored := _not_stored(evidence):
        return RunEnding(RunStatus.FAILED if got_to_its_end else status, _join(not_stored, reason))
    if not got_to_its_end:
        return RunEnding(status, reason)

    all_ok = evidence.stored.get(Outcome.OK, 0) == sum(evidence.stored.values())
    if evidence.never_finished or not (verdict or all_ok):
        status = RunStatus.PARTIAL
    done = work_done(evidence.stored)
    if status == RunStatus.SUCCEEDED:  # The job vouches that what it skipped needed no work.
        done = done._replace(total=done.total - evidence.stored.get(Outcome.SKIPPED, 0))
    done = evidence.own_count or done
    if shortfall := _shortfall(done, evidence.whole_job, min_success):
        cause = evidence.cluster_error if evidence.stored.get(Outcome.HOST_ERROR) else None
        return RunEnding(
            status, _join(shortfall, reason, cause if cause and cause not in reason else "")
        )
    if status == RunStatus.PARTIAL:
        reason = reason or describe_counts(evidence.stored)
    # A full run may have had nothing to do. A redo that did nothing vouches for nothing.
    had_nothing_to_do = status == RunStatus.SUCCEEDED and evidence.whole_job is None
    return RunEnding(status, reason, success=done.worked > 0 or had_nothing_to_do)


def _not_stored(evidence: RunEvidence) -> str | None:
    if evidence.lost_write:
        return f"not all of its work was stored: {evidence.lost_write}"
    expected = Counter(evidence.expected) + Counter({Outcome.SKIPPED: evidence.never_finished})
    if Counter(evidence.stored) != expected:
        return (
            f"not all of its work was stored: the database has {describe_counts(evidence.stored)}, "
            f"where the run had {describe_counts(expected)}"
        )
    return None


def _shortfall(done: WorkDone, whole_job: WorkDone | None, min_success: float) -> str | None:
    rule = f"min_success is {min_success * 100:g}%"
    if done.is_below(min_success):
        return f"{done.worked:,} of {done.total:,} {done.unit} worked, and {rule}"
    if whole_job and whole_job.is_below(min_success):
        share = f"{whole_job.worked:,} of the job's {whole_job.total:,} items"
        return f"{share} are known to work, and {rule}"
    return None


def _join(*reasons: str) -> str:
    return "; ".join(filter(None, reasons))
