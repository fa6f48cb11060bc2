"""Sets the garbage collector's pace, for a short command or for a process that stays."""

import atexit
import gc

DEFAULT_THRESHOLD = 700


def tune_for_a_command() -> None:
    """Collect seldom, and not at exit: imports make many objects and little garbage."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def tune_for_a_service() -> None:
    """Restore the default threshold once started, or dead cycles would pile up."""
    gc.freeze()
    gc.set_threshold(DEFAULT_THRESHOLD)
