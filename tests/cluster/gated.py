"""A user's code for these tests. Each call is noted, leaves a daemon and waits at a gate."""

import errno
import fcntl
import json
import os
import subprocess
import time
from pathlib import Path

from supervisor import HostError, step


def items(params):
    return params["items"].split()


def prepare():
    if "NO_ROUTE" in os.environ:
        raise OSError(errno.ENOSPC, "No space left on device")


def act(item, params):
    if "NO_ROUTE" in os.environ:
        raise HostError("no route to any host")
    folder = Path(params["folder"])
    lock = (folder / f"{item}.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        overlaps = False
    except BlockingIOError:
        overlaps = True
    daemon = subprocess.Popen(["setsid", "sleep", "600"], pass_fds=[lock.fileno()])
    Path(os.environ["TMPDIR"], "scratch").touch()
    print("working on", item)
    with step("at the gate"):
        note = {"item": item, "pids": [os.getpid(), daemon.pid], "overlaps": overlaps}
        with (folder / "calls").open("a") as calls:
            calls.write(json.dumps(note) + "\n")
        while not (folder / "gate").exists():
            time.sleep(0.02)
    return item.upper()
