"""A piece of work for a child, and what its ending means to the caller."""

import os
import pickle
import signal
from dataclasses import dataclass
from typing import Any

from supervisor.errors import ChildCrashed, HostError, OverLimit, StepclockError, StepTimeout
from supervisor.processes.protocol.messages import TaskRequest, TaskResult


@dataclass(frozen=True)
class Need:
    """What a task reserves before it starts. A tree that uses more is killed."""

    processes: int = 2
    threads: int = 8
    memory: int | None = 1 << 30
    browser: bool = False


@dataclass(frozen=True, kw_only=True)
class Task:
    """A call of `target`, "module:function", as a step `name` with a hard clock of `timeout`.

    The module is imported in the keeper, and never in the supervisor. With `reuse` above 1, a
    child that returns normally takes up to that many tasks of one run. A `repeatable` task may be
    started again after a host error.
    """

    target: str
    args: tuple[Any, ...] = ()
    name: str
    timeout: float
    need: Need = Need()
    reuse: int = 1
    repeatable: bool = True


PROGRAM = "supervisor.processes.child.exec_program:become"


def request_for(task: Task, grace: float) -> TaskRequest:
    return TaskRequest(
        call=pickle.dumps((task.target, task.args, {}), pickle.HIGHEST_PROTOCOL),
        name=task.name,
        timeout=float(task.timeout),
        grace=grace,
        processes=task.need.processes,
        threads=task.need.threads,
        memory=task.need.memory and int(task.need.memory),
        browser=task.need.browser,
        preload=task.target.partition(":")[0],
        reuse=task.reuse,
        repeatable=task.repeatable,
        execs=task.target == PROGRAM,
    )


class ChildTraceback(Exception):
    """Stands as the cause of an error, to show where the child was."""

    def __str__(self) -> str:
        return f"{os.linesep}{self.args[0]}"


def unpack(ended: TaskResult, *, execs: bool = False) -> Any:
    """The value that the child returned, or else the matching error raised."""
    if ended.kind == "returned":
        return pickle.loads(ended.payload)
    if ended.kind == "exited" and execs:
        return ended.exit_code
    raise _error(ended) from ChildTraceback(ended.stack) if ended.stack else None


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    hint = ", perhaps by the kernel for want of memory" if code == -signal.SIGKILL else ""
    return f"was killed by {name}{hint}"


def _error(ended: TaskResult) -> BaseException:
    if ended.kind == "timed_out":
        return StepTimeout(ended.step, ended.limit, ended.stack, ended.detail)
    if ended.kind == "over_limit":
        return OverLimit(ended.detail)
    if ended.kind == "host_error":
        return HostError(ended.detail, ended.retry, ended.remedy)
    if ended.kind == "stopped":
        return HostError("its keeper was told to stop", retry=False)
    if ended.kind == "exited":
        how = ended.detail or f"the child {describe_exit(ended.exit_code or 0)}"
        return ChildCrashed(f'{how}, in step "{ended.step}"', ended.exit_code)
    try:
        error = pickle.loads(ended.payload)
    except Exception:  # Many exception classes cannot be rebuilt from their own arguments.
        error = None
    return error if isinstance(error, Exception) else StepclockError(ended.detail)
