"""Each child's private TMPDIR, named so that whoever cleans up can find it from a token."""

import contextlib
import os
import stat

# Chromium puts a socket some 50 bytes below TMPDIR, and a socket's path ends at 107.
_LONGEST_BROWSER_BASE = 30


def _base() -> str:
    return os.path.abspath(os.environ.get("TMPDIR") or "/tmp")


def bases() -> list[str]:
    return sorted({_base(), "/tmp"})


def create(token: str, *, browser: bool) -> str:
    base = "/tmp" if browser and len(_base()) > _LONGEST_BROWSER_BASE else _base()
    path = f"{base}/sc-{token}{os.urandom(3).hex()}"
    os.mkdir(path, 0o700)
    return path


def remove(path: str) -> None:
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        _remove_with_contents(path)


def remove_all(token: str, folders: list[str]) -> None:
    """Remove what the keepers whose tokens start with `token` have left."""
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(f"sc-{token}") and _is_ours(entry):
                    remove(entry.path)


def _is_ours(entry: os.DirEntry[str]) -> bool:
    return entry.stat(follow_symlinks=False).st_uid == os.geteuid()


def _remove_with_contents(top: str) -> None:
    """Each folder is moved to the top before it is emptied, so no depth is too great.

    `shutil.rmtree` recurses, and stops at folders that a child has closed even to their owner.
    """
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR(os.lstat(top).st_mode):
            os.unlink(top)
            return
        os.chmod(top, 0o700)
        folders = [top]
        for folder in folders:
            for entry in list(os.scandir(folder)):
                with contextlib.suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        os.chmod(entry, 0o700)
                        os.rename(entry, moved := f"{top}/{os.urandom(8).hex()}")
                        folders.append(moved)
                    else:
                        os.unlink(entry)
        for folder in reversed(folders):
            os.rmdir(folder)
