"""Runs the code of a call in a keeper, before any child does, so that children find it warm.

Python rewrites code as it first runs it, and caches what it looks up. In a fresh fork each such
write copies a page, and is then thrown away: a fifth of what a quick task costs.
"""

import os
import pickle

from supervisor.processes.child import reporting
from supervisor.processes.child.invoke import invoke, load
from supervisor.processes.linux import tmpdir
from supervisor.processes.protocol.messages import Forked, TaskRequest

ROUNDS = 12  # Python 3.11 specialises a function at its eighth call.


def rehearse() -> None:
    """Make a call that does nothing, with its reports thrown away. It leaves no trace."""
    request = TaskRequest(pickle.dumps((int, (), {})), "", 0, 0, 0, 0)
    folder, nowhere = os.environ.get("TMPDIR"), os.open(os.devnull, os.O_WRONLY)
    for _ in range(ROUNDS):
        tmpdir.use(folder or "")
        reporting.attach(nowhere)
        reporting.report(Forked(0))
        invoke(load(request), request)
    reporting.detach()
    os.close(nowhere)
    if folder is None:
        del os.environ["TMPDIR"]
