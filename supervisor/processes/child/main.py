"""A child's life, from just after the fork to `_exit`.

A fork shares the keeper's memory until either writes to it, and Python writes to every object that
it touches. So each line that runs here costs page copies for every task.
"""

import _signal  # type: ignore[import-not-found]
import os
import signal
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

from supervisor.processes.child import reporting, template
from supervisor.processes.child.invoke import exit_status, flush_streams, invoke, load
from supervisor.processes.linux import tmpdir
from supervisor.processes.linux.syscalls import die_with_parent, exit_now
from supervisor.processes.protocol.channel import read_blocking
from supervisor.processes.protocol.messages import TaskRequest

# Signals that a keeper catches, and a child must not.
KEEPER_SIGNALS = (signal.SIGCHLD, signal.SIGTERM)


class Pipes(NamedTuple):
    """One process's ends of the pipes between a keeper and its child."""

    reports: int  # steps, log lines and results
    output: int | None  # standard output and error, if they are captured
    requests: int | None  # further tasks, if the child is reused


def child_main(
    request: TaskRequest, pipes: Pipes, *, keeper: int, folder: str, to_close: Iterable[int | None]
) -> NoReturn:
    """Run the task, and any that follow it. Never returns into the keeper's code."""
    code = 1
    try:
        _detach_from_keeper(request, keeper)
        _redirect(pipes.output)
        tmpdir.use(folder)
        close_all(to_close)
        reporting.attach(pipes.reports)
        if request.template and pipes.requests is not None:
            template.serve(request, pipes.requests, folder)
        else:
            _run_tasks(request, pipes.requests)
        code = 0
    except SystemExit as exit:
        code = exit_status(exit)
        flush_streams()
    finally:
        exit_now(code)


def _run_tasks(request: TaskRequest, more_requests: int | None) -> None:
    while True:
        result = invoke(load(request), request)
        if more_requests is None or result.kind != "returned":
            return
        request = read_blocking(more_requests)


def _detach_from_keeper(request: TaskRequest, keeper: int) -> None:
    signal.set_wakeup_fd(-1)
    for number in KEEPER_SIGNALS:
        # The wrapper in `signal` raises and catches an error, which copies dozens of pages.
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    die_with_parent()
    if os.getppid() != keeper:  # It died before the line above.
        raise SystemExit(1)
    if request.process_group is None:
        os.setsid()  # A `kill 0` in the task must not reach the keeper.
    else:
        os.setpgid(0, request.process_group)


def _redirect(output: int | None) -> None:
    """Send standard output and error to the keeper."""
    if output is not None:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)


def close_all(fds: Iterable[int | None]) -> None:
    for fd in fds:
        if fd is not None:
            os.close(fd)
