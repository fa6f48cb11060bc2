"""The statuses of a run and the outcomes of an item."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from supervisor.errors import HostError, OverLimit, StepTimeout


class RunStatus(StrEnum):
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    PARTIAL = "partial"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


class Outcome(StrEnum):
    OK = "ok"
    INCOMPLETE = "incomplete"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    OVER_LIMIT = "over_limit"
    BLOCKED = "blocked"
    HOST_ERROR = "host_error"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Verdict:
    """How a job says its run ended. The supervisor still checks that the work was stored."""

    status: RunStatus
    reason: str = ""


def outcome_of(error: BaseException) -> Outcome:
    """The outcome of an item that ended with this error."""
    if isinstance(error, StepTimeout):
        return Outcome.TIMED_OUT
    if isinstance(error, OverLimit):
        return Outcome.OVER_LIMIT
    return Outcome.HOST_ERROR if isinstance(error, HostError) else Outcome.FAILED


def describe_counts(counts: Mapping[str, int], status: str | None = None) -> str:
    found = [f"{counts[outcome]} {outcome}" for outcome in Outcome if counts.get(outcome)]
    return ", ".join(found) or ("no item has ended" if status == RunStatus.RUNNING else "no items")
