"""Decides whether a failure is this host's fault or the work's (G7).

A host's fault becomes a `HostError`: the task may be tried again, and no site, model or row is
marked as bad. Every keeper imports this module, so it loads nothing heavy at the top.
"""

import errno
import os

from supervisor.errors import HostError

_SHORTAGE, _NO_NETWORK = "shortage", "no network"
# Every other errno, such as ECONNREFUSED or EHOSTUNREACH, says something about the far end.
_HOST_ERRNOS = {
    errno.EAGAIN: _SHORTAGE,  # from fork or pthread_create
    errno.EMFILE: _SHORTAGE,
    errno.ENFILE: _SHORTAGE,
    errno.ENOBUFS: _SHORTAGE,
    errno.ENOMEM: _SHORTAGE,
    errno.ENOSPC: _SHORTAGE,
    errno.EADDRNOTAVAIL: _NO_NETWORK,  # no local port or address is free
    errno.ENETDOWN: _NO_NETWORK,
    errno.ENETUNREACH: _NO_NETWORK,
}
_INSTALL_CHROMIUM = (
    "install chromium-headless-shell, or run `python -m playwright install --only-shell chromium` "
    "in stepclock's environment, or name a browser with the `chromium` setting"
)
_ALLOW_SANDBOX = "allow unprivileged user namespaces, or accept the risk with `sandbox = false`"
_SANDBOX_MESSAGES = ("sandbox helper", "sandbox failed", "sandboxing failed", "usable sandbox")


def is_shortage(error: BaseException) -> bool:
    """Whether the host ran out of processes, threads, memory, descriptors or disk space."""
    if isinstance(error, OSError):
        return _HOST_ERRNOS.get(error.errno or 0) == _SHORTAGE
    return isinstance(error, RuntimeError) and "can't start new thread" in str(error)


def connection_fault(error: BaseException) -> HostError | None:
    """The HostError for a look-up or connection that failed because of this host, else None.

    `error` is the socket's own exception, not an HTTP library's wrapper around it.
    """
    import socket

    if isinstance(error, socket.gaierror):
        # "No such name" is an answer about the site. These two mean that no answer came.
        ours = error.errno in (socket.EAI_AGAIN, socket.EAI_MEMORY)
    else:
        ours = isinstance(error, OSError) and error.errno in _HOST_ERRNOS
    return HostError(f"this machine can't use the network: {error}") if ours else None


def proxy_fault(reason: str) -> HostError:
    """The HostError for a proxy that cannot be reached or used. No site has been asked yet."""
    return HostError(f"can't reach the proxy: {reason}")


def browser_start_fault(message: str, program: str | None) -> HostError:
    """The HostError for Playwright's `message` about a Chromium that did not start.

    No site has been asked yet, so it is always the host's fault. Only a shortage is tried again.
    """
    if "Executable doesn't exist" in message:
        return HostError("there is no Chromium on this machine", False, _INSTALL_CHROMIUM)
    if any(words in message.lower() for words in (*_SANDBOX_MESSAGES, "new namespace")):
        return HostError("Chromium's sandbox can't start here", False, _ALLOW_SANDBOX)
    lines = message.splitlines() or [""]
    from_stderr = [said for line in lines if (said := line.partition("[err] ")[2])]
    cause = from_stderr[-1] if from_stderr else lines[0]
    problem = f"{program or 'Chromium'} did not start: {cause[:300]}"
    return HostError(problem, retry=_names_a_shortage(message))


def _names_a_shortage(message: str) -> bool:
    """Whether a start-up error names a shortage, by errno (Node) or in words (Chromium)."""
    numbers = [number for number, kind in _HOST_ERRNOS.items() if kind == _SHORTAGE]
    signs = ["pthread_create", *map(errno.errorcode.__getitem__, numbers)]
    return any(sign in message for sign in (*signs, *map(os.strerror, numbers)))
