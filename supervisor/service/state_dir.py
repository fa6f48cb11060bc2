"""The files of `state_dir` by which a supervisor claims it, and shows that it is alive."""

import contextlib
import fcntl
import json
import os
import pwd
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.errors import HostError
from supervisor.processes.linux.identity import Identity, identify, is_alive, pid_space
from supervisor.processes.recovery import pid_records

SNAPSHOT, SOCKET = "status.json", "control.sock"
_PULSE, _LOCK = "pulse", "lock"
PULSE_SIZE = 2048


@dataclass(frozen=True)
class Pulse:
    """Rewritten in place at each turn of the loop, which works even on a full disk."""

    pid: int
    ticks: int
    pid_space: str
    served: bool  # whether this folder has ever been a service's
    turned: float  # on `uptime`'s clock, like the next
    wrote: float
    stopped: bool = False
    database_trouble: str | None = None
    disk_trouble: str | None = None

    def may_be_alive(self) -> bool:
        if self.stopped:
            return False
        if self.pid_space == pid_space():
            return is_alive(Identity(self.pid, self.ticks))
        return self.pid_space.partition("/")[0] == pid_space().partition("/")[0]


class Claim:
    """Proof that this process is the one supervisor of a `state_dir`."""

    def __init__(self, folder: Path, lock: int, *, service: bool) -> None:
        self.folder = folder
        self._lock = lock
        earlier = read_pulse(folder)
        served = service or bool(earlier and earlier.served)
        self._pulse = Pulse(*identify(os.getpid()), pid_space(), served, uptime(), uptime())
        self._file = os.open(folder / _PULSE, os.O_WRONLY | os.O_CREAT, 0o644)
        (folder / pid_records.FOLDER).mkdir(0o700, exist_ok=True)
        self.beat()

    def beat(self, **news: Any) -> None:
        self._pulse = replace(self._pulse, turned=uptime(), **news)
        fields = {k: v[:120] if isinstance(v, str) else v for k, v in asdict(self._pulse).items()}
        with contextlib.suppress(OSError):
            os.pwrite(self._file, json.dumps(fields).encode().ljust(PULSE_SIZE), 0)

    def is_intact(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._lock), os.stat(self.folder / _LOCK))
        except FileNotFoundError:
            return False

    def release(self) -> None:
        self.beat(stopped=True)
        os.close(self._file)
        os.close(self._lock)


def claim(folder: Path, *, service: bool) -> Claim | None:
    """None if another supervisor holds the folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        holder = folder.stat().st_uid
        foreign = os.geteuid() == 0 and holder != 0
        if foreign and not (folder / _LOCK).exists():
            raise _not_as_root(folder, holder)
        # Closed to others: whoever can open it can lock the service out.
        lock = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return None
        if foreign:
            os.close(lock)
            raise _not_as_root(folder, holder)
        return Claim(folder, lock, service=service)
    except OSError as error:
        advice = "; only the user who owns it, or root, may" if error.errno == 13 else ""
        raise HostError(f"cannot use state_dir {folder}: {error.strerror}{advice}") from None


def _not_as_root(folder: Path, holder: int) -> HostError:
    user = next((entry.pw_name for entry in pwd.getpwall() if entry.pw_uid == holder), f"#{holder}")
    return HostError(
        f"no supervisor is running, and {folder} belongs to {user}: files made by root would "
        f"lock that user out; start the service, or use `sudo -u {user} stepclock ...`"
    )


def read_pulse(folder: Path) -> Pulse | None:
    for _ in range(3):  # A read may meet a write halfway.
        with contextlib.suppress(ValueError, TypeError):
            try:
                fields = json.loads((folder / _PULSE).read_bytes())
            except FileNotFoundError:
                return None
            return Pulse(**{k: v for k, v in fields.items() if k in Pulse.__dataclass_fields__})
    return None


def name_holder(folder: Path) -> str:
    pulse = read_pulse(folder)
    return f"the supervisor of {folder}" + (f" (pid {pulse.pid})" if pulse else "")


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
