"""The messages on the link between a supervisor and a worker.

Every instant is on the worker's `uptime` clock. `Advert` and the two hellos travel as plain data,
and may only gain fields with defaults, so that any two releases can tell that they differ. The
rest are pickled, which is sound once the versions are known to match.
"""

from typing import NamedTuple

import msgspec

from supervisor.cluster.versions import Versions
from supervisor.processes.protocol.messages import (
    LogLine,
    StepBegan,
    StepEnded,
    TaskRequest,
    TaskResult,
    Usage,
)
from supervisor.weight import Weight

# A worker's keepers end its children this long after a lease, if the worker itself has not.
KEEPERS_MARGIN = 0.5


def beat_for(lease: float) -> float:
    """The seconds between two of a worker's `Status` messages."""
    return min(1.0, lease / 5)


class Advert(msgspec.Struct, frozen=True, kw_only=True):
    """What a worker tells the scheduler of itself, for supervisors to find."""

    name: str
    host: str
    link: str  # the address at which it takes links
    instance: str  # new at each start of the process


class SupervisorHello(msgspec.Struct, frozen=True, kw_only=True):
    host: str
    token: str  # which its tickets carry
    lease: float
    versions: Versions


class WorkerHello(msgspec.Struct, frozen=True, kw_only=True):
    versions: Versions


# From a supervisor.


class Renew(NamedTuple):
    """The supervisor's tasks may run until then."""

    until: float


class Prepare(NamedTuple):
    """Sent before a run's first `Begin`, if its tasks need something done on each worker."""

    run: int
    key: str  # names the run's folder
    request: TaskRequest


class Begin(NamedTuple):
    """The answer to an `Offer`. It is sent once for each attempt, to one worker."""

    ticket: int
    run: int
    request: TaskRequest


class Stop(NamedTuple):
    """Kill the ticket's task, or give up a ticket that has none."""

    ticket: int


class EndRun(NamedTuple):
    """The run has no more tasks, so its warm children and its folder may go."""

    run: int


# From a worker.


class Status(NamedTuple):
    """The worker's heartbeat. The supervisor answers it with `Renew`."""

    at: float
    address: str | None  # its address in Dask, or None while it has not joined the scheduler
    refusal: str | None  # why it takes no task
    caps: Weight
    reserved: Weight
    usage: Usage
    stuck: list[str]

    @property
    def readiness(self) -> object:
        """What placement depends on."""
        return self.address, self.refusal, self.caps


class Offer(NamedTuple):
    """Dask has placed this ticket here."""

    ticket: int


class Started(NamedTuple):
    at: float
    keeper: int  # a pid


Report = Started | StepBegan | StepEnded | LogLine | TaskResult


class Progress(NamedTuple):
    """A task's report. Only the lines of a warm child's clean-up follow the result."""

    ticket: int
    run: int
    report: Report


class RunEnded(NamedTuple):
    """The answer to `EndRun`, once the warm children's clean-ups are over."""

    run: int
