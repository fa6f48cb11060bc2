"""The child's side: make the call, and report how it went."""

import contextlib
import os
import pickle
import sys

from supervisor.errors import HostError
from supervisor.processes import host
from supervisor.processes.messages import LARGEST_RESULT, Ended, Imported, Kind, Order
from supervisor.processes.reporting import LONGEST_LINE, report

LONGEST_STACK = 16_000
END_OF_STACK = b"\0"


def carry_out(order: Order) -> Ended:
    try:
        modules_before = len(sys.modules)
        held_before = _held() if order.preload is None else 0
        function, args, kwargs = pickle.loads(order.call)
        if order.preload is None and len(sys.modules) > modules_before:
            _offer_imports(list(sys.modules)[modules_before:], held_before)
        if isinstance(function, str):
            module, _, name = function.partition(":")
            function = getattr(sys.modules.get(module) or __import__(module, fromlist=[name]), name)
        payload = _dump(function(*args, **kwargs))
    except SystemExit:
        raise
    except BaseException as error:
        return _describe(error)
    if len(payload) > LARGEST_RESULT:
        detail = (
            f"a result of {len(payload) >> 20} MiB, over the limit of {LARGEST_RESULT >> 20} MiB"
        )
        return Ended("over_limit", detail)
    return Ended("returned", payload=payload)


def _dump(value: object) -> bytes:
    # cloudpickle is loaded when the call brought code from the caller's __main__, whose classes
    # only cloudpickle can send back.
    data: bytes = sys.modules.get("cloudpickle", pickle).dumps(value, pickle.HIGHEST_PROTOCOL)
    return data


def _describe(error: BaseException) -> Ended:
    import traceback

    summary = "".join(traceback.format_exception_only(error)).strip()[:LONGEST_LINE]
    stack = "".join(traceback.format_exception(error))[-LONGEST_STACK:]
    if isinstance(error, HostError):
        return Ended("host_error", str(error)[:LONGEST_LINE], stack=stack, retry=error.retry)
    payload = b""
    with contextlib.suppress(Exception):
        payload = _dump(error)
    kind: Kind = "host_error" if host.is_shortage(error) else "raised"
    return Ended(kind, summary, payload if len(payload) <= LARGEST_RESULT else b"", stack)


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
