"""A minimal init, for when stepclock is pid 1 of a container.

Every orphan in a pid namespace becomes a child of pid 1, those of `docker exec` included. A
supervisor in that place could not tell them from what a dead keeper leaves, and G2 forbids a guess.
So pid 1 only reaps and forwards signals, and its child runs the command.
"""

import os
import signal
from typing import NoReturn

_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}
_SI_KERNEL = 0x80


def fork_if_pid_1() -> None:
    """Return in a process that is not pid 1. Call it before any thread is started."""
    if os.getpid() != 1:
        return
    # The kernel drops a signal that pid 1 neither blocks nor handles.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *_FORWARDED})
    if child := os.fork():
        _be_init(child)
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _be_init(child: int) -> NoReturn:
    """Exit as `child` does, with 128 plus the signal's number if one killed it."""
    while True:
        received = signal.sigwaitinfo({signal.SIGCHLD, *_FORWARDED})
        if received.si_signo != signal.SIGCHLD and not _is_from_keyboard(received):
            os.kill(child, received.si_signo)  # It is unreaped, so its pid is safe.
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child:
                code = os.waitstatus_to_exitcode(reaped[1])
                os._exit(code if code >= 0 else 128 - code)


def _is_from_keyboard(received: signal.struct_siginfo) -> bool:
    """The terminal sends Ctrl-C to the child as well, and a second one would skip the drain."""
    return received.si_signo in (signal.SIGINT, signal.SIGQUIT) and received.si_code == _SI_KERNEL
