"""Tells a child whether it is on a cluster's worker, and where that worker's folders are."""

import os

# A worker sets these for its keepers and their children.
NAME_VARIABLE, STATE_VARIABLE = "STEPCLOCK_WORKER", "STEPCLOCK_WORKER_DIR"
RUNS = "runs"


def worker_name() -> str:
    return os.environ[NAME_VARIABLE]


def worker_state_dir() -> str | None:
    """None if this is no worker. It outlasts runs, so it may hold a cache."""
    return os.environ.get(STATE_VARIABLE)


def worker_run_folder(key: str) -> str:
    """The private folder of the run with this `folder_key`. It ends with the run."""
    return os.path.join(os.environ[STATE_VARIABLE], RUNS, key)
