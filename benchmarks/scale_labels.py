"""Drain long rows through timeouts, 429s and SIGKILLs, and measure the memory.

Usage: python -m benchmarks.scale_labels [ROWS]

It drains a tenth of ROWS (20,000), and then all. Exits 1 if a peak grows by more than a fifth.
"""

import sys
import time

from benchmarks.scale_curation import fresh, watch
from tests.curation.agency import Agency
from tests.curation.label_ordeal import label_ordeal

KILLS = 4
FAULTS = 100


def peak_memory(rows):
    """Of the supervisor and of its largest descendant, in MB, over all the runs."""
    peaks, began = [], time.monotonic()
    with fresh() as kitchen:
        report = label_ordeal(
            Agency(kitchen.project, kitchen.model),
            rows,
            kills=KILLS,
            fault_every=max(rows // FAULTS, 9),
            timeout='timeout = "2s"',
            wait=lambda process: peaks.append(watch(process, may_be_killed=True)),
        )
    own, child = map(max, zip(*peaks, strict=True))
    seconds = time.monotonic() - began
    print(f"{report}\n{seconds:.0f} s, supervisor at {own:.0f} MB, largest child at {child:.0f} MB")
    return own, child


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 20_000
    pairs = zip(peak_memory(rows // 10), peak_memory(rows), strict=True)
    sys.exit(0 if all(large <= 1.2 * small for small, large in pairs) else "Target missed: memory")
