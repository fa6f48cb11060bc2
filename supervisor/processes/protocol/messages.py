"""What the supervisor, its keepers and their children say to each other.

Instants are on `uptime`'s clock, which all processes of a host share.
"""

from typing import Literal, NamedTuple

LARGEST_RESULT = 256 << 20
LONGEST_STACK = 16_000


class Hello(NamedTuple):
    """A keeper's first message from the supervisor."""

    supervisor: int
    token: str  # marks this keeper's descendants and temp folders
    ledger: str | None  # where to record them for the next start's sweep


class Opening(NamedTuple):
    """A private supervisor's first message. Then (number, TaskRequest), and None to end."""

    host: int
    token: str
    limits: tuple[int, int, int, int]


class TaskRequest(NamedTuple):
    call: bytes  # a pickle of (function or "module:function", args, kwargs)
    name: str
    timeout: float
    grace: float
    processes: int
    threads: int
    memory: int | None = None
    browser: bool = False
    preload: str | None = None  # None: learn from the child what is safe to preload
    reuse: int = 1
    repeatable: bool = False
    execs: bool = False  # the call replaces the child with a program, whose exit is the result
    capture: bool = True  # relay output as log lines, instead of sharing our own streams
    group: int | None = None  # a process group to join, instead of starting a session
    run_deadline: float | None = None  # the run's deadline


class Stop(NamedTuple):
    """End the tree, whether it is working or only warm."""


class Lease(NamedTuple):
    """No child may live past `until`, on CLOCK_BOOTTIME: a lease also runs out in a suspend."""

    until: float


class Started(NamedTuple):
    at: float


class StepBegan(NamedTuple):
    id: int
    name: str
    at: float
    timeout: float | None


class StepEnded(NamedTuple):
    id: int
    at: float
    ok: bool


class Line(NamedTuple):
    level: str  # a log level, or "OUTPUT"
    text: str


class Imported(NamedTuple):
    """Modules that the child loaded without starting or opening anything."""

    modules: tuple[str, ...]


class Usage(NamedTuple):
    processes: int = 0
    threads: int = 0
    memory: int = 0


Kind = Literal["returned", "raised", "exited", "timed_out", "over_limit", "host_error", "stopped"]


class TaskResult(NamedTuple):
    """How an order ended. From a keeper, it also means that the tree is empty or `warm`."""

    kind: Kind
    detail: str = ""
    payload: bytes = b""  # the pickled value or exception
    stack: str = ""
    step: str = ""
    limit: float = 0.0  # for a timeout: how long the step had
    seconds: float = 0.0
    exit_code: int | None = None
    output: str = ""  # the last line printed
    orphans: int = 0
    warm: bool = False
    started: bool = True
    retry: bool = True
    remedy: str | None = None
    run_timed_out: bool = False


class Stopping(NamedTuple):
    """Sent ahead of a kill, so that its reason is known even if the tree never empties."""

    ended: TaskResult


class Tidying(NamedTuple):
    """The tree is empty, and its keeper is still removing its temp files."""


class Emptied(NamedTuple):
    """A warm child has gone."""
