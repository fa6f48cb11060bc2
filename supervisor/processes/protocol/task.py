"""The public `Task` and `Need`, and how a `TaskResult` becomes a value or an exception."""

import os
import pickle
import signal
from dataclasses import dataclass
from typing import Any

from supervisor.errors import ChildCrashed, HostError, OverLimit, StepTimeout
from supervisor.processes.protocol import pickling
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.processes.versions.origins import is_installed, is_trusted


@dataclass(frozen=True)
class Need:
    """What a task reserves before it starts. A tree that uses more is killed.

    `processes` and `threads` count the child and all its descendants. `memory` is their total in
    bytes, or None for no limit. `browser` takes one of the places under the cap on browsers.
    """

    processes: int = 2
    threads: int = 8
    memory: int | None = 1 << 30
    browser: bool = False


@dataclass(frozen=True, kw_only=True)
class Task:
    """A call of `target`, "module:function", as a step `name` with a hard clock of `timeout`.

    It may be a coroutine function. A user's module is imported in a child, on the task's clock.
    With `reuse` above 1, a child that returns normally takes up to that many tasks of one run. A
    `repeatable` task may be started again after a host error.
    """

    target: str
    args: tuple[Any, ...] = ()
    name: str
    timeout: float
    need: Need = Need()
    reuse: int = 1
    repeatable: bool = True


class PortableTask(Task):
    """A task that needs nothing of the supervisor's host, so a cluster's worker may run it."""


PROGRAM = "supervisor.processes.child.exec_program:exec_program"


def request_for(task: Task, grace: float) -> TaskRequest:
    module = task.target.partition(":")[0]
    trusted = is_trusted(module)
    return TaskRequest(
        call=pickle.dumps((task.target, task.args, {}), pickle.HIGHEST_PROTOCOL),
        name=task.name,
        timeout=float(task.timeout),
        grace=grace,
        processes=task.need.processes,
        threads=task.need.threads,
        memory=task.need.memory and int(task.need.memory),
        browser=task.need.browser,
        module=module,
        preload=module if trusted else None,
        reuse=task.reuse,
        template=not trusted and task.reuse <= 1,
        repeatable=task.repeatable,
        execs=task.target == PROGRAM,
    )


class ChildTraceback(Exception):
    """The `__cause__` of an error from a child. It prints as the child's traceback."""

    def __str__(self) -> str:
        return f"{os.linesep}{self.args[0]}"


def unpack(result: TaskResult, *, execs: bool = False, in_supervisor: bool = True) -> Any:
    """Return the task's value (with `execs`, its exit code), or raise the error that it met.

    A supervisor imports only installed code for a value, and only trusted code for an error.
    """
    if result.kind == "returned":
        return pickling.load(result.payload, is_installed if in_supervisor else None)
    if result.kind == "exited" and execs:
        return result.exit_code
    cause = ChildTraceback(result.stack) if result.stack else None
    raise _error(result, is_trusted if in_supervisor else None) from cause


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    hint = ", perhaps by the kernel for want of memory" if code == -signal.SIGKILL else ""
    return f"was killed by {name}{hint}"


def _error(result: TaskResult, may_import: pickling.MayImport | None) -> BaseException:
    if result.kind == "timed_out":
        return StepTimeout(result.step, result.limit, result.stack, result.detail)
    if result.kind == "over_limit":
        remedy = f"; to mend it, {result.remedy}" if result.remedy else ""
        return OverLimit(result.detail + remedy)
    if result.kind == "host_error":
        return HostError(result.detail, result.retry, result.remedy)
    if result.kind == "stopped":
        return HostError("its keeper was told to stop", retry=False)
    if result.kind == "exited":
        how = result.detail or f"the child {describe_exit(result.exit_code or 0)}"
        return ChildCrashed(f'{how}, in step "{result.step}"', result.exit_code)
    return pickling.load_error(result.payload, result.detail, may_import)
