"""The messages between the supervisor, its keepers and their children.

Every instant is on `uptime`'s clock (CLOCK_BOOTTIME), which all processes of a host share. The
records are named tuples because they are the cheapest to import and to pickle.
"""

from typing import Any, Literal, NamedTuple

from supervisor.weight import Weight

LARGEST_RESULT = 256 << 20  # bytes
LONGEST_STACK = 16_000  # characters
LONGEST_LINE = 2000

# From the supervisor to a keeper.


class KeeperHello(NamedTuple):
    """A keeper's first message."""

    supervisor: int  # a pid
    token: str  # tags this keeper's descendants and names their temp folders
    record_path: str | None  # where to record its descendants, for the next start's sweep
    checksums: dict[str, int]  # of the modules that the supervisor runs, by name


class TaskRequest(NamedTuple):
    """One call to make in a child, with its clock and its tree's allowance."""

    call: bytes  # a pickle of (function or "module:function", args, kwargs)
    name: str
    timeout: float
    grace: float
    processes: int
    threads: int
    memory: int | None = None
    browser: bool = False
    module: str = ""  # a warm child takes only tasks of its first one's module
    preload: str | None = None  # to import in the keeper: only ours or the standard library's
    reuse: int = 1  # how many tasks one child may take
    template: bool = False  # the child imports, and makes this call and later ones in forks
    from_executor: bool = False
    repeatable: bool = False  # it may be started again after a host error
    execs: bool = False  # the call replaces the child with a program, whose exit is the result
    capture: bool = True  # relay output as log lines, instead of sharing our own streams
    process_group: int | None = None  # to join, instead of starting a session
    run_deadline: float | None = None

    @property
    def keeps_child(self) -> bool:
        """Whether its child may stay warm, and whether it may be given one that has."""
        return self.reuse > 1 or self.template

    @property
    def weight(self) -> Weight:
        """What it asks of the caps: its allowance, and one process and thread for a template."""
        extra = int(self.template)
        return Weight(1, int(self.browser), self.processes + extra, self.threads + extra)

    def within(self, weight: Weight) -> "TaskRequest":
        """This request, with the allowance that `weight` leaves beside its template."""
        extra = int(self.template)
        processes, threads = max(weight.processes - extra, 1), max(weight.threads - extra, 1)
        if (processes, threads) == (self.processes, self.threads):
            return self
        return self._replace(processes=processes, threads=threads)

    @property
    def child_key(self) -> tuple[object, ...]:
        """Tasks of one run may share a child if this is equal: its code and its allowance."""
        return self.module, self.template, self.browser, self.processes, self.threads, self.memory


class StopTask(NamedTuple):
    """Kill the child's tree, whether it is working or warm."""


class Evict(NamedTuple):
    """End the warm child in good order: after its clean-up, if it has one."""


class Lease(NamedTuple):
    """No child may live past `until`, when the supervisor's lease on the database ends."""

    until: float


# From a child to its keeper, which passes all but the last two on to the supervisor.


class StepBegan(NamedTuple):
    id: int
    name: str
    at: float
    timeout: float | None
    parent: int = 0  # the step that it is inside, in its own thread or asyncio task
    quiet: bool = False  # it is recorded only if it fails


class StepEnded(NamedTuple):
    id: int
    at: float
    ok: bool


class LogLine(NamedTuple):
    level: str  # a log level, or "OUTPUT" for a printed line
    text: str


ResultKind = Literal[
    "returned", "raised", "exited", "timed_out", "over_limit", "host_error", "stopped"
]


class TaskResult(NamedTuple):
    """How a task ended. From a keeper, it also says that the tree is empty, unless `warm`."""

    kind: ResultKind
    detail: str = ""
    payload: bytes = b""  # the pickled value or exception
    stack: str = ""
    step: str = ""
    limit: float = 0.0  # for a timeout: the seconds that the step had
    seconds: float = 0.0
    exit_code: int | None = None
    orphans: int = 0  # processes other than the child that had to be killed
    warm: bool = False  # the child lives on, and waits for another task
    clean_up: float = 0.0  # for a warm child: the seconds that its clean-up may take, if it has one
    started: bool = True  # False only if none of the task's code can have run
    retry: bool = True  # for a host error: waiting may help
    remedy: str | None = None  # for a host error or an allowance: what the operator can do
    run_timed_out: bool = False  # for a timeout: it was the run's deadline, not the task's own
    lost: bool = False  # for a host error: its worker was lost, so how far it got is unknown
    caught_host_error: bool = False  # the task met one, and says so in its own value or exception

    @property
    def blames_host(self) -> bool:
        return self.kind == "host_error" or self.caught_host_error


LEASE_ENDED = TaskResult("host_error", "stopped: the lease on the database ran out", retry=False)


class Forked(NamedTuple):
    """The call is made in this fork of a template."""

    pid: int


class ForkEnded(NamedTuple):
    exit_code: int
    template_stays: bool  # the fork left no process and no temp file


# From a keeper to the supervisor.


class TaskStarted(NamedTuple):
    at: float


class Usage(NamedTuple):
    """What a tree used at the last census."""

    processes: int = 0
    threads: int = 0
    memory: int = 0


class KillBegan(NamedTuple):
    """Sent before a kill, so that its reason is known even if the tree never empties."""

    result: TaskResult


class RemovingFiles(NamedTuple):
    """A sign of life: the tree is empty, and the keeper is still removing its temp files."""


class WarmChildEnded(NamedTuple):
    """The warm child's tree is empty."""


# Between an Executor and its private supervisor.


class ExecutorHello(NamedTuple):
    """A private supervisor's first message."""

    host: int  # the pid of the program that holds the Executor
    token: str
    limits: Weight
    checksums: dict[str, int]  # of the modules that the host program runs, by name


class ExecutorCall(NamedTuple):
    number: int
    request: TaskRequest


class ExecutorKill(NamedTuple):
    number: int


class ExecutorReply(NamedTuple):
    number: int
    result: TaskResult


class ExecutorExit(NamedTuple):
    """Stop all calls and exit. Forks of the host program may keep the channel from closing."""


# The messages of every task travel as plain tuples, each led by its place here. To pickle a class
# is to look it up through the import system, which in a fresh fork copies some seventy pages.
# Steps are not among them: a command may report those with another release's code.
_FLAT = (ExecutorCall, ExecutorReply, TaskRequest, TaskStarted, TaskResult, Forked, ForkEnded)
_PLACES: dict[type, int] = {kind: place for place, kind in enumerate(_FLAT)}
_WRAPPERS = 2  # The first two hold a number and another message.


def flatten(message: Any) -> object:
    """The form in which a message is pickled."""
    if (place := _PLACES.get(type(message))) is None:
        return message
    return (place, message[0], flatten(message[1])) if place < _WRAPPERS else (place, *message)


def restore(flat: Any) -> object:
    """Undo `flatten`."""
    if type(flat) is not tuple:
        return flat
    place = flat[0]
    return _FLAT[place]._make((flat[1], restore(flat[2])) if place < _WRAPPERS else flat[1:])
