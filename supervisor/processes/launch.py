"""Starting one of our own processes, from a clean interpreter.

`multiprocessing` would import the host program's `__main__` again, leave a resource tracker
running, and refuse to start inside a daemonic worker.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping

from supervisor.processes.channel import Channel

# A child that inherited these could feed the watchdog for a supervisor that has stalled.
_SYSTEMD_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")


def launch(
    module: str, hello: object, *, env: Mapping[str, str], share_stdin: bool = False
) -> tuple[subprocess.Popen[bytes], Channel]:
    """Run `module.main(fd)`, with `hello` already waiting on that descriptor."""
    ours, theirs = socket.socketpair()
    channel = Channel(ours.detach())
    try:
        with theirs:
            channel.send(hello)
            fd = theirs.fileno()
            code = f"import sys; sys.path[:] = sys.argv[1:]; import {module} as m; m.main({fd})"
            process = subprocess.Popen(
                [sys.executable, "-c", code, *map(str, sys.path)],
                stdin=None if share_stdin else subprocess.DEVNULL,
                pass_fds=[fd],
                env={k: v for k, v in {**os.environ, **env}.items() if k not in _SYSTEMD_ONLY},
                process_group=0,  # Out of reach of Ctrl-C, Ctrl-Z and a kill of our group.
            )
    except OSError:
        channel.close()
        raise
    return process, channel
