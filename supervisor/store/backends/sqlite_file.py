"""Notices when a SQLite file is removed, replaced or written over under its supervisor.

SQLite itself goes on committing into a file that has been unlinked, and reports success.
"""

import contextlib
import os
import sqlite3
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from supervisor.errors import DatabaseError

SIDE_FILES = ("-wal", "-shm")
LOCK_WAIT = 5.0


class FileReplaced(Exception):
    """Another file now stands where the database was."""


class _Inode(NamedTuple):
    device: int
    number: int


def _inode(path: str | Path) -> _Inode | None:
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _Inode(found.st_dev, found.st_ino)


class DatabaseFile:
    """Watches the database at `path` and its side files, for the thread that writes it.

    It keeps a connection of its own open. That keeps the side files in place, and the contents
    readable after the file has been removed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suspicions = 0  # goes up whenever there is a new reason to check its integrity
        self._incidents: deque[str] = deque(maxlen=1)
        self._open()

    def _open(self) -> None:
        address = f"{self.path.as_uri()}?mode=rw"
        self._reader = sqlite3.connect(address, timeout=LOCK_WAIT, isolation_level=None, uri=True)
        self._reader.execute("PRAGMA schema_version")  # The first read opens the side files.
        self._main = _inode(self.path)
        self._sides = {f"{self.path}{end}": _inode(f"{self.path}{end}") for end in SIDE_FILES}
        self._last_change = self._changed_at()

    def _changed_at(self) -> int:
        try:
            return os.stat(self.path).st_ctime_ns
        except OSError:
            return 0

    def is_in_place(self) -> bool:
        sides_in_place = all(_inode(path) == inode for path, inode in self._sides.items())
        return sides_in_place and _inode(self.path) == self._main

    def note_own_writes(self) -> None:
        """Call after a commit, whose checkpoint may have written the main file."""
        self._last_change = self._changed_at()

    def note_foreign_writes(self) -> bool:
        """Whether someone else has written the main file: another program's checkpoint, or `cp`."""
        before, self._last_change = self._last_change, self._changed_at()
        if self._last_change != before:
            self.suspect_damage()
        return self._last_change != before

    def suspect_damage(self) -> None:
        self.suspicions += 1

    def take_incident(self) -> str | None:
        """What `recover` has mended since this was last asked. Any thread may ask."""
        return self._incidents.popleft() if self._incidents else None

    def recover(self) -> None:
        """Put back what was removed. The caller has closed its own connection.

        Raises FileReplaced if another file is there, which is left as it is. Any other error
        loses nothing, and the call may be made again.
        """
        self.suspect_damage()
        if _inode(self.path) == self._main:
            self._checkpoint()
            self._let_go()
            self._incidents.append(f"a side file of {self.path} was removed; nothing was lost")
        else:
            copy = self._copy_aside()
            self._let_go()
            try:
                os.link(copy, self.path)
            except FileExistsError:
                raise FileReplaced(
                    f"{self.path} was replaced by another file; what it held is now in {copy.name}"
                ) from None
            copy.unlink()
            self._incidents.append(f"{self.path} was removed; it has been put back, whole")
        self._open()

    def _checkpoint(self) -> None:
        [(busy, _, _)] = self._reader.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise DatabaseError(
                f"a side file of {self.path} was removed, and a reader still has it"
            )

    def _copy_aside(self) -> Path:
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        copy = self.path.with_name(f"{self.path.name}.rescued-{when}-{os.urandom(2).hex()}")
        try:
            with contextlib.closing(sqlite3.connect(copy)) as target:
                self._reader.backup(target)
        except sqlite3.Error as error:
            copy.unlink(missing_ok=True)
            raise DatabaseError(
                f"{self.path} was removed or replaced, and no copy can be saved: {error}"
            ) from None
        return copy

    def _let_go(self) -> None:
        """Close, and remove our side files: SQLite would apply that WAL to any file at the path."""
        self._reader.close()
        for path, inode in self._sides.items():
            if inode and _inode(path) == inode:
                os.unlink(path)

    def close(self) -> None:
        self._reader.close()
