"""A template: a child that imports a user's module once, and makes each call in a fresh fork.

To its keeper it is a warm child, and part of the tree. It holds no clock and kills nothing. It
stays only if a fork has left nothing behind, and otherwise exits, so that the keeper cleans up.

What only a fork calls is imported by name. Python never gets to optimise that code, and each
look-up of a module's attribute in it would copy a page or three.
"""

import _thread
import contextlib
import fcntl
import gc
import itertools
import os
from _signal import SIG_BLOCK, SIG_DFL, SIG_SETMASK, SIGCHLD, SIGTERM, getsignal, pthread_sigmask  # type: ignore[import-not-found]
from os import close, getpid, getppid, setsid
from sys import modules as loaded_modules

from supervisor.blame import is_shortage
from supervisor.processes.child.invoke import flush_streams, invoke, load
from supervisor.processes.child.reporting import attach, log, report
from supervisor.processes.linux.syscalls import (
    become_subreaper,
    die_with_parent,
    stop_being_subreaper,
)
from supervisor.processes.linux.tmpdir import remove_in_slices
from supervisor.processes.linux.tmpdir import use as use_tmpdir
from supervisor.processes.protocol.channel import read_blocking
from supervisor.processes.protocol.messages import Forked, ForkEnded, TaskRequest, TaskResult


def serve(request: TaskRequest, more_requests: int, folder: str) -> None:
    """Returns when this process should exit, both in the template and in each fork."""
    become_subreaper()  # So `_has_descendants` sees a daemon too.
    descriptors, template = _Descriptors(), os.getpid()
    for number in itertools.count():
        modules = len(loaded_modules)
        call = load(request)
        if isinstance(call, TaskResult) or not _may_fork(descriptors, folder):
            stop_being_subreaper()
            invoke(call, request)
            return
        if len(loaded_modules) > modules:
            gc.freeze()  # A collection in a fork would otherwise copy every inherited page.
        flush_streams()
        # A fork dies with us, so we must outlast the SIGTERM that begins its grace.
        mask = pthread_sigmask(SIG_BLOCK, [SIGTERM])
        try:
            os.mkdir(own_folder := f"{folder}/{number:x}", 0o700)
            fork = os.fork()
        except OSError as error:
            detail, retry = f"cannot start a child: {error}", is_shortage(error)
            invoke(TaskResult("host_error", detail, started=False, retry=retry), request)
            return
        if fork == 0:
            close(more_requests)
            _become_fork(template, own_folder)
            pthread_sigmask(SIG_SETMASK, mask)
            invoke(call, request)
            return
        del call
        exit_code = _wait_for(fork)
        stays = exit_code == 0 and not _has_descendants() and _tidy(own_folder, folder)
        report(ForkEnded(exit_code, stays))
        if not stays:
            return
        pthread_sigmask(SIG_SETMASK, mask)
        request = read_blocking(more_requests)


def _become_fork(template: int, folder: str) -> None:
    die_with_parent()
    if getppid() != template:  # It died before the line above.
        raise SystemExit(1)
    setsid()
    use_tmpdir(folder)
    attach()
    report(Forked(getpid()))
    if "numpy.random" in loaded_modules:
        _reseed_numpy()


def _reseed_numpy() -> None:
    """Or each call would draw the same numbers. Python's own `random` reseeds itself at a fork."""
    if random := loaded_modules["numpy.random"]:
        with contextlib.suppress(AttributeError):  # NumPy before 1.25
            if random.get_bit_generator().seed_seq is None:
                return  # The user's module has set a seed.
        random.seed()


def _wait_for(fork: int) -> int:
    """Reap the fork's orphans as they exit, and at last the fork. The keeper bounds the wait."""
    while True:
        pid, status = os.waitpid(-1, 0)
        if pid == fork:
            return os.waitstatus_to_exitcode(status)


def _tidy(own_folder: str, folder: str) -> bool:
    """Remove the fork's temp files, if that is quick. Returns whether none is left."""
    try:
        os.rmdir(own_folder)
    except OSError:
        for _ in itertools.islice(remove_in_slices(own_folder), 2):
            pass
    try:
        return not os.listdir(folder)
    except OSError:
        return False


def _may_fork(descriptors: "_Descriptors", folder: str) -> bool:
    """Whether the imports left nothing that forks would share or lose. If they did, it says so."""
    if _has_descendants() or getsignal(SIGCHLD) != SIG_DFL:
        left = "a process or a SIGCHLD handler"
    elif descriptors.has_unsafe():
        left = "an open file or socket"
    elif os.listdir(folder):
        left = "a temp file"
    elif _has_lasting_threads():
        left = "a thread"
    else:
        return True
    log(f"an import left {left}, so each task imports anew; see `reuse` in the manual")
    return False


def _has_descendants() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


class _Descriptors:
    """Watches for descriptors that were opened after it was made."""

    def __init__(self) -> None:
        self._first_listing, self._first = os.listdir("/proc/self/fd"), _descriptors()

    def has_unsafe(self) -> bool:
        if os.listdir("/proc/self/fd") == self._first_listing:
            return False
        return any(map(_is_unsafe_to_share, _descriptors() - self._first))


def _descriptors() -> set[str]:
    """Those that are open, without the one that lists them."""
    return {fd for fd in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{fd}")}


def _is_unsafe_to_share(fd: str) -> bool:
    """All are but a file that is only appended to, such as a log."""
    flags = fcntl.fcntl(int(fd), fcntl.F_GETFL)
    return flags & (os.O_APPEND | os.O_ACCMODE) != os.O_APPEND | os.O_WRONLY


def _has_lasting_threads() -> bool:
    """Some libraries, such as NumPy's OpenBLAS, end theirs at a fork. A trial fork shows that."""
    if len(os.listdir("/proc/self/task")) == 1:
        return False
    if not _thread._count():
        with contextlib.suppress(OSError):
            if (trial := os.fork()) == 0:
                os._exit(0)
            os.waitpid(trial, 0)
    return len(os.listdir("/proc/self/task")) > 1
