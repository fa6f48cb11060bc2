"""A file for each keeper that lists its tree, in case the keeper dies with its supervisor.

The file is named TOKEN@FOLDER_ID. The name alone is enough for a sweep, as a full disk may take
nothing more. A keeper that has emptied its tree removes the file.
"""

import contextlib
import marshal
import os
from collections.abc import Iterable
from typing import NamedTuple

from supervisor.processes.linux import tmpdir
from supervisor.processes.linux.identity import Identity, boot_id

FOLDER = "trees"  # in state_dir


class PidRecord(NamedTuple):
    tmp_bases: list[str]  # the folders that may hold the keeper's temp folders
    processes: list[Identity]  # at the last census


def path_for(folder: str, token: str) -> str:
    return os.path.join(folder, f"{token}@{folder_id(folder)}")


def folder_id(folder: str) -> str:
    """The folder's device and inode. A rename or a bind mount keeps them, and a copy does not."""
    try:
        found = os.stat(folder)
    except OSError:
        return ""
    return f"{found.st_dev}-{found.st_ino}"


def record(path: str, processes: Iterable[Identity]) -> None:
    """Replace the record. Errors are ignored: a full disk must not stop the work or the kill."""
    entry = (boot_id(), tmpdir.bases(), [tuple(identity) for identity in processes])
    with contextlib.suppress(OSError):
        with open(f"{path}.new", "wb") as file:
            marshal.dump(entry, file)
        os.replace(f"{path}.new", path)


def read(path: str) -> PidRecord:
    """A record that is damaged, or from an earlier boot, lists no process."""
    try:
        with open(path, "rb") as file:
            boot, bases, recorded = marshal.load(file)
    except (OSError, EOFError, ValueError, TypeError):
        return PidRecord(tmpdir.bases(), [])
    return PidRecord(bases, [Identity(*pair) for pair in recorded if boot == boot_id()])


def forget(path: str) -> None:
    for name in (path, f"{path}.new"):
        with contextlib.suppress(OSError):
            os.unlink(name)


def none_left(state_dir: str) -> bool:
    """True only on proof that every keeper of that state_dir has emptied its tree and gone."""
    try:
        return not os.listdir(os.path.join(state_dir, FOLDER))
    except OSError:
        return False
