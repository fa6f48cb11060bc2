"""The files of `state_dir`: the lock that admits one supervisor, and its liveness file."""

import contextlib
import errno
import fcntl
import os
import pwd
import struct
from pathlib import Path

import msgspec

from supervisor.clocks.boottime import uptime
from supervisor.errors import HostError
from supervisor.processes.linux.identity import Identity, identify, is_alive, pid_space
from supervisor.processes.recovery import pid_records
from supervisor.records import from_json, to_json

SNAPSHOT, SOCKET = "status.json", "control.sock"
_LIVENESS, _LOCK = "pulse", "lock"
LIVENESS_SIZE = 2048
LONGEST_TROUBLE = 120
_FLOCK = struct.Struct("hhqqi")  # type, whence, start, length, pid


class Liveness(msgspec.Struct, frozen=True):
    """What a supervisor says of itself at each tick. Instants are on `uptime`'s clock."""

    pid: int
    ticks: int
    pid_space: str
    served: bool  # whether this folder has ever been a service's
    turned: float  # the last tick of its loop
    wrote: float  # when its database writes were last getting through
    stopped: bool = False
    database_trouble: str | None = None
    disk_trouble: str | None = None
    locked: bool = False  # whether it holds a lock on this file for as long as it lives


class LivenessFile:
    """Rewritten in place, so that it stays current even on a full disk."""

    def __init__(self, folder: Path, *, service: bool) -> None:
        self._path = folder / _LIVENESS
        earlier = read_liveness(folder)
        self._served = service or bool(earlier and earlier.served)
        self._identity, self._pid_space = identify(os.getpid()), pid_space()
        self._open()
        self.write(wrote=uptime())

    def _open(self) -> None:
        self._fd = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o644)
        try:
            # Unlike a pid, this lock can be tested from any container, without taking it.
            fcntl.fcntl(self._fd, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
            self._locked = True
        except OSError:
            self._locked = False

    def write(
        self,
        *,
        wrote: float,
        database_trouble: str | None = None,
        disk_trouble: str | None = None,
        stopped: bool = False,
    ) -> None:
        liveness = Liveness(
            *self._identity,
            pid_space=self._pid_space,
            served=self._served,
            turned=uptime(),
            wrote=wrote,
            stopped=stopped,
            database_trouble=database_trouble and database_trouble[:LONGEST_TROUBLE],
            disk_trouble=disk_trouble and disk_trouble[:LONGEST_TROUBLE],
            locked=self._locked,
        )
        with contextlib.suppress(OSError):
            os.pwrite(self._fd, to_json(liveness).encode().ljust(LIVENESS_SIZE), 0)

    def reopen_if_removed(self) -> None:
        if not _is_same_file(self._fd, self._path):
            old = self._fd
            self._open()
            os.close(old)

    def close(self) -> None:
        self.write(wrote=uptime(), stopped=True)
        os.close(self._fd)


class StateDirLock:
    """Proof that this process is the one supervisor of a `state_dir`. `try_lock` makes it."""

    def __init__(self, folder: Path, fd: int, *, service: bool) -> None:
        self.folder = folder
        self.records_dir = folder / pid_records.FOLDER
        self.liveness = LivenessFile(folder, service=service)
        self.records_dir.mkdir(0o700, exist_ok=True)
        self._fd = fd

    def is_intact(self) -> bool:
        """False once the lock file has been removed, when another supervisor could start."""
        return _is_same_file(self._fd, self.folder / _LOCK)

    def close(self) -> None:
        self.liveness.close()
        os.close(self._fd)


def _is_same_file(fd: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(fd), os.stat(path))
    except FileNotFoundError:
        return False


def try_lock(folder: Path, *, service: bool) -> StateDirLock | None:
    """Become the supervisor of `folder`. Returns None if another process is."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        owner = folder.stat().st_uid
        root_in_users_folder = os.geteuid() == 0 and owner != 0
        if root_in_users_folder and not (folder / _LOCK).exists():
            raise _not_as_root(folder, owner)
        # Closed to others: whoever can open it can lock the service out.
        fd = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(fd)
            return None
        if root_in_users_folder:
            os.close(fd)
            raise _not_as_root(folder, owner)
        return StateDirLock(folder, fd, service=service)
    except OSError as error:
        advice = "; only the user who owns it, or root, may" if error.errno == errno.EACCES else ""
        raise HostError(f"cannot use state_dir {folder}: {error.strerror}{advice}") from None


def _not_as_root(folder: Path, owner: int) -> HostError:
    user = next((entry.pw_name for entry in pwd.getpwall() if entry.pw_uid == owner), f"#{owner}")
    return HostError(
        f"no supervisor is running, and {folder} belongs to {user}: files made by root would "
        f"lock that user out; start the service, or use `sudo -u {user} stepclock ...`"
    )


def read_liveness(folder: Path) -> Liveness | None:
    for _ in range(3):  # A read may meet a write halfway.
        try:
            return from_json((folder / _LIVENESS).read_bytes(), Liveness)
        except FileNotFoundError:
            return None
        except ValueError:
            continue
    return None


def may_be_running(folder: Path, liveness: Liveness) -> bool:
    """False only on proof that the supervisor which wrote `liveness` has gone."""
    if liveness.stopped:
        return False
    if liveness.pid_space == pid_space():
        return is_alive(Identity(liveness.pid, liveness.ticks))
    if liveness.pid_space.partition("/")[0] != pid_space().partition("/")[0]:
        return False  # It is from another boot.
    return not liveness.locked or _is_write_locked(folder / _LIVENESS)


def user_folder() -> Path:
    """Where stepclock keeps this user's state, if no folder is named."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "stepclock"


def silent_for(folder: Path) -> float | None:
    """Seconds since the loop of this folder's supervisor last turned. None if there is none."""
    liveness = read_liveness(folder)
    return uptime() - liveness.turned if liveness and may_be_running(folder, liveness) else None


def _is_write_locked(path: Path) -> bool:
    with path.open("rb") as file:
        found = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_RDLCK, 0, 0, 0, 0))
    kind: int = _FLOCK.unpack(found)[0]
    return kind != fcntl.F_UNLCK


def describe_holder(folder: Path) -> str:
    liveness = read_liveness(folder)
    return f"the supervisor of {folder}" + (f" (pid {liveness.pid})" if liveness else "")


def replace_file(path: Path, content: bytes) -> None:
    """Write `path` so that a reader sees the old content or the new, and never a part."""
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
