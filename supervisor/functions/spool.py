"""A file of items in pages, so that the supervisor never holds a whole list."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from supervisor.functions.protocol import ListedItem


class Spool:
    """It has no name on disk, so it goes with the process that made it, however that ends (G2)."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @property
    def path(self) -> str:
        """By which a child can open it."""
        return f"/proc/{os.getpid()}/fd/{self._file.fileno()}"

    def append(self, page: list[ListedItem]) -> None:
        pickle.dump(list(map(tuple, page)), self._file)

    def pages(self) -> Iterator[list[ListedItem]]:
        self._file.seek(0)
        while self._file.read(1):
            self._file.seek(-1, os.SEEK_CUR)
            yield list(map(ListedItem._make, pickle.load(self._file)))


@contextmanager
def new_spool(folder: Path | None = None) -> Iterator[Spool]:
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)
