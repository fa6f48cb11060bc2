"""Starts a keeper or a private supervisor, from a clean interpreter.

`multiprocessing` would import the host program's `__main__` again, leave a resource tracker
running, and refuse to start inside a daemonic worker.
"""

import contextlib
import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Mapping

from supervisor.processes.protocol.channel import Channel

# A child that inherited these could feed the watchdog for a supervisor that has stalled.
_SYSTEMD_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")


def spawn(
    module: str, hello: object, *, env: Mapping[str, str], share_streams: bool = False
) -> tuple[subprocess.Popen[bytes], Channel]:
    """Run `module.main(fd)`, with `hello` as the first message on that socket.

    With `share_streams`, it gets our standard input and every descriptor that we inherited.
    """
    ours, theirs = socket.socketpair()
    channel = Channel(ours.detach())
    try:
        with theirs, contextlib.ExitStack() as stack:
            channel.send(hello)
            # Above the standard streams, which a daemon may have closed.
            fd = fcntl.fcntl(theirs, fcntl.F_DUPFD if share_streams else fcntl.F_DUPFD_CLOEXEC, 3)
            stack.callback(os.close, fd)
            code = f"import sys; sys.path[:] = sys.argv[1:]; import {module} as m; m.main({fd})"
            process = subprocess.Popen(
                [sys.executable, "-c", code, *map(str, sys.path)],
                stdin=None if share_streams else subprocess.DEVNULL,
                pass_fds=[] if share_streams else [fd],
                close_fds=not share_streams,
                env={k: v for k, v in {**os.environ, **env}.items() if k not in _SYSTEMD_ONLY},
                process_group=0,  # Out of reach of Ctrl-C, Ctrl-Z and a kill of our group.
            )
    except OSError:
        channel.close()
        raise
    return process, channel
