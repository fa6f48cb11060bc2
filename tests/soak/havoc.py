"""The faults. One that lasts has a thread of its own, so that others are struck meanwhile."""

import contextlib
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil
import psycopg

from tests.soak import false_green, trees
from tests.soak.jobs import CLUSTER_LEASE, LEASE

PARTS = ("child", "browser", "keeper")


class Fault(NamedTuple):
    """`weight` is how often it is drawn. Those that stop much work, or cost much CPU, are rare."""

    weight: int
    verb: str
    target: str
    part: str = ""  # one of PARTS, if it is not the target's own process that is hit
    with_keepers: bool = False
    past_lease: bool = False

    def __str__(self):
        target = f"{self.target}'s {self.part}" if self.part else self.target
        extras = " and keepers" * self.with_keepers + " past the lease" * self.past_lease
        return f"{self.verb} {target}{extras}"


FAULTS = [
    *(
        Fault(weight, verb, target, part)
        for target in ("supervisor", "worker")
        for part, weights in {"child": (110, 30), "browser": (50, 35), "keeper": (85, 35)}.items()
        for verb, weight in zip(("kill", "freeze"), weights, strict=True)
    ),
    *(
        fault
        for target in ("supervisor", "worker")
        for fault in (
            Fault(6, "kill", target),
            Fault(6, "kill", target, with_keepers=True),
            Fault(25, "freeze", target),
            Fault(3, "freeze", target, past_lease=True),
            Fault(3, "freeze", target, with_keepers=True, past_lease=True),
        )
    ),
    Fault(30, "cut off", "worker"),
    Fault(8, "cut off", "worker", past_lease=True),
    Fault(6, "kill", "scheduler"),
    Fault(15, "freeze", "scheduler"),
    Fault(3, "freeze", "scheduler", past_lease=True),
    Fault(15, "cut off", "scheduler"),
    Fault(3, "cut off", "scheduler", past_lease=True),
    Fault(8, "cancel", "cluster run"),
    Fault(7, "crash", "PostgreSQL"),
    Fault(55, "break", "database connection"),
    Fault(9, "silence", "database connection"),
    Fault(3, "silence", "database connection", past_lease=True),
    Fault(12, "fill", "disk"),
    Fault(7, "refuse", "item rows"),
    Fault(7, "refuse", "jobs' rows"),
]
BY_NAME = {str(fault): fault for fault in FAULTS}
_LIVE_FAR_RUNS = "SELECT id FROM runs WHERE status = 'running' AND job ^@ 'far-'"


class Strike(NamedTuple):
    """A fault that hit something. Its times are the wall clock's, as the database's are."""

    fault: Fault
    where: str
    began: float
    ends: float


def _signal(process, number):
    """Returns whether it was still there."""
    with contextlib.suppress(psutil.Error):
        pinned = psutil.Process(process.pid)
        if trees.is_alive(process):
            pinned.send_signal(number)
            return True
    return False


