"""Notices when a SQLite file is removed, replaced or written over under its supervisor.

SQLite itself goes on committing into a file that has been unlinked, and reports success.
"""

import contextlib
import os
import sqlite3
import stat
import time
from collections import deque
from pathlib import Path

from supervisor.errors import DatabaseError

LOCK_WAIT = 5.0
CHECKPOINT_SIZE = 1000 * 4096  # SQLite's default: a commit checkpoints a WAL of this many bytes
_RESTART_OTHERS = "restart any other program that has it open"


class FileReplaced(Exception):
    """Another database now stands where ours was."""


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


class DatabaseFile:
    """Watches a database, its `-wal` and its `-shm`, for the thread that writes them.

    It keeps a read-only connection open, through which the contents can still be copied after a
    file has been removed. While that is open, closing the writer's connection checkpoints nothing,
    which matters once our view of the files is not everyone's.
    """

    def __init__(self, named: Path) -> None:
        self.path = named.resolve()  # SQLite keeps its side files beside a link's target.
        self.suspicions = 0  # goes up whenever there is a new reason to check its integrity
        self._named = named
        self._wal, self._shm = Path(f"{self.path}-wal"), Path(f"{self.path}-shm")
        self._incidents: deque[str] = deque(maxlen=1)
        self._copy: Path | None = None  # saved by a `recover` that has not got to its end
        self._reader: sqlite3.Connection | None = None
        self._open()

    def _open(self) -> None:
        reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", timeout=LOCK_WAIT, uri=True)
        reader.execute("PRAGMA schema_version").fetchall()  # The first read opens the side files.
        self._opened = {path: _stat(path) for path in (self.path, self._wal, self._shm)}
        self._reader, self._last_change = reader, self._changed_at()

    def _is_ours(self, path: Path, opened_as: Path | None = None) -> bool:
        """Whether `path` leads to the file that we opened."""
        found, opened = _stat(path), self._opened[opened_as or path]
        return os.path.samestat(found, opened) if found and opened else found is opened

    def is_in_place(self) -> bool:
        is_named = self._named == self.path or self._is_ours(self._named, self.path)
        return self._reader is not None and is_named and all(map(self._is_ours, self._opened))

    def _changed_at(self) -> int:
        return found.st_ctime_ns if (found := _stat(self.path)) else 0

    def was_written(self, *, after_commit: bool) -> bool:
        """Whether the main file has changed since this was last asked.

        Only our own commit of a full WAL explains that. Anything else, such as another program's
        checkpoint or `cp`, is a reason to suspect damage.
        """
        before, self._last_change = self._last_change, self._changed_at()
        if self._last_change == before:
            return False
        wal = _stat(self._wal)
        if not (after_commit and wal and wal.st_size >= CHECKPOINT_SIZE):
            self.suspect_damage()
        return True

    def suspect_damage(self) -> None:
        self.suspicions += 1

    def take_incident(self) -> str | None:
        """What `recover` has mended since this was last asked. Any thread may ask."""
        return self._incidents.popleft() if self._incidents else None

    def recover(self) -> None:
        """Put back what was removed. The caller has closed its own connection.

        Raises FileReplaced if another database is there, which is left as it is. Any other error
        loses nothing, and the call may be made again.
        """
        self.suspect_damage()
        if self._named.resolve() != self.path:
            if self._named.exists():
                raise FileReplaced(
                    f"{self._named} was replaced, and no longer leads to {self.path}"
                )
            raise DatabaseError(f"{self._named} was removed; make it lead to {self.path} again")
        if self._reader and not (self._is_ours(self.path) and self._is_ours(self._wal)):
            self._copy = self._save_copy(self._reader)
        self.close()
        if self._copy:
            self._put_back(self._copy)
            self._copy, what = None, f"{self.path} or its -wal was removed, and has been put back"
        else:
            what = f"{self._shm} was removed, and has been made again"  # SQLite does, from the WAL.
        self._open()
        self._incidents.append(f"{what}; {_RESTART_OTHERS}")

    def _save_copy(self, reader: sqlite3.Connection) -> Path:
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        copy = self.path.with_name(f"{self.path.name}.rescued-{when}-{os.urandom(2).hex()}")
        try:
            copy.touch(0o600, exist_ok=False)
            if original := self._opened[self.path]:
                with contextlib.suppress(PermissionError):
                    os.chown(copy, original.st_uid, original.st_gid)
                copy.chmod(stat.S_IMODE(original.st_mode))
            with contextlib.closing(sqlite3.connect(copy)) as target:
                reader.backup(target)
        except (OSError, sqlite3.Error) as error:
            copy.unlink(missing_ok=True)
            raise DatabaseError(
                f"{self.path} was removed or replaced, and no copy can be saved: {error}"
            ) from None
        return copy

    def _put_back(self, copy: Path) -> None:
        new_wal = None if self._is_ours(self._wal) else _stat(self._wal)
        others_have_written = new_wal is not None and new_wal.st_size > 0
        is_replaced = self.path.exists() and (others_have_written or not self._is_ours(self.path))
        try:
            # SQLite would lay our WAL over whatever file is at the path.
            for side_file in (self._wal, self._shm):
                if not is_replaced or self._is_ours(side_file):
                    side_file.unlink(missing_ok=True)
            if not is_replaced:
                copy.replace(self.path)
        except OSError as error:
            raise DatabaseError(f"cannot put {copy} back: {error.strerror}") from None
        if is_replaced:
            raise FileReplaced(f"{self.path} was replaced; what it held is now in {copy.name}")

    def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.close()
