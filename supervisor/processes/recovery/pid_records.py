"""What each keeper writes down for the next start, in case it dies along with its supervisor."""

import contextlib
import marshal
import os
from collections import defaultdict
from collections.abc import Callable, Iterable

from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.linux.identity import Identity, boot_id
from supervisor.processes.recovery.sweep import SWEEP_LIMIT, any_marked, sweep

FOLDER = "trees"  # in state_dir


def path_for(folder: str, token: str) -> str:
    """The name alone is enough to sweep by, as a full disk may take nothing more."""
    return os.path.join(folder, f"{token}@{_home(folder)}")


def _home(folder: str) -> str:
    """What a folder keeps when it is renamed or mounted elsewhere, and no copy of it has."""
    try:
        found = os.stat(folder)
    except OSError:
        return ""
    return f"{found.st_dev}-{found.st_ino}"


def record(path: str, processes: Iterable[Identity]) -> None:
    """A full disk must not stop the work or the kill."""
    entry = (boot_id(), tmpdir.bases(), [tuple(identity) for identity in processes])
    with contextlib.suppress(OSError):
        with open(f"{path}.new", "wb") as file:
            marshal.dump(entry, file)
        os.replace(f"{path}.new", path)


def _read(path: str) -> tuple[list[str], list[Identity]]:
    try:
        with open(path, "rb") as file:
            boot, bases, recorded = marshal.load(file)
    except (OSError, EOFError, ValueError, TypeError):
        return tmpdir.bases(), []
    return bases, [Identity(*pair) for pair in recorded if boot == boot_id()]


def forget(path: str) -> None:
    for name in (path, f"{path}.new"):
        with contextlib.suppress(OSError):
            os.unlink(name)


def none_left(state_dir: str) -> bool:
    """True only on proof that every keeper of that folder has emptied its tree and gone."""
    try:
        return not os.listdir(os.path.join(state_dir, FOLDER))
    except OSError:
        return False


def sweep_folder(folder: str, warn: Callable[[str], None]) -> int:
    """Clean up after the ledgers in `folder`, whose lock the caller holds. Returns the kills."""
    by_supervisor = defaultdict(list)
    for name in {name.removesuffix(".new") for name in os.listdir(folder)}:
        key = process_tags.supervisor_of(name), name.partition("@")[2]
        by_supervisor[key].append(os.path.join(folder, name))
    ended = 0
    for (token, home), paths in by_supervisor.items():
        entries = list(map(_read, paths))
        bases = sorted({base for some, _ in entries for base in some})
        if token and home == _home(folder):
            count, whole = sweep(token, {one for _, known in entries for one in known}, bases)
            ended += count
            if not whole:
                warn(f"an earlier supervisor's processes may be left after {SWEEP_LIMIT:g} s")
                continue
        elif token and not any_marked(token):
            # This may be a copy, whose lock says nothing of the original's supervisor.
            tmpdir.remove_left_by(token, bases)
        for path in paths:
            forget(path)
    return ended
