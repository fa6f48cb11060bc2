"""Turns an exception of the user's code into a `Failure`, which is only text."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from supervisor.blame import is_shortage
from supervisor.errors import InputError, StepclockError
from supervisor.functions.child.loading import NoSuchModule
from supervisor.functions.protocol import IMPORT, ChildUnfit, Failure
from supervisor.outcomes import Outcome, outcome_of
from supervisor.processes.child.steps import step, step_that_raised
from supervisor.processes.protocol.messages import LONGEST_LINE, LONGEST_STACK

_OUR_FOLDER = os.path.dirname(__file__)


def failure_of(error: BaseException, phase: str) -> Failure:
    outcome = Outcome.HOST_ERROR if is_shortage(error) else outcome_of(error)
    permanent = isinstance(error, InputError) or (phase == IMPORT and outcome is Outcome.FAILED)
    report = traceback.TracebackException.from_exception(error)
    while report.stack and not _is_users(report.stack[0].filename):
        del report.stack[0]
    raised_by_us = isinstance(error, StepclockError) and not report.stack
    stack = "" if raised_by_us else "".join(report.format())[-LONGEST_STACK:]
    detail = _describe(error, report)[:LONGEST_LINE]
    missing = error.name if isinstance(error, ModuleNotFoundError | NoSuchModule) else None
    return Failure(phase, outcome, detail, stack, step_that_raised(error), permanent, missing)


@contextmanager
def vital_step(name: str, timeout: float | None) -> Iterator[None]:
    """A step without which the child is of no use. Any exception leaves it as `ChildUnfit`."""
    try:
        with step(name, timeout):
            yield
    except ChildUnfit:
        raise
    except BaseException as error:
        raise ChildUnfit(failure_of(error, name)) from None


def _is_users(filename: str) -> bool:
    ours = filename.startswith(_OUR_FOLDER)
    return not (ours or filename.endswith(("/contextlib.py", "/asyncio/base_events.py")))


def _describe(error: BaseException, report: traceback.TracebackException) -> str:
    if isinstance(error, StepclockError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"the code called sys.exit({error.code!r})"
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    # Playwright adds its call log, which the stack has too.
    text = "".join(report.format_exception_only()).partition("\nCall log:")[0]
    return " ".join(text.split())
