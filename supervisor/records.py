"""Runs, items and steps as typed records. Their fields are the JSON that `--json` prints."""

import json
from typing import Any, Literal, TypeVar

import msgspec

from supervisor.outcomes import RunStatus, describe_counts

T = TypeVar("T")


class RunSummary(msgspec.Struct, frozen=True, kw_only=True):
    """One row of the run table. Instants are ISO 8601, in UTC."""

    id: int
    job: str
    status: str
    reason: str | None
    kind: str
    counts: dict[str, int]  # items, by outcome
    success: bool  # decided once, by `success.judge_run`
    redo: bool  # run with --only or --failed
    scheduled: bool
    after_run: int | None = None  # the other job's run that this one followed
    started_at: str
    ended_at: str | None
    seconds: float | None
    host: str
    pid: int

    @property
    def is_failure(self) -> bool:
        """Whether the work went wrong. A run that was cancelled or interrupted doesn't say."""
        if self.status == RunStatus.SUCCEEDED:
            # A redo may do all that it was asked, and still not vouch for the whole job.
            return not (self.success or self.redo)
        judged = (RunStatus.FAILED, RunStatus.TIMED_OUT, RunStatus.PARTIAL)
        return self.status in judged and not self.success

    def reason_beyond_counts(self) -> str | None:
        """The reason, unless it only repeats the counts."""
        return None if self.reason == describe_counts(self.counts) else self.reason

    def describe_result(self) -> str:
        counts, reason = describe_counts(self.counts, self.status), self.reason_beyond_counts()
        return f"{counts} ({reason})" if reason else counts


class ItemRecord(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    outcome: str | None  # None while it has none
    seconds: float
    step: str | None
    detail: str | None
    start: float | None  # seconds into the run; None if it never started
    stack: str | None
    worker: str | None = None  # of a cluster, if one had its last task


class StepRecord(msgspec.Struct, frozen=True):
    name: str
    start: float  # seconds into the run
    seconds: float
    ok: bool


class ItemWithSteps(ItemRecord, frozen=True, kw_only=True):
    steps: list[StepRecord]


class RunWithItems(RunSummary, frozen=True, kw_only=True):
    items: list[ItemRecord] = []


class RunWithSteps(RunSummary, frozen=True, kw_only=True):
    items: list[ItemWithSteps]
    stack: str | None = None  # of a call outside any item, if one ended the run


class LatestOutcomes(msgspec.Struct, frozen=True):
    """The outcomes, by item name, of a job's last full run and of the redos since."""

    full_run: RunSummary | None
    in_full_run: dict[str, str | None]
    redone: dict[str, str | None]

    def by_item(self) -> dict[str, str | None]:
        return self.in_full_run | self.redone


class ItemProgress(msgspec.Struct, frozen=True, kw_only=True):
    """An item that has a child running."""

    name: str
    step: str
    seconds: float  # in that step
    seconds_left: float
    keeper: int  # a pid, on the worker's host if there is a worker
    worker: str | None = None


class RunProgress(msgspec.Struct, frozen=True, kw_only=True):
    """A live run, as `status` and the progress bar show it."""

    id: int
    job: str
    seconds: float
    seconds_left: float | None
    done: int | float
    ended: int | float
    total: int | float | None
    counts: dict[str, int]
    note: str
    waiting: int  # tasks that wait for a slot
    items: list[ItemProgress]


WorkerState = Literal["ready", "failing", "silent", "refused"]


class WorkerReport(msgspec.Struct, frozen=True, kw_only=True):
    """One worker of a cluster, as a supervisor last heard from it."""

    name: str
    address: str
    host: str
    version: str
    state: WorkerState
    reason: str | None = None  # why it is not ready
    tasks: int = 0  # this supervisor's
    caps: dict[str, int] = {}  # children, browsers, processes and threads
    reserved: dict[str, int] = {}  # the same, for all supervisors
    used: dict[str, int] = {}  # processes, threads and memory, at the last census
    stuck: list[str] = []

    @property
    def takes_tasks(self) -> bool:
        """A failing worker does, as only tasks can show that it is mended."""
        return self.state in ("ready", "failing")


class ClusterReport(msgspec.Struct, frozen=True, kw_only=True):
    scheduler: str
    fault: str | None  # why no task can start: the scheduler is away, or no worker is ready
    workers: list[WorkerReport]


def extend(record: msgspec.Struct, kind: type[T], **more: Any) -> T:
    """A `kind` with the fields of `record`, and `more`."""
    return kind(**{**msgspec.structs.asdict(record), **more})


def to_json(value: object) -> str:
    """A record as JSON. `json` escapes the lone surrogates that msgspec's own codec refuses."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=_as_builtin))


def _as_builtin(value: object) -> object:
    """A subclass of a number, such as `Duration`, or anything else as its text."""
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    return str(value)


def from_json(text: str | bytes, kind: type[T]) -> T:
    """Parse JSON into a record. Raises ValueError if it is not of that kind."""
    return msgspec.convert(json.loads(text), kind)
