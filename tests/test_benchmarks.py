"""CI runs no benchmark, so this keeps a rename in the product from breaking them unseen."""

import subprocess
import sys

from tests.helpers import ROOT


def test_every_benchmark_can_be_imported():
    names = ", ".join(f"benchmarks.{path.stem}" for path in ROOT.glob("benchmarks/[a-z]*.py"))
    for args in (["-c", f"import {names}"], ["-m", "benchmarks", "--help"]):
        subprocess.run([sys.executable, *args], cwd=ROOT, check=True, timeout=120)
