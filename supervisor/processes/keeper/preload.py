"""Imports a module of stepclock's or the standard library's in the keeper, for children to inherit.

`versions/origins.py` says which those are. A user's module is only ever imported in a child.
"""

import contextlib
import gc
import importlib
import signal
import sys

from supervisor.clocks.limits import PRELOAD_LIMIT


def preload(module: str | None) -> bool:
    """Returns whether there was anything to import."""
    if module is None or module in sys.modules:
        return False
    # The alarm's default action ends this keeper, which has no child yet to leave behind.
    signal.alarm(PRELOAD_LIMIT)
    gc.disable()
    with contextlib.suppress(Exception):  # The child will meet the error too, and report it.
        importlib.import_module(module)
    signal.alarm(0)
    sys.stdout.flush()  # Or each child would print it again.
    gc.freeze()  # A collection in a child would otherwise copy every inherited page.
    gc.enable()
    return True
