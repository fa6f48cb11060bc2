"""The messages of the control socket, each a line of JSON.

A client sends one `ControlRequest`. The supervisor answers with `AcceptedReply`, any number of
`LineReply` and `ProgressReply`, and then `ResultReply` or `ErrorReply`. Anything more that the
client sends cancels its run. A command may be of a later release than the supervisor that it asks,
so these forms only ever gain fields with defaults.
"""

import contextlib
import hashlib
import json
import math
import os
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from supervisor.config.file import Config
from supervisor.errors import (
    ConfigError,
    Conflict,
    DatabaseError,
    InputError,
    StepclockError,
    Unconfirmed,
)
from supervisor.records import RunProgress, RunWithItems
from supervisor.service import state_dir

LARGEST_REQUEST = 64 << 10
LARGEST_ID = 2**63 - 1  # that a database takes
MOST_ITEMS_IN_A_REPLY = 2000  # The client reads a larger run's from the database.
ERRORS_BY_CAUSE: dict[str, type[StepclockError]] = {
    "conflict": Conflict,
    "database": DatabaseError,
    "unconfirmed": Unconfirmed,
}


class Verbosity(IntEnum):
    """Which of a run's log lines its client gets."""

    WARNINGS = 0
    LINES = 1
    STEPS = 2


class ControlRequest(msgspec.Struct, frozen=True):
    command: Literal["run", "start", "cancel", "pause", "resume"]  # "start" does not wait
    job: str = ""
    run: Annotated[int, msgspec.Meta(ge=0, le=LARGEST_ID)] = 0
    options: dict[str, Any] = {}  # the flags of `run`
    fingerprint: str = msgspec.field(name="table", default="")  # of the job, as the client read it
    with_items: bool = msgspec.field(name="whole", default=False)
    verbosity: Verbosity = Verbosity.LINES
    by: str = ""  # who asks
    expires: float = math.inf  # when the client gives up, on `time.monotonic`
    patience: float | None = None  # seconds to wait for a write, in place of the user's clocks


class _Reply(msgspec.Struct, frozen=True, array_like=True):
    pass


class AcceptedReply(_Reply, frozen=True, tag="accepted"):
    nothing: None = None


class LineReply(_Reply, frozen=True, tag="line"):
    line: tuple[str, str]  # level and text


class ProgressReply(_Reply, frozen=True, tag="progress"):
    run: RunProgress | None = None  # None only shows that the supervisor is still there


class ResultReply(_Reply, frozen=True, tag="result"):
    value: Any  # a RunResult for `run`, an id for `start`, a RunSummary for `cancel`


class ErrorReply(_Reply, frozen=True, tag="error"):
    error: tuple[str, bool]  # the message, and whether the request itself was at fault
    cause: str = ""  # a key of ERRORS_BY_CAUSE, if the error is one of those

    @classmethod
    def of(cls, error: StepclockError, message: str) -> "ErrorReply":
        causes = (cause for cause, kind in ERRORS_BY_CAUSE.items() if isinstance(error, kind))
        return cls((message, isinstance(error, ConfigError | InputError)), next(causes, ""))

    def as_error(self) -> StepclockError:
        message, is_usage = self.error
        return ERRORS_BY_CAUSE.get(self.cause, InputError if is_usage else StepclockError)(message)


Reply = AcceptedReply | LineReply | ProgressReply | ResultReply | ErrorReply


class RunResult(msgspec.Struct, frozen=True, array_like=True):
    run: RunWithItems
    unknown_item: bool  # `--only` named an item that the job does not have


def fingerprint(config: Config, job: str) -> str:
    """A hash of a job's settings, by which a supervisor sees that the file has changed."""
    described = json.dumps([config.job_tables[job], config.clocks], sort_keys=True, default=str)
    return hashlib.sha256(described.encode()).hexdigest()


@contextlib.contextmanager
def socket_path(folder: Path) -> Iterator[str]:
    """A path to the socket of a `state_dir` that fits in 107 bytes, however deep the folder is."""
    fd = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{fd}/{state_dir.SOCKET}"
    finally:
        os.close(fd)
