"""Ends a browser inside its child, with its processes and temp files, and spares the driver.

The browser is killed, not asked to close: Playwright's `close` has no timeout, and would leave
what a wrapper script or a crash handler has detached.
"""

import contextlib
import os
import tempfile
import time

from supervisor.processes.linux import tmpdir, tree
from supervisor.processes.linux.syscalls import become_subreaper


class Footprint:
    """The processes and temp files that this child gains after the footprint is made.

    Only a child may make one, since nobody else has a TMPDIR to itself.
    """

    def __init__(self) -> None:
        become_subreaper()  # So a process that detaches is still our descendant.
        self._folder = tempfile.gettempdir()
        self._earlier_files = set(os.listdir(self._folder))
        self._earlier = {process.identity for process in tree.descendants(os.getpid())}

    def erase(self) -> None:
        """Return once they have all gone. The keeper's clock bounds the wait."""
        me = os.getpid()
        while left := [p for p in tree.descendants(me) if p.identity not in self._earlier]:
            tree.kill(left)
            time.sleep(tree.KILL_INTERVAL)
            for process in left:
                with contextlib.suppress(ChildProcessError):  # Its parent is to reap it.
                    os.waitpid(process.identity.pid, os.WNOHANG)
        # The driver removes the profile too, so one pass may lose a race with it.
        while names := set(os.listdir(self._folder)) - self._earlier_files:
            for name in names:
                tmpdir.remove(os.path.join(self._folder, name))
