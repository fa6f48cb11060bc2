"""The child's side: make the call, and report how it went."""

import contextlib
import os
import pickle
import sys
from typing import Any

from supervisor.blame import is_shortage
from supervisor.errors import HostError
from supervisor.processes.child.reporting import LONGEST_LINE, report
from supervisor.processes.protocol.messages import (
    LARGEST_RESULT,
    LONGEST_STACK,
    Imported,
    Kind,
    TaskRequest,
    TaskResult,
)

END_OF_STACK = b"\0"


def carry_out(order: TaskRequest) -> TaskResult:
    try:
        function, args, kwargs = (pickle.loads if order.preload else _load_learning)(order.call)
        if isinstance(function, str):
            module, _, name = function.partition(":")
            function = getattr(sys.modules.get(module) or __import__(module, fromlist=[name]), name)
        payload = _dump(function(*args, **kwargs))
    except SystemExit:
        raise
    except BaseException as error:
        return _describe(error, ours=order.preload is not None)
    if len(payload) > LARGEST_RESULT:
        detail = (
            f"a result of {len(payload) >> 20} MiB, over the limit of {LARGEST_RESULT >> 20} MiB"
        )
        return TaskResult("over_limit", detail)
    return TaskResult("returned", payload=payload)


def _dump(value: object) -> bytes:
    # cloudpickle is loaded when the call brought code from the caller's __main__, whose classes
    # only cloudpickle can send back.
    data: bytes = sys.modules.get("cloudpickle", pickle).dumps(value, pickle.HIGHEST_PROTOCOL)
    return data


def _describe(error: BaseException, *, ours: bool) -> TaskResult:
    """The caller of an Executor gets its own exception, whatever that says of the host."""
    import traceback

    summary = "".join(traceback.format_exception_only(error)).strip()[:LONGEST_LINE]
    stack = "".join(traceback.format_exception(error))[-LONGEST_STACK:]
    if isinstance(error, HostError):
        problem = error.problem[:LONGEST_LINE]
        return TaskResult(
            "host_error", problem, stack=stack, retry=error.retry, remedy=error.remedy
        )
    payload = b""
    with contextlib.suppress(Exception):
        payload = _dump(error)
    kind: Kind = "host_error" if ours and is_shortage(error) else "raised"
    return TaskResult(kind, summary, payload if len(payload) <= LARGEST_RESULT else b"", stack)


class _BeforeImports:
    """An import hook that finds nothing. Most calls import nothing, and are spared the count."""

    held = 0

    def find_spec(self, *args: object, **kwargs: object) -> None:
        self.held = self.held or _held()


def _load_learning(call: bytes) -> Any:
    before, modules_before = _BeforeImports(), len(sys.modules)
    sys.meta_path.insert(0, before)
    loaded = pickle.loads(call)
    sys.meta_path.remove(before)
    if len(sys.modules) > modules_before:
        _offer_imports(list(sys.modules)[modules_before:], before.held)
    return loaded


def _held() -> int:
    return len(os.listdir("/proc/self/fd"))


def _offer_imports(modules: list[str], held_before: int) -> None:
    """Let the keeper import these too, if they left nothing that later children would share."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        alone = len(os.listdir("/proc/self/task")) == 1
        if alone and _held() == held_before and not os.listdir(os.environ["TMPDIR"]):
            report(Imported(tuple(modules)))


def finish_stack(fd: int) -> None:
    """Follow faulthandler's dump with the greenlet that is waiting.

    While Playwright's sync API waits, the thread is in its event loop, and the caller's own
    frames are in a greenlet that faulthandler does not see.
    """
    greenlet = sys.modules.get("greenlet")
    waiting = greenlet and greenlet.getcurrent().parent
    lines = ["Waiting greenlet (most recent call first):\n"] if waiting else []
    frame = waiting.gr_frame if waiting else None
    while frame is not None and len(lines) < 50:
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n')
        frame = frame.f_back
    with contextlib.suppress(OSError):
        os.write(fd, os.fsencode("".join(lines)) + END_OF_STACK)
