"""Measure curation against a mock model on loopback.

Usage: python -m benchmarks.scale_curation [queue] [backlog] [mine] [kills]

With no argument it takes every measure. Exits 1 if one misses its target.
"""

import contextlib
import csv
import random
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.curation.kitchen import Kitchen, outcomes, words
from tests.curation.mock_model import MockModel
from tests.curation.ordeal import ordeal
from tests.helpers import ROOT, Project

BATCH = 40
LATENCY = 0.2


@contextlib.contextmanager
def fresh(**mock):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as temp:
        project, model = Project(Path(folder), Path(temp)), MockModel(**mock)
        with contextlib.closing(project), contextlib.closing(model):
            yield Kitchen(project, model)


def batches_a_second(batches, concurrency, slots=None, keys=""):
    """From the first request to the last answer, with every batch ok and every row checked."""
    with fresh(latency=LATENCY, slots=slots) as kitchen:
        caps = f"limits.children = {concurrency}"
        kitchen.configure(keys, 'timeout = "2s"', top=caps, fill=words(batches * BATCH))
        run = kitchen.run("--until-done", "--concurrency", concurrency)
        assert outcomes(run) == ["ok"] * batches and len(kitchen.closed()) == batches * BATCH
        model = kitchen.model
        assert len(model.requests) == batches, "a call timed out and was sent again"
        assert model.most_at_once <= concurrency
        return batches / (model.last_answer_at - model.requests[0].at), model.most_at_once


def queue():
    rates = {}
    for ceiling in (4, 5, 6, 8, 64):
        rates[ceiling], most = batches_a_second(300, ceiling, slots=4)
        print(f"4 slots, --concurrency {ceiling}: {rates[ceiling]:.2f} batches/s, {most} at most")
    # No fixed setting can beat the server's own capacity, so this is the stricter comparison.
    share = rates[64] / (4 / LATENCY)
    print(f"--concurrency 64 reaches {share:.1%} of the server's capacity")
    return share >= 0.9


def watch(process, may_be_killed=False):
    """The peak memory of the supervisor and of its largest descendant, in MB."""
    top, own, other = psutil.Process(process.pid), 0, 0
    deadline = time.monotonic() + 1800
    while process.poll() is None:
        assert time.monotonic() < deadline, "the run does not end"
        with contextlib.suppress(psutil.Error):
            own = max(own, top.memory_info().rss)
            other = max([other, *(child.memory_info().rss for child in top.children(True))])
        time.sleep(0.2)
    assert may_be_killed or process.returncode == 0
    return own / 1e6, other / 1e6


def backlog():
    results = []
    for rows in (36_000, 360_000):
        with fresh() as kitchen:
            kitchen.configure(fill=random.Random(0).sample(words(rows), rows))
            memory, _ = watch(kitchen.project.start("run", "food", "--until-done"))
            model = kitchen.model
            each = (model.last_answer_at - model.requests[0].at) / len(model.requests)
            assert len(kitchen.closed()) == len(model.asked()) == rows
        print(f"{rows:,} rows: {each * 1000:.1f} ms a batch, supervisor at {memory:.0f} MB")
        results.append((each, memory))
    return all(large <= 1.2 * small for small, large in zip(*results, strict=True))


def mine():
    chance, known, peaks = random.Random(0), words(20_000), []
    for labels in (50_000, 500_000):
        with fresh() as kitchen:
            with (kitchen.project.path / "products.csv").open("w") as file:
                label = "{} 12,5% ({}, {} [{}]), {}, {}, {}: {}, {}, {}."
                rows = ([n, label.format(*chance.choices(known, k=10))] for n in range(labels))
                csv.writer(file).writerows([("code", "ingredients"), *rows])
            kitchen.configure(top='[jobs.mine]\nkind = "mine"\ncatalog = "products.csv"')
            began = time.monotonic()
            _, child = watch(kitchen.project.start("run", "mine"))
            seconds = time.monotonic() - began
            assert kitchen.count("open") == len(known)
        print(f"{labels:,} labels of 10 terms: {seconds:.1f} s, child at {child:.0f} MB")
        peaks.append(child)
    return peaks[1] <= 1.2 * peaks[0]


def kills():
    with fresh() as kitchen:
        file = ROOT.parent / "shared/curation/terms.csv"
        if not file.exists():
            print("The real terms are not here, so these are made up.")
            file = kitchen.project.write("terms.txt", "\n".join(words(36_000)))
        print(ordeal(kitchen, file, kills=8))
    return True  # `ordeal` raises if a guarantee is broken.


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (queue, backlog, mine, kills)}
    if not measures.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    missed = [name for name in sys.argv[1:] or measures if not measures[name]()]
    sys.exit(f"Target missed: {', '.join(missed)}" if missed else 0)
