"""The last line of cleanup: for when a supervisor and its keeper die together.

Three things prove that a process was ours: its identity in a keeper's ledger, one of our marks,
or descent from such a process. A ledger is one census behind, and a mark can be shed, so it takes
all three.
"""

import os
import signal
import time
from collections.abc import Collection

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.linux.identity import Identity, Stat, is_alive, send_signals, stat

SWEEP_LIMIT = 5.0


def any_marked(token: str) -> bool:
    import psutil

    return any(process_tags.bears(pid, token) for pid in psutil.pids())


def sweep(token: str, known: Collection[Identity], bases: list[str]) -> tuple[int, bool]:
    """End what a dead supervisor left. Returns how many processes, and whether that was all."""
    search, deadline = _Search(token, known), uptime() + SWEEP_LIMIT
    while (unsure := search.look()) and uptime() < deadline:
        pass
    ours = search.ours.values()
    for identity in ours:
        send_signals(identity, signal.SIGKILL)
    deadline = uptime() + SWEEP_LIMIT
    while (alive := any(map(is_alive, ours))) and uptime() < deadline:
        time.sleep(0.005)
    tmpdir.remove_left_by(token, bases)
    return len(ours), not (unsure or alive)


class _Search:
    """Stops each process that it finds. We are not their reaper, so a kill would cut more loose."""

    def __init__(self, token: str, known: Collection[Identity]) -> None:
        self.ours: dict[int, Identity] = {}
        self._token, self._known = token, known
        self._seen = {os.getpid()}
        self._unproved: list[Stat] = []

    def look(self) -> bool:
        """Look at every process that is new to us. Returns whether another look is needed."""
        import psutil

        count, missed = len(self.ours), False
        # Newest first, to catch one that forks and exits within a moment.
        for pid in sorted({*psutil.pids()} - self._seen, reverse=True):
            self._seen.add(pid)
            if (found := stat(pid)) and not found.dead:
                if found.identity in self._known or process_tags.bears(pid, self._token):
                    self._stop(found.identity)
                else:
                    self._unproved.append(found)
            # One that ended before we could tell may have been ours, and have left a child.
            missed |= not (found and is_alive(found.identity))
        for found in self._unproved:
            if found.identity.pid not in self.ours and self._has_our_parent(found):
                self._stop(found.identity)
        return missed or len(self.ours) > count

    def _has_our_parent(self, found: Stat) -> bool:
        """One that is the older and still alive held that pid when we read it."""
        parent = self.ours.get(found.parent)
        return bool(parent and parent.ticks <= found.identity.ticks and is_alive(parent))

    def _stop(self, identity: Identity) -> None:
        send_signals(identity, signal.SIGSTOP)
        self.ours[identity.pid] = identity