class Havoc:
    """`strikes` gets each fault that hits. `close` mends all that is still broken."""

    def __init__(self, world, chance):
        self.world, self.chance, self.strikes = world, chance, []
        self._lasting = {}  # what is broken: the future of its mending
        self._threads, self._closing = ThreadPoolExecutor(32), threading.Event()

    def strike(self, fault, look):
        """Returns whether it found something to hit. `look` is a fresh `Trees`."""
        self._look = look
        nodes = {"worker": self.world.workers, "scheduler": [self.world.scheduler]}.get(
            fault.target, self.world.supervisors
        )
        attempt = self._hit_part if fault.part else getattr(self, f"_{fault.verb.split()[0]}")
        with contextlib.suppress(psycopg.OperationalError):  # The server is being restarted.
            return any(attempt(fault, node) for node in self.chance.sample(nodes, len(nodes)))
        return False

    def close(self):
        self._closing.set()
        self._threads.shutdown()
        for mending in self._lasting.values():
            mending.result()

    def _note(self, fault, where, seconds=0.0):
        self.strikes.append(Strike(fault, where, now := time.time(), now + seconds))
        return True

    def _is_broken(self, key):
        if key in self._lasting and self._lasting[key].done():
            self._lasting.pop(key).result()
        return key in self._lasting

    def _for(self, fault, where, seconds, do, undo):
        def last():
            do()
            self._closing.wait(seconds)
            undo()

        if self._is_broken(key := (where, fault.verb)):
            return False
        self._lasting[key] = self._threads.submit(last)
        return self._note(fault, where, seconds)

    def _seconds(self, fault):
        lease = CLUSTER_LEASE if fault.target in ("worker", "scheduler") else LEASE
        return lease + 2 if fault.past_lease else self.chance.uniform(0.2, lease * 3 / 8)

    def _keepers(self, fault, node):
        return self._look.of(node.service.pid, "keeper") if fault.with_keepers else []

    def _hit_part(self, fault, node):
        number = signal.SIGKILL if fault.verb == "kill" else signal.SIGSTOP
        found = self._look.of(node.service.pid, fault.part)
        victims = [p for p in found if fault.verb == "kill" or p.state != "T"]
        is_hit = victims and _signal(self.chance.choice(victims), number)
        return is_hit and self._note(fault, node.name)

    def _kill(self, fault, node):
        keepers = self._keepers(fault, node)
        if node in self.world.steady or not node.is_up() or (fault.with_keepers and not keepers):
            return False
        node.service.send_signal(signal.SIGSTOP)
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for keeper in keepers:
                _signal(keeper, number)
        node.kill()
        return self._note(fault, node.name)

    def _freeze(self, fault, node):
        send, keepers = node.service.send_signal, self._keepers(fault, node)
        if not node.is_up() or (fault.with_keepers and not keepers):
            return False

        def freeze():
            send(signal.SIGSTOP)
            for keeper in keepers:
                _signal(keeper, signal.SIGSTOP)

        seconds = self._seconds(fault)
        return self._for(fault, node.name, seconds, freeze, lambda: send(signal.SIGCONT))

    def _cut(self, fault, node):
        if not (node.namespace and node.is_up()):
            return False
        cut, restore = node.namespace.cut, node.namespace.restore
        return self._for(fault, node.name, self._seconds(fault), cut, restore)

    def _cancel(self, fault, _):
        if self._is_broken("cancel") or not (live := self.world.sql(_LIVE_FAR_RUNS)):
            return False
        self._lasting["cancel"] = self._threads.submit(
            self._cancel_run, fault, *self.chance.choice(live)
        )
        return True

    def _cancel_run(self, fault, run):
        """It counts only if the run ends as cancelled, and not by itself meanwhile."""
        self.world.supervisors[1].cli("cancel", run)
        status = "running"
        while status == "running" and not self._closing.wait(0.5):
            with contextlib.suppress(psycopg.OperationalError):
                [(status,)] = self.world.sql("SELECT status FROM runs WHERE id = %s", [run])
        if status == "cancelled":
            self._note(fault, f"run {run}")

    def _crash(self, fault, _):
        server = self.world.postgres
        return self._for(fault, "", self.chance.uniform(0, 2), server.stop, server.start)

    def _break(self, fault, node):
        if not node.relay.is_in_use():
            return False
        node.relay.cut()
        return self._note(fault, node.name)

    def _silence(self, fault, node):
        return node.is_up() and self._for(
            fault,
            node.name,
            self._seconds(fault),
            lambda: setattr(node.relay, "silent", True),
            lambda: setattr(node.relay, "silent", False),
        )

    def _refuse(self, fault, _):
        tables = false_green.ITEM_ROWS if fault.target == "item rows" else false_green.JOBS_ROWS
        false_green.refuse(self.world, tables, seconds := self.chance.uniform(1, 4))
        return self._note(fault, "", seconds)

    def _fill(self, fault, node):
        filler = node.disk / "filler"
        return node.small and self._for(
            fault,
            node.name,
            self.chance.uniform(1, 4),
            lambda: subprocess.run(["cp", "/dev/zero", filler], capture_output=True),
            lambda: filler.unlink(missing_ok=True),
        )
