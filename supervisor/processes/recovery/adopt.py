"""The second line of cleanup: the supervisor ends what a dead keeper leaves."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux import tree
from supervisor.processes.linux.identity import Identity, Stat, is_alive
from supervisor.processes.linux.syscalls import become_subreaper

KILL_INTERVAL = 0.02
# Past this, a process is in a sleep that no signal ends, and is looked at less often.
STUCK_AFTER = 2.0


class Adopter:
    def __init__(self, keepers: Callable[[], Collection[int]]) -> None:
        become_subreaper()
        self._keepers = keepers
        # A shell that execs us hands over its background jobs, and they are not ours.
        self._inherited = [found.identity for found in tree.descendants(os.getpid())]

    async def end_orphans(self, keeper: Identity, on_stuck: Callable[[list[Stat]], None]) -> int:
        """Kill and reap until none is left. Returns how many there were."""
        seen: set[Identity] = set()
        stuck_at = uptime() + STUCK_AFTER
        while orphans := self._orphans(keeper):
            seen.update(found.identity for found in orphans)
            tree.signal_tree(orphans, tree.FOR_GOOD)
            for found in orphans:
                if found.parent == os.getpid():
                    with contextlib.suppress(ChildProcessError):
                        os.waitpid(found.identity.pid, os.WNOHANG)
            stuck = uptime() > stuck_at
            if stuck:
                on_stuck(orphans)
            await asyncio.sleep(0.5 if stuck else KILL_INTERVAL)
        return len(seen)

    def _orphans(self, keeper: Identity) -> list[Stat]:
        spared = {*self._keepers(), *(old.pid for old in self._inherited if is_alive(old))}
        found = tree.descendants(os.getpid(), sparing=spared)
        # What is older than the keeper cannot have descended from it.
        return [
            process
            for process in found
            if process.identity.ticks >= keeper.ticks and process.identity not in self._inherited
        ]
