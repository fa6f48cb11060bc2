"""What is sampled while the faults last: each host's trees, and the steady hosts' size."""

import statistics
from collections import Counter, defaultdict

import psutil

from tests.soak.jobs import CAPS

# From the second quarter to the last. The first is for warming up.
MEMORY_GROWTH, DESCRIPTOR_GROWTH = 1.02, 4


class Watch:
    def __init__(self, world):
        self._world = world
        self._most = defaultdict(Counter)
        self._sizes = {node.name: [] for node in world.steady}

    def sample(self, look):
        for host in self._world.hosts:
            self._most[host.name] |= Counter(look.in_use(host.service.pid))
        for node in self._world.steady:
            process = psutil.Process(node.service.pid)
            self._sizes[node.name].append((process.memory_info().rss / 2**20, process.num_fds()))

    def figures(self):
        most = {name: dict(counts) for name, counts in self._most.items()}
        return {"most at once": most, "MiB": self._growth(0), "descriptors": self._growth(1)}

    def violations(self):
        return {
            "caps exceeded": [
                (name, cap, most[cap])
                for name, most in self._most.items()
                for cap in CAPS
                if most[cap] > CAPS[cap]
            ],
            "growth in memory": [
                (name, early, late)
                for name, (early, late) in self._growth(0).items()
                if late > early * MEMORY_GROWTH
            ],
            "growth in descriptors": [
                (name, early, late)
                for name, (early, late) in self._growth(1).items()
                if late > early + DESCRIPTOR_GROWTH
            ],
        }

    def _growth(self, column):
        growth = {}
        for name, samples in self._sizes.items():
            quarter = max(len(samples) // 4, 1)
            spans = (samples[quarter : 2 * quarter] or samples, samples[-quarter:])
            growth[name] = [round(statistics.median(s[column] for s in span), 1) for span in spans]
        return growth
