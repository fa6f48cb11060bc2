"""Creates and removes each child's private TMPDIR. Its name holds the keeper's token."""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Iterator

from supervisor.clocks.boottime import uptime

# Chromium puts a socket some 50 bytes below TMPDIR, and a socket's path ends at 107.
_LONGEST_BROWSER_BASE = 30
SLICE = 0.02  # seconds


def _base() -> str:
    return os.path.abspath(os.environ.get("TMPDIR") or "/tmp")


def bases() -> list[str]:
    """The folders in which `create` may make one."""
    return sorted({_base(), "/tmp"})


@functools.cache
def _base_for(browser: bool) -> str:
    """Worked out once in a keeper: code that runs between two forks costs page copies."""
    return "/tmp" if browser and len(_base()) > _LONGEST_BROWSER_BASE else _base()


def create(token: str, *, browser: bool) -> str:
    path = f"{_base_for(browser)}/sc-{token}{os.urandom(3).hex()}"
    os.mkdir(path, 0o700)
    return path


def use(path: str) -> None:
    """Send the temp files of this process, and of those that it starts, to `path`."""
    os.environ["TMPDIR"] = path
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = None  # type: ignore[attr-defined]


def remove(path: str) -> None:
    for _ in remove_in_slices(path):
        pass


def remove_in_slices(path: str) -> Iterator[None]:
    """Remove a folder. Unless it is empty, yield at the start and after each `SLICE` of work.

    A child may leave millions of files, and whoever removes them has other duties meanwhile.
    """
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        pause_at = 0.0
        for _ in _remove_with_contents(path):
            if uptime() >= pause_at:
                yield
                pause_at = uptime() + SLICE


def left_by(token: str, folders: list[str]) -> list[str]:
    """The temp folders, in `folders`, of the keepers whose tokens start with `token`."""
    found = []
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            found += [e.path for e in entries if e.name.startswith(f"sc-{token}") and _is_ours(e)]
    return found


def remove_left_by(token: str, folders: list[str]) -> None:
    for path in left_by(token, folders):
        remove(path)


def _is_ours(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.stat(follow_symlinks=False).st_uid == os.geteuid()
    except FileNotFoundError:  # A keeper that is still alive has just removed it.
        return False


def _remove_with_contents(top: str) -> Iterator[None]:
    """Remove a tree of files, yielding after each entry.

    Each folder is moved to the top before it is emptied, so no depth is too great.
    `shutil.rmtree` recurses, and stops at folders that a child has closed even to their owner.
    """
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR(os.lstat(top).st_mode):
            os.unlink(top)
            return
        os.chmod(top, 0o700)
        folders = [top]
        for folder in folders:
            entries = []
            for entry in os.scandir(folder):
                yield
                entries.append(entry)
            for entry in entries:
                yield
                with contextlib.suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        os.chmod(entry, 0o700)
                        os.rename(entry, moved := f"{top}/{os.urandom(8).hex()}")
                        folders.append(moved)
                    else:
                        os.unlink(entry)
        for folder in reversed(folders):
            yield
            os.rmdir(folder)
