"""Finding, from outside, every process that descends from one that a test started.

The mark is a resource limit that Linux no longer enforces. Every descendant inherits it, and
unlike the environment, Chromium leaves it alone.
"""

import contextlib
import os
import random
import resource
import signal

import psutil

RLIMIT_LOCKS = 10


class Mark:
    def __init__(self):
        self.value = random.SystemRandom().randrange(1 << 40, 1 << 41)
        self.prefix = ["prlimit", f"--locks={self.value}:"]

    @contextlib.contextmanager
    def on_our_children(self):
        before = resource.getrlimit(RLIMIT_LOCKS)
        resource.setrlimit(RLIMIT_LOCKS, (self.value, before[1]))
        try:
            yield self
        finally:
            resource.setrlimit(RLIMIT_LOCKS, before)

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with (
                contextlib.suppress(OSError, psutil.Error),
                open(f"/proc/{process.pid}/limits") as file,
            ):
                if f" {self.value} " in file.read() and process.status() != "zombie":
                    found.append(process)
        return [process for process in found if process.pid != os.getpid()]

    def running(self, word):
        found = []
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                found += [process] if word in " ".join(process.cmdline()) else []
        return found

    def keepers(self):
        """A child has the command line of its keeper, but not the same parent."""
        found = {process.pid: process for process in self.running("processes.keeper")}
        with contextlib.suppress(psutil.Error):
            return [process for process in found.values() if process.ppid() not in found]
        return []

    def kill_all(self):
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)
