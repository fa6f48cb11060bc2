"""What the measures share: interleaved rounds, contenders in their own processes, and servers."""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.helpers import ROOT, Project, free_port, wait_until

PEERS_PYTHON = ROOT / ".venv-peers/bin/python"
LIMIT = 600


class Row(NamedTuple):
    measure: str
    ours: str
    beside: str
    result: str
    target: str = ""
    met: bool | None = None  # None where there is no target


def print_table(rows):
    print("\n| Measure | stepclock | Beside | Result | Target | |\n|---|---|---|---|---|---|")
    for *cells, met in rows:
        verdict = "" if met is None else "met" if met else "missed"
        print(f"| {' | '.join(cells)} | {verdict} |")


def interleave(contenders, rounds, unit):
    """The median of each contender's rounds."""
    return {name: median(found) for name, found in each_round(contenders, rounds, unit).items()}


def each_round(contenders, rounds, unit):
    """Each round takes every contender once, so that a slow spell of the host slows them all."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    for name, found in samples.items():
        print(
            f"  {name:42} {median(found):8.2f} {unit}  ({min(found):.2f} to {max(found):.2f})",
            flush=True,
        )
    return samples


@contextlib.contextmanager
def project():
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as temp,
        contextlib.closing(Project(Path(folder), Path(temp))) as made,
    ):
        made.env["PYTHONPATH"] = str(ROOT)
        yield made


def launch(place, module, *args, peer=True, **options):
    python = PEERS_PYTHON if peer else sys.executable
    command = [*place.mark.prefix, python, "-m", f"benchmarks.contenders.{module}", *map(str, args)]
    return subprocess.Popen(command, cwd=place.path, env=place.env, text=True, **options)


def contend(module, *args, peer=True):
    """Run a contender to its end. Returns the JSON on its last line, and its `whole` seconds."""
    with project() as place:
        began = time.perf_counter()
        process = launch(
            place, module, *args, peer=peer, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        output, errors = process.communicate(timeout=LIMIT)
        whole = time.perf_counter() - began
    assert process.returncode == 0, errors
    return json.loads(output.splitlines()[-1]) | {"whole": whole}


@contextlib.contextmanager
def listening(command, port):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(is_up)
            yield
        finally:
            server.kill()


@contextlib.contextmanager
def redis():
    port = free_port()
    with listening(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port
    ):
        yield f"redis://127.0.0.1:{port}"


@contextlib.contextmanager
def site():
    port = free_port()
    with listening([sys.executable, "-m", "benchmarks.site", str(port)], port):
        yield f"http://127.0.0.1:{port}"
