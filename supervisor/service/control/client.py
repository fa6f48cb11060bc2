"""The client's end of the control socket."""

import contextlib
import signal
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import msgspec

from supervisor.clocks.limits import ANSWER_LIMIT, SILENCE_LIMIT
from supervisor.records import from_json, to_json
from supervisor.service.control.protocol import ControlRequest, Reply, socket_path

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The request expires this much before the client gives up, so it is never carried out unseen.
EXPIRY_MARGIN = 0.25


class NoAnswer(Exception):
    """The supervisor did not take the request, so it is safe to send again."""


def send_request(
    connection: socket.socket,
    folder: Path,
    request: ControlRequest,
    deadline: float,
    silence_limit: float = SILENCE_LIMIT,
) -> Iterator[Reply]:
    """Send `request` to the supervisor of `folder`, and yield its replies.

    Raises NoAnswer if there is none by `deadline`, on `time.monotonic`. The replies end early if
    the supervisor dies or falls silent.
    """
    request = msgspec.structs.replace(request, expires=deadline - EXPIRY_MARGIN)
    connection.settimeout(max(deadline - time.monotonic(), 0.01))
    with connection.makefile("rb") as lines:
        line = b""
        with contextlib.suppress(OSError):
            with socket_path(folder) as path:
                connection.connect(path)
            connection.sendall(to_json(request).encode() + b"\n")
            line = lines.readline()
        if not line:
            raise NoAnswer
        connection.settimeout(silence_limit)
        while line.endswith(b"\n"):
            yield from_json(line, cast(type[Reply], Reply))
            try:
                line = lines.readline()
            except OSError:
                return


def cancel_on_interrupt(connection: socket.socket) -> None:
    """Have Ctrl-C cancel the run that this connection follows. A second one leaves at once."""

    def cancel(number: int, frame: object) -> None:
        signal.signal(number, signal.default_int_handler)
        try:
            connection.send(b"cancel\n")
            connection.settimeout(ANSWER_LIMIT)
        except OSError:
            raise KeyboardInterrupt from None

    for number in catchable_interrupts():
        signal.signal(number, cancel)


def catchable_interrupts() -> list[signal.Signals]:
    """The signals that stop a command. Under `nohup`, SIGHUP stays ignored."""
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [number for number in INTERRUPTS if not (under_nohup and number == signal.SIGHUP)]
