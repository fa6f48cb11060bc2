"""One look at the machine's processes: to choose a victim, and to count trees against the caps.

It reads /proc itself, since psutil takes several times as long, and there is a look for each fault.
"""

import contextlib
import os
from collections import defaultdict
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    state: str
    started: str


def read(pid):
    """None if it has ended."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        name, _, rest = file.read(1024).decode().partition("(")[2].rpartition(")")
        fields = rest.split()
        if fields and fields[0] not in "ZX":
            return Process(int(pid), int(fields[1]), name, fields[0], fields[19])
    return None


def is_alive(process):
    now = read(process.pid)
    return bool(now and (now.started, now.parent) == (process.started, process.parent))


def _command(process):
    with contextlib.suppress(OSError), open(f"/proc/{process.pid}/cmdline") as file:
        return file.read()
    return ""


def _is_chromium(process):
    return process.name.startswith(("chrom", "headless"))


class Trees:
    def __init__(self):
        self._children = defaultdict(list)
        for process in filter(None, map(read, filter(str.isdecimal, os.listdir("/proc")))):
            self._children[process.parent].append(process)

    def below(self, pid):
        found = list(self._children[pid])
        for process in found:
            found += self._children[process.pid]
        return found

    def of(self, pid, noun):
        """The keepers, children or browser processes of a supervisor or a worker."""
        if noun == "browser":
            return [p for p in self.below(pid) if _is_chromium(p) or "/driver/" in _command(p)]
        keepers = [p for p in self._children[pid] if "processes.keeper" in _command(p)]
        return keepers if noun == "keeper" else [c for k in keepers for c in self._children[k.pid]]

    def in_use(self, pid):
        """Trees, and those with a browser. A look takes time, so only what outlived it counts."""
        trees = [list(filter(is_alive, self.below(k.pid))) for k in self.of(pid, "keeper")]
        with_browser = sum(any(map(_is_chromium, tree)) for tree in trees)
        return {"children": sum(map(bool, trees)), "browsers": with_browser}
