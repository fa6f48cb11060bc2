"""Carries files between hosts inside a task: the job's code one way, and kept files the other."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from supervisor.errors import InputError

MOST_BYTES = 32 << 20
MOST_FILES = 5000


class PackedFile(NamedTuple):
    name: str  # a relative path
    data: bytes
    executable: bool = False


def pack(folder: Path, paths: Iterable[Path], what: str, remedy: str) -> list[PackedFile]:
    """Read these files below `folder`. Raises InputError, about `what`, past a limit."""
    files: list[PackedFile] = []
    room = MOST_BYTES
    for path in paths:
        name = str(path.relative_to(folder))
        with path.open("rb") as file:
            data = file.read(room + 1)
        room -= len(data)
        if room < 0 or len(files) == MOST_FILES:
            limit = f"{MOST_BYTES >> 20} MiB" if room < 0 else f"{MOST_FILES:,} files"
            raise InputError(f"{what} pass the limit of {limit}, at {name}; {remedy}")
        files.append(PackedFile(name, data, os.access(path, os.X_OK)))
    return files


def unpack(folder: str, files: Iterable[PackedFile]) -> None:
    """Write the files below `folder`, and nowhere else."""
    for file in files:
        name = PurePosixPath(file.name)
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f'"{name}" is not a path inside {folder}')
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
        if file.executable:
            path.chmod(path.stat().st_mode | 0o100)
