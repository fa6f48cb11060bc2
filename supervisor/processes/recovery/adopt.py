"""Kills the tree that falls to the supervisor when a keeper dies."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import STUCK_AFTER
from supervisor.processes.linux import process_tags, tree
from supervisor.processes.linux.identity import Identity, ProcessStat
from supervisor.processes.linux.syscalls import become_subreaper

# Seconds between rounds of SIGKILL for a process in a sleep that no signal ends.
STUCK_INTERVAL = 0.5


class Adopter:
    """Makes this process a subreaper, and kills the orphans that it adopts from dead keepers.

    As a rule, all that descends from us and from no live keeper is such an orphan. That does not
    hold if we started with children: a shell that execs us hands over its background jobs, and
    their orphans fall to us too. Then a process is killed only on the proofs that the sweep uses.
    """

    def __init__(self, token: str, live_keepers: Callable[[], Collection[int]]) -> None:
        become_subreaper()
        self._token = token
        self._live_keepers = live_keepers
        self._may_adopt_strangers = bool(tree.descendants(os.getpid()))

    async def kill_orphans(
        self,
        keeper: Identity,
        recorded: Collection[Identity],
        on_stuck: Callable[[list[ProcessStat]], None],
    ) -> int:
        """Kill and reap until none is left, however long that takes. Returns how many there were.

        `keeper` must have been reaped. `recorded` is its pid record. `on_stuck` is called in each
        round after `STUCK_AFTER`.
        """
        killed: set[Identity] = set()
        stuck_at = uptime() + STUCK_AFTER
        while orphans := self._find_orphans(keeper, {*recorded, *killed}):
            killed.update(orphan.identity for orphan in orphans)
            tree.kill(orphans)
            for orphan in orphans:
                if orphan.parent == os.getpid():
                    with contextlib.suppress(ChildProcessError):
                        os.waitpid(orphan.identity.pid, os.WNOHANG)
            stuck = uptime() > stuck_at
            if stuck:
                on_stuck(orphans)
            await asyncio.sleep(STUCK_INTERVAL if stuck else tree.KILL_INTERVAL)
        return len(killed)

    def _find_orphans(self, keeper: Identity, known: Collection[Identity]) -> list[ProcessStat]:
        found = tree.descendants(os.getpid(), sparing=self._live_keepers())
        # What is older than the keeper cannot have descended from it.
        found = [process for process in found if process.identity.ticks >= keeper.ticks]
        if not self._may_adopt_strangers:
            return found
        proven: dict[int, ProcessStat] = {}
        for process in found:  # Parents come first.
            pid = process.identity.pid
            if (
                process.parent in proven
                or process.identity in known
                or process_tags.is_tagged(pid, self._token)
            ):
                proven[pid] = process
        return list(proven.values())
