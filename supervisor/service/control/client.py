"""Asking the supervisor of a `state_dir` for something, or becoming it if there is none."""

import contextlib
import hashlib
import json
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from supervisor.config.file import Config
from supervisor.errors import InputError, StepclockError
from supervisor.service import state_dir

ANSWER_LIMIT = 5.0
SILENCE_LIMIT = 60.0
LARGEST_REQUEST = 64 << 10
LARGEST_NUMBER = 2**63 - 1  # that a database takes
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
T = TypeVar("T")
Listener = Callable[[str, Any], None]


class Request(msgspec.Struct):
    command: Literal["run", "cancel", "pause", "resume"]
    job: str = ""
    run: Annotated[int, msgspec.Meta(ge=0, le=LARGEST_NUMBER)] = 0
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    table: str = ""  # the job's fingerprint, as the client read it
    whole: bool = False
    verbosity: int = 1
    by: str = ""
    expires: float = 0.0  # on the monotonic clock


class _NoAnswer(Exception):
    """The request was not taken, so it is safe to make again."""


def fingerprint(config: Config, job: str) -> str:
    described = json.dumps([config.job_tables[job], config.clocks], sort_keys=True, default=str)
    return hashlib.sha256(described.encode()).hexdigest()


@contextlib.contextmanager
def socket_in(folder: Path) -> Iterator[str]:
    """A name for the socket that fits in 107 bytes, however deep the folder is."""
    fd = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{fd}/{state_dir.SOCKET}"
    finally:
        os.close(fd)


def _no_display() -> AbstractContextManager[Listener]:
    return contextlib.nullcontext(lambda event, value: None)


def ask(
    config: Config,
    request: Request,
    then: Callable[[Any], T],
    display: Callable[[], AbstractContextManager[Listener]] = _no_display,
) -> T:
    """`then` gets the result as soon as it is known. A supervisor of our own may outlast that."""

    def converse(line: socket.socket, deadline: float | None) -> T:
        with display() as listener:
            result = _converse(line, config, request, listener, deadline)
        return then(result)

    if len(json.dumps(msgspec.to_builtins(request))) > LARGEST_REQUEST - 100:
        raise InputError(f"the arguments may take {LARGEST_REQUEST >> 10} KiB at most")
    deadline = time.monotonic() + ANSWER_LIMIT
    while time.monotonic() < deadline:
        if claim := state_dir.claim(config.state_dir, service=False):
            from supervisor.service.daemon.daemon import live_for

            return live_for(config, claim, partial(_ask_ourselves, converse))
        with contextlib.suppress(_NoAnswer), socket.socket(socket.AF_UNIX) as line:
            _cancel_on_interrupt(line)
            return converse(line, deadline)
        time.sleep(0.05)
    raise StepclockError(
        f"{state_dir.name_holder(config.state_dir)} gave no answer in {ANSWER_LIMIT:g} s, "
        "so nothing was done; see `stepclock status`"
    )


def _ask_ourselves(converse: Callable[[socket.socket, None], T]) -> T:
    # No clock here: we are frozen whenever that supervisor is, and it ends with a closed socket.
    try:
        with socket.socket(socket.AF_UNIX) as line:
            return converse(line, None)
    except _NoAnswer:
        raise StepclockError("interrupted before anything was done") from None


def _cancel_on_interrupt(line: socket.socket) -> None:
    def cancel(number: int, frame: object) -> None:
        signal.signal(number, signal.default_int_handler)  # A second one leaves at once.
        try:
            line.send(b"cancel\n")
            line.settimeout(ANSWER_LIMIT)
        except OSError:
            raise KeyboardInterrupt from None

    for number in INTERRUPTS:
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:
            signal.signal(number, cancel)


def _converse(
    line: socket.socket,
    config: Config,
    request: Request,
    listener: Listener,
    deadline: float | None,
) -> Any:
    request.expires = deadline - 0.25 if deadline else time.monotonic() + 1e9
    line.settimeout(max(deadline - time.monotonic(), 0.01) if deadline else None)
    with line.makefile("rb") as answers:
        try:
            with socket_in(config.state_dir) as path:
                line.connect(path)
            line.sendall(json.dumps(msgspec.to_builtins(request)).encode() + b"\n")
            answer = answers.readline()
        except OSError:
            raise _NoAnswer from None
        if not answer:
            raise _NoAnswer
        line.settimeout(SILENCE_LIMIT if deadline else None)
        while answer.endswith(b"\n"):
            event, value = json.loads(answer)
            if event == "result":
                return value
            if event == "error":
                raise (InputError if value[1] else StepclockError)(value[0])
            listener(event, value)
            answer = b""
            with contextlib.suppress(OSError):
                answer = answers.readline()
    raise StepclockError(
        f"{state_dir.name_holder(config.state_dir)} has died or stopped answering; "
        "see `stepclock status`"
    )
