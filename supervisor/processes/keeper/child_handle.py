"""One child, as its keeper sees it: the fork, its pipes and its temp folder."""

import _signal  # type: ignore[import-not-found]
import contextlib
import os
import pickle
import signal
import sys
from collections.abc import Iterable
from typing import NoReturn

from supervisor.processes.child import reporting
from supervisor.processes.child.invoke import carry_out
from supervisor.processes.linux import tmpdir
from supervisor.processes.linux.syscalls import die_with_parent
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import TaskRequest

# Signals that a keeper catches, and a child must not.
KEEPER_SIGNALS = (signal.SIGCHLD, signal.SIGTERM)


class Child:
    def __init__(self, order: TaskRequest, token: str, keeper_fds: Iterable[int]) -> None:
        self.exit_code: int | None = None
        self.orders_left = order.reuse - 1
        self.temp = tmpdir.create(token, browser=order.browser)
        pipes: list[int] = []
        try:
            pipes += os.pipe()
            pipes += os.pipe() if order.capture else (-1, -1)
            pipes += reversed(os.pipe()) if order.reuse > 1 else (-1, -1)
            keeper = os.getpid()
            self.pid = os.fork()
        except OSError:
            _close(pipes)
            tmpdir.remove(self.temp)
            raise
        ours, theirs = pipes[::2], pipes[1::2]
        if self.pid == 0:
            _live(order, keeper, self.temp, [*keeper_fds, *ours], *theirs)
        _close(theirs)
        self.reports = Channel(ours[0])
        self.output = ours[1]
        if order.capture:
            os.set_blocking(self.output, False)
        self.orders = Channel(ours[2]) if order.reuse > 1 else None

    def close_output(self) -> None:
        _close([self.output])
        self.output = -1

    def close(self) -> None:
        self.reports.close()
        self.close_output()
        if self.orders:
            self.orders.close()


def _close(fds: Iterable[int]) -> None:
    for fd in fds:
        if fd >= 0:
            os.close(fd)


def _live(
    order: TaskRequest,
    keeper: int,
    temp: str,
    closing: list[int],
    reports: int,
    output: int,
    orders: int,
) -> NoReturn:
    """The child's whole life. It must never return into the keeper's code."""
    code = 1
    try:
        _detach(order, keeper, temp, output)
        _close(closing)
        reporting.attach(reports)
        while True:
            ended = carry_out(order)
            _flush()
            reporting.report(ended)
            if orders < 0 or ended.kind != "returned":
                break
            with open(orders, "rb", closefd=False) as pipe:
                order = pickle.loads(pipe.read(int.from_bytes(pipe.read(8), "big")))
        code = 0
    except SystemExit as exit:
        code = exit.code if isinstance(exit.code, int) else int(exit.code is not None)
        _flush()
    finally:
        os._exit(code & 0xFF)


def _detach(order: TaskRequest, keeper: int, temp: str, output: int) -> None:
    signal.set_wakeup_fd(-1)
    for number in KEEPER_SIGNALS:
        # The wrapper in `signal` raises and catches an error, which copies dozens of pages.
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    die_with_parent()
    if os.getppid() != keeper:
        raise SystemExit(1)
    if order.group is None:
        os.setsid()  # A `kill 0` in the work must not reach the keeper.
    else:
        os.setpgid(0, order.group)
    if output >= 0:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
    os.environ["TMPDIR"] = temp
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = None  # type: ignore[attr-defined]


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
