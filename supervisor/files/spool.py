"""A temporary file of pages, by which a child hands over a list that no process holds whole.

The file has no name on disk, so it goes with the process that made it, however that ends (G2). The
child reaches it through /proc.
"""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, TypeVar

from supervisor.errors import HostError

T = TypeVar("T")


class Spool(Generic[T]):
    """Write all the pages first, and then read them as often as needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @property
    def address(self) -> "SpoolAddress":
        return SpoolAddress(f"/proc/{os.getpid()}/fd/{self._file.fileno()}", _identity(self._file))

    def append(self, page: list[T]) -> None:
        pickle.dump(page, self._file)

    def pages(self) -> Iterator[list[T]]:
        self._file.seek(0)
        while self._file.read(1):
            self._file.seek(-1, os.SEEK_CUR)
            yield pickle.load(self._file)


class SpoolAddress(NamedTuple):
    """What a child needs to write to a spool."""

    path: str
    identity: tuple[int, int]  # device and inode, in case the supervisor's pid has been reused

    @contextmanager
    def open(self) -> Iterator[Spool[Any]]:
        """Open the spool and empty it, as this may be a second try."""
        with open(self.path, "r+b") as file:
            if _identity(file) != self.identity:
                raise HostError("the supervisor has gone", retry=False)
            file.truncate()
            yield Spool(file)


@contextmanager
def new_spool(folder: Path | None = None) -> Iterator[Spool[Any]]:
    """An empty spool in `folder`, or else in TMPDIR, which is often memory."""
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)


def _identity(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino
