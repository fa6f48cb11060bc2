"""Loads and calls a task's function, and turns its value or exception into a `TaskResult`."""

import pickle
import sys
from collections.abc import Callable
from types import CoroutineType
from typing import Any

from supervisor.blame import is_shortage
from supervisor.errors import HostError, NotBegun
from supervisor.processes.child import reporting, steps
from supervisor.processes.protocol import pickling
from supervisor.processes.protocol.messages import (
    LARGEST_RESULT,
    LONGEST_LINE,
    LONGEST_STACK,
    TaskRequest,
    TaskResult,
)
from supervisor.processes.versions import import_guard

# A function with its arguments. A plain tuple, as a record would cost each task page copies.
Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]

_runner: Any = None  # an asyncio.Runner, from the first coroutine on


def load(request: TaskRequest) -> Call | TaskResult:
    """Unpickle the call and import its module. Returns the task's result if that fails."""
    try:
        function, args, kwargs = pickle.loads(request.call)
        if isinstance(function, str):
            module, _, name = function.partition(":")
            function = getattr(sys.modules.get(module) or _import(module), name)
    except SystemExit as exit:
        detail = f"an import called sys.exit({exit.code!r})"[:LONGEST_LINE]
        step = f"import {request.module}" if request.module else ""
        return TaskResult(
            "exited", detail, b"", _traceback(exit), step, exit_code=exit_status(exit)
        )
    except BaseException as error:
        return _result_of_error(error, request)
    return _refused_import() or (function, args, kwargs)


def invoke(call: Call | TaskResult, request: TaskRequest) -> TaskResult:
    """Make the call that `load` gave, and report the result. Only `SystemExit` gets out of here."""
    result = call if isinstance(call, TaskResult) else _call(call, request)
    result = _refused_import() or result
    if reporting.caught_host_error:
        result, reporting.caught_host_error = result._replace(caught_host_error=True), False
    flush_streams()
    reporting.report(result)
    return result


def exit_status(exit: SystemExit) -> int:
    return (exit.code if isinstance(exit.code, int) else int(exit.code is not None)) & 0xFF


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:
            continue  # The task has closed or replaced it.


def _refused_import() -> TaskResult | None:
    """The task may have caught the upgrade guard's error, and gone on without the module."""
    if refusal := import_guard.refusal():
        return TaskResult("host_error", refusal.problem, retry=False, remedy=refusal.remedy)
    return None


def _import(module: str) -> object:
    with steps.import_step(module):
        __import__(module)
    return sys.modules[module]


def _call(call: Call, request: TaskRequest) -> TaskResult:
    function, args, kwargs = call
    try:
        value = function(*args, **kwargs)
        payload = pickling.dump(_await(value) if type(value) is CoroutineType else value)
    except SystemExit:
        raise
    except BaseException as error:
        return _result_of_error(error, request)
    if len(payload) > LARGEST_RESULT:
        size, limit = len(payload) >> 20, LARGEST_RESULT >> 20
        return TaskResult("over_limit", f"a result of {size} MiB, over the limit of {limit} MiB")
    return TaskResult("returned", payload=payload, clean_up=reporting.clean_up_timeout)


def _await(coroutine: Any) -> Any:
    """All of a warm child's tasks share one event loop, so that a client may outlive a task."""
    global _runner
    # By name, since nothing that a keeper loads may import asyncio.
    _runner = _runner or __import__("asyncio").Runner()
    return _runner.run(coroutine)


def _traceback(error: BaseException) -> str:
    import traceback

    return "".join(traceback.format_exception(error))[-LONGEST_STACK:]


def _result_of_error(error: BaseException, request: TaskRequest) -> TaskResult:
    import traceback

    stack = _traceback(error)
    if isinstance(error, HostError):
        problem, started = error.problem[:LONGEST_LINE], not isinstance(error, NotBegun)
        return TaskResult(
            "host_error",
            problem,
            stack=stack,
            retry=error.retry,
            remedy=error.remedy,
            started=started,
        )
    summary = "".join(traceback.format_exception_only(error)).strip()[:LONGEST_LINE]
    # The caller of an Executor gets the function's own exception, even one about a shortage.
    if is_shortage(error) and not request.from_executor:
        return TaskResult("host_error", summary, stack=stack)
    payload = pickling.dump_error(error)
    payload = payload if len(payload) <= LARGEST_RESULT else b""
    return TaskResult("raised", summary, payload, stack, steps.step_that_raised(error) or "")
