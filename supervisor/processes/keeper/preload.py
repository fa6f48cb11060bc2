"""Imports a task's module in the keeper, so that each child inherits it ready to use."""

import contextlib
import gc
import importlib
import signal
import sys
from collections.abc import Iterable

from supervisor.clocks.limits import PRELOAD_LIMIT


def preload(modules: Iterable[str]) -> bool:
    """Import those that are not loaded yet. Returns whether there were any."""
    missing = [name for name in modules if name not in sys.modules]
    if not missing:
        return False
    # The alarm's default action ends this keeper, which has no child yet to leave behind.
    signal.alarm(PRELOAD_LIMIT)
    gc.disable()
    for name in missing:
        with contextlib.suppress(Exception):  # The child will meet the error too, and report it.
            importlib.import_module(name)
    signal.alarm(0)
    sys.stdout.flush()  # Or each child would print it again.
    gc.freeze()  # A collection in a child would otherwise copy every inherited page.
    gc.enable()
    return True
