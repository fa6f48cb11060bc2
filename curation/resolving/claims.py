"""Claims on terms, by which the callers of `resolve` agree on who asks the model.

A claim is a lock on one byte of an empty file in the state folder. The locks belong to an open file
description, so they hold between threads as between processes, and end when their holder dies.
"""

import errno
import fcntl
import hashlib
import logging
import os
import struct
import time
from collections.abc import Callable, Iterable
from pathlib import Path

FILE_NAME = "resolve.lock"
POLL_SECONDS = 0.02
# A turn takes microseconds. Whoever holds one for longer is frozen, and is not waited for.
LONGEST_TURN = 0.5

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_log = logging.getLogger("curation")


class Claims:
    """One caller's claims in one job. If the file cannot be opened, every claim is granted."""

    def __init__(self, folder: Path, job: str) -> None:
        self._job = job
        self._fd: int | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._fd = os.open(folder / FILE_NAME, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            if os.geteuid() == 0 and os.fstat(self._fd).st_nlink == 1:
                owner = folder.stat()  # Or the service's user could not open root's file.
                os.fchown(self._fd, owner.st_uid, owner.st_gid)
        except OSError as error:
            _log.warning("model calls are not shared with other callers: %s", error)

    def take(self, names: Iterable[str], most: int) -> list[str]:
        """Claim up to `most` of the names that nobody holds, and return them.

        Callers take turns, so that two with the same label don't each claim half of its terms.
        """
        deadline = time.monotonic() + LONGEST_TURN
        poll(lambda: self._lock("turn", fcntl.F_WRLCK), lambda: time.monotonic() > deadline)
        taken: list[str] = []
        for name in names:
            if len(taken) < most and self._lock(f"term {name}", fcntl.F_WRLCK):
                taken.append(name)
        self._lock("turn", fcntl.F_UNLCK)
        return taken

    def take_a_place(self, places: int) -> bool:
        """Claim one of the job's places for a model call, if one is free."""
        return any(self._lock(f"place {number}", fcntl.F_WRLCK) for number in range(places))

    def is_held_by_another(self, name: str) -> bool:
        if self._fd is None:
            return False
        request = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, self._offset(f"term {name}"), 1, 0)
        kind, *_ = _FLOCK.unpack(fcntl.fcntl(self._fd, fcntl.F_OFD_GETLK, request))
        return bool(kind != fcntl.F_UNLCK)

    def release(self) -> None:
        """End all claims. Closing alone would not, if the program has forked meanwhile."""
        if self._fd is not None:
            fcntl.fcntl(self._fd, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_UNLCK, 0, 0, 0, 0))

    def close(self) -> None:
        self.release()
        if self._fd is not None:
            os.close(self._fd)

    def _lock(self, name: str, kind: int) -> bool:
        if self._fd is None:
            return True
        request = _FLOCK.pack(kind, os.SEEK_SET, self._offset(name), 1, 0)
        try:
            fcntl.fcntl(self._fd, fcntl.F_OFD_SETLK, request)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                return False
            raise
        return True

    def _offset(self, name: str) -> int:
        return int.from_bytes(hashlib.sha256(f"{self._job}\n{name}".encode()).digest()[:7])


def poll(is_done: Callable[[], bool], gives_up: Callable[[], bool]) -> bool:
    """Wait until `is_done()`, and return True; or until `gives_up()`, and return False."""
    while not is_done():
        if gives_up():
            return False
        time.sleep(POLL_SECONDS)
    return True
