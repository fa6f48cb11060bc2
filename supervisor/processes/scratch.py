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


def _remove_with_contents(path: str) -> None:
    import shutil  # Most children leave nothing, and a smaller keeper forks faster.

    with contextlib.suppress(OSError, RecursionError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        # A child may have left folders that not even their owner can enter or change.
        os.chmod(path, 0o700)
        for folder, names, _ in os.walk(path):
            for name in names:
                if not os.path.islink(inner := os.path.join(folder, name)):
                    os.chmod(inner, 0o700)
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
