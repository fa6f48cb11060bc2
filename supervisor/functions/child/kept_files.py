"""The folders in which functions keep files: STATE_DIR/files/JOB/RUN/ITEM."""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

LONGEST_NAME = 80
SETUP_FOLDER = ".setup"  # No item's folder starts with a dot.
_DOOMED = ".removing"


def folder_name(item: str) -> str:
    """The item's name if that is safe in a path, or else a likeness of it and its digest."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "-", item).strip(".-")[:LONGEST_NAME]
    if safe == item:
        return item
    return f"{safe}~{hashlib.sha256(item.encode()).hexdigest()[:12]}"


@contextlib.contextmanager
def kept_folder(run_folder: str, name: str, *, wanted: bool) -> Iterator[Path]:
    """Create the folder if it is `wanted`, and remove it afterwards if it is empty."""
    path = Path(run_folder, name)
    if not wanted:
        yield path
        return
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            path.rmdir()


def remove_old_runs(job_folder: str, keep: float) -> int:
    """Remove each run's folder that is empty, or has gained no item for `keep` seconds."""
    removed, before = 0, time.time() - keep
    with os.scandir(job_folder) as entries:
        for entry in list(entries):
            is_run = entry.name.removesuffix(_DOOMED).isdigit()
            if not (is_run and entry.is_dir(follow_symlinks=False)):
                continue
            if entry.stat().st_mtime < before or entry.name.endswith(_DOOMED):
                # Renamed first: removing a part of it would make the rest look new.
                doomed = entry.path.removesuffix(_DOOMED) + _DOOMED
                os.rename(entry.path, doomed)
                shutil.rmtree(doomed)
                removed += 1
            else:
                with contextlib.suppress(OSError):
                    os.rmdir(entry.path)
    return removed
