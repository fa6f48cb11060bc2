"""The last line of cleanup: for when a supervisor and its keeper die together.

Three things prove that a process was ours: its identity in a keeper's ledger, our random token
in its environment, or descent from such a process. Chromium wipes its environment, and a ledger
is one census behind, so it takes all three.
"""

import contextlib
import marshal
import os
import signal
import time
from collections.abc import Iterable

from supervisor.processes import scratch
from supervisor.processes.linux import Identity, boot_id, is_alive, send_signals, stat
from supervisor.processes.tree import descendants

MARKER = "STEPCLOCK_TREE"
SWEEP_LIMIT = 5.0


def record(path: str, processes: Iterable[Identity]) -> None:
    """The file's name is the keeper's token. A full disk must not stop the work or the kill."""
    entry = (boot_id(), scratch.bases(), [tuple(identity) for identity in processes])
    with contextlib.suppress(OSError):
        with open(f"{path}.new", "wb") as file:
            marshal.dump(entry, file)
        os.replace(f"{path}.new", path)


def forget(path: str) -> None:
    for name in (path, f"{path}.new"):
        with contextlib.suppress(OSError):
            os.unlink(name)


def sweep_folder(folder: str) -> int:
    """Clean up after every ledger in `folder`, whose writers the caller knows to be dead."""
    ended = 0
    for token in {name.removesuffix(".new") for name in os.listdir(folder)}:
        path = os.path.join(folder, token)
        try:
            with open(path, "rb") as file:
                boot, bases, recorded = marshal.load(file)
        except (OSError, EOFError, ValueError, TypeError):
            boot, bases, recorded = "", scratch.bases(), []
        known = [Identity(*pair) for pair in recorded] if boot == boot_id() else []
        if is_token(token):
            ended += sweep(token, known, bases)
        forget(path)
    return ended


def new_token() -> str:
    """A supervisor's token. Each keeper's is this and a number."""
    return os.urandom(6).hex()


def is_token(text: str) -> bool:
    """A stray file's short name, taken as a token, would match the trees of other supervisors."""
    return len(text) >= len(new_token())


def sweep(token: str, known: Iterable[Identity], bases: list[str]) -> int:
    """End what belongs to the keepers whose tokens start with `token`. Returns how many."""
    ours: set[Identity] = set()
    deadline = time.monotonic() + SWEEP_LIMIT
    found = {*filter(is_alive, known), *_marked(token)}
    # We are not their reaper, so a kill would cut children loose. Stop them all first.
    while found and time.monotonic() < deadline:
        for identity in found:
            send_signals(identity, signal.SIGSTOP)
        ours |= found
        below = {s.identity for root in found if is_alive(root) for s in descendants(root.pid)}
        found = {*below, *_marked(token)} - ours
    for identity in ours | found:
        send_signals(identity, signal.SIGKILL)
    while any(map(is_alive, ours)) and time.monotonic() < deadline:
        time.sleep(0.005)
    for path in scratch.left_by(token, bases):
        scratch.remove(path)
    return len(ours)


def _marked(token: str) -> Iterable[Identity]:
    import psutil

    for process in map(stat, psutil.pids()):
        if process is not None and process.identity.pid != os.getpid():
            with contextlib.suppress(psutil.Error, OSError):
                if psutil.Process(process.identity.pid).environ().get(MARKER, "").startswith(token):
                    yield process.identity
