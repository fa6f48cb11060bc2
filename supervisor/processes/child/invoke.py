"""Calls a task's function, and turns its value or exception into a `TaskResult`."""

import contextlib
import os
import pickle
import sys
from typing import Any

from supervisor.blame import is_shortage
from supervisor.errors import HostError
from supervisor.processes.child.reporting import report
from supervisor.processes.protocol.messages import (
    LARGEST_RESULT,
    LONGEST_LINE,
    LONGEST_STACK,
    SafeImports,
    TaskRequest,
    TaskResult,
)
from supervisor.processes.versions import import_guard


def invoke(request: TaskRequest) -> TaskResult:
    """Only `SystemExit` gets out of here."""
    result = _call(request)
    if refusal := import_guard.refusal():
        # The task may have caught the error and gone on without the module, so drop its value.
        return TaskResult("host_error", refusal.problem, retry=False, remedy=refusal.remedy)
    return result


def _call(request: TaskRequest) -> TaskResult:
    from_executor = request.preload is None
    try:
        load = _load_and_report_imports if from_executor else pickle.loads
        function, args, kwargs = load(request.call)
        if isinstance(function, str):
            module, _, name = function.partition(":")
            function = getattr(sys.modules.get(module) or __import__(module, fromlist=[name]), name)
        payload = _dump(function(*args, **kwargs))
    except SystemExit:
        raise
    except BaseException as error:
        return _result_of_error(error, from_executor=from_executor)
    if len(payload) > LARGEST_RESULT:
        size, limit = len(payload) >> 20, LARGEST_RESULT >> 20
        return TaskResult("over_limit", f"a result of {size} MiB, over the limit of {limit} MiB")
    return TaskResult("returned", payload=payload)


def _dump(value: object) -> bytes:
    # cloudpickle is loaded when the call brought code from the caller's __main__, whose classes
    # only cloudpickle can send back.
    data: bytes = sys.modules.get("cloudpickle", pickle).dumps(value, pickle.HIGHEST_PROTOCOL)
    return data


def _result_of_error(error: BaseException, *, from_executor: bool) -> TaskResult:
    import traceback

    stack = "".join(traceback.format_exception(error))[-LONGEST_STACK:]
    if isinstance(error, HostError):
        problem = error.problem[:LONGEST_LINE]
        return TaskResult(
            "host_error", problem, stack=stack, retry=error.retry, remedy=error.remedy
        )
    summary = "".join(traceback.format_exception_only(error)).strip()[:LONGEST_LINE]
    # The caller of an Executor gets the function's own exception, even one about a shortage.
    if is_shortage(error) and not from_executor:
        return TaskResult("host_error", summary, stack=stack)
    payload = b""
    with contextlib.suppress(Exception):
        payload = _dump(error)
    return TaskResult("raised", summary, payload if len(payload) <= LARGEST_RESULT else b"", stack)


class _FirstImportHook:
    """Counts our open descriptors just before the first import, and finds no module itself.

    Most calls import nothing, and are spared the count.
    """

    descriptors = 0

    def find_spec(self, *args: object, **kwargs: object) -> None:
        self.descriptors = self.descriptors or _count_descriptors()


def _load_and_report_imports(call: bytes) -> Any:
    """Unpickle an Executor's call, and let the keeper preload what that imported, if it is safe."""
    hook, modules_before = _FirstImportHook(), len(sys.modules)
    sys.meta_path.insert(0, hook)
    loaded = pickle.loads(call)
    sys.meta_path.remove(hook)
    if len(sys.modules) > modules_before and not _imports_left_something(hook.descriptors):
        report(SafeImports(tuple(sys.modules)[modules_before:]))
    return loaded


def _count_descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


def _imports_left_something(descriptors_before: int) -> bool:
    """Whether there is a process, thread, descriptor or temp file that later forks would share."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return (
        len(os.listdir("/proc/self/task")) > 1
        or _count_descriptors() != descriptors_before
        or bool(os.listdir(os.environ["TMPDIR"]))
    )
