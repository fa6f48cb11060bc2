"""The faults. Each returns whether it found something to hit."""

import contextlib
import signal
import subprocess
import time

import psutil
import psycopg

from tests.soak import false_green
from tests.soak.world import LEASE

# Out of 1,000. The ones that stop all work for seconds are the rarest.
WEIGHTS = {
    "kill child": 200,
    "freeze child": 60,
    "kill browser": 170,
    "freeze browser": 120,
    "kill keeper": 190,
    "freeze keeper": 70,
    "kill supervisor": 15,
    "kill supervisor and keepers": 15,
    "freeze supervisor": 30,
    "freeze supervisor past its lease": 3,
    "freeze supervisor and keepers past its lease": 3,
    "restart PostgreSQL": 12,
    "cut connection": 55,
    "silence connection": 12,
    "fill disk": 15,
    "refuse item rows": 15,
    "refuse jobs' rows": 15,
}
# So that even a brief soak meets them: these are struck once that many faults have been.
CERTAIN = {6: "refuse item rows", 14: "refuse jobs' rows"}


def _signal(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


class Havoc:
    def __init__(self, world, random):
        self.world, self.random = world, random
        self._mending = {}  # what is broken: (until when, how to mend it)

    def strike(self, fault):
        host = self.random.choice(self.world.hosts)
        verb, _, noun = fault.partition(" ")
        if noun in ("child", "browser", "keeper"):
            with contextlib.suppress(psutil.Error):
                if victims := self._victims(host, noun):
                    number = signal.SIGKILL if verb == "kill" else signal.SIGSTOP
                    self.random.choice(victims).send_signal(number)
                    return True
            return False
        return getattr(self, f"_{verb}")(host, fault)

    def mend(self, *, everything=False):
        for key, (until, undo) in list(self._mending.items()):
            if everything or time.monotonic() >= until:
                del self._mending[key]
                undo()

    def _for(self, key, seconds, do, undo):
        if key in self._mending:
            return False
        do()
        self._mending[key] = time.monotonic() + seconds, undo
        return True

    def _victims(self, host, noun):
        if noun == "browser":
            return host.mark.running("chromium") + host.mark.running("playwright/driver")
        keepers = host.mark.keepers()
        return keepers if noun == "keeper" else [c for k in keepers for c in k.children()]

    def _kill(self, _, fault):
        # The other one is never killed, so that a leak has the whole soak to show itself.
        host = self.world.hosts[0]
        if host.snapshot().get("pid") != host.service.pid:
            return False
        keepers = host.mark.keepers() if "keepers" in fault else []
        _signal(keepers, signal.SIGSTOP)
        host.service.send_signal(signal.SIGSTOP)
        _signal(keepers, signal.SIGKILL)
        self.world.kill_service(host)
        return True

    def _freeze(self, host, fault):
        seconds = LEASE + 2 if "lease" in fault else self.random.uniform(0.2, 2)
        send = host.service.send_signal

        def freeze():
            send(signal.SIGSTOP)
            _signal(host.mark.keepers() if "keepers" in fault else [], signal.SIGSTOP)

        return self._for((host, "frozen"), seconds, freeze, lambda: send(signal.SIGCONT))

    def _restart(self, *_):
        server = self.world.postgres
        return self._for("server", self.random.uniform(0, 2), server.stop, server.start)

    def _cut(self, host, _):
        host.relay.cut()
        return True

    def _silence(self, host, _):
        return self._for(
            (host, "silent"),
            self.random.choice([1, 2, 3, LEASE + 2]),
            lambda: setattr(host.relay, "silent", True),
            lambda: setattr(host.relay, "silent", False),
        )

    def _refuse(self, _, fault):
        tables = false_green.ITEM_ROWS if "item" in fault else false_green.JOBS_ROWS
        try:
            false_green.refuse(self.world.url, tables, self.random.uniform(1, 4))
        except psycopg.OperationalError:  # The server is being restarted.
            return False
        return True

    def _fill(self, host, _):
        filler = host.disk / "filler"
        return host.small and self._for(
            (host, "full"),
            self.random.uniform(1, 4),
            lambda: subprocess.run(["cp", "/dev/zero", filler], capture_output=True),
            filler.unlink,
        )
