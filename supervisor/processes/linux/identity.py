"""Identifies a process by pid and start time, and signals it without the risk of pid reuse."""

import os
from typing import NamedTuple

from supervisor.processes.linux.syscalls import pidfd_open, pidfd_send_signal


class Identity(NamedTuple):
    """A pid and its start time in clock ticks. The pair is unique within one boot.

    Ticks since boot, unlike psutil's `create_time`, do not move when the wall clock is corrected.
    """

    pid: int
    ticks: int


class ProcessStat(NamedTuple):
    """The fields that we use of /proc/PID/stat. `resident` is in bytes."""

    identity: Identity
    state: str
    parent: int
    session: int
    threads: int
    resident: int

    @property
    def dead(self) -> bool:
        # A process whose first thread has ended reads as a zombie while its other threads run.
        return self.state in "ZX" and self.threads <= 1


def stat(pid: int) -> ProcessStat | None:
    """Read a process's state, or None if it has gone or /proc hides it."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            # The name comes first, in brackets, and may itself hold anything.
            fields = file.read(2048).rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    return ProcessStat(
        identity=Identity(pid, int(fields[19])),
        state=fields[0].decode(),
        parent=int(fields[1]),
        session=int(fields[3]),
        threads=int(fields[17]),
        resident=int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
    )


def identify(pid: int) -> Identity:
    """The identity of a process that cannot have gone: ourselves, or an unreaped child."""
    found = stat(pid)
    if found is None:
        raise ProcessLookupError(f"/proc does not show process {pid}")
    return found.identity


def is_alive(identity: Identity) -> bool:
    """False only on proof of death: /proc may hide the processes of other users."""
    found = stat(identity.pid)
    if found is not None:
        return found.identity == identity and not found.dead
    try:
        os.kill(identity.pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def send_signals(identity: Identity, *numbers: int) -> None:
    """Signal exactly this process. The pidfd pins it between the check and the signal."""
    try:
        pidfd = pidfd_open(identity.pid)
    except OSError:
        return
    try:
        found = stat(identity.pid)
        if found is not None and found.identity == identity:
            for number in numbers:
                pidfd_send_signal(pidfd, number)
    except (ProcessLookupError, PermissionError):
        pass  # Gone, or it changed its user and will be reported as one that will not die.
    finally:
        os.close(pidfd)


def boot_id() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def pid_space() -> str:
    """The boot and the pid namespace. Pids can be compared only where this is the same."""
    return f"{boot_id()}/{os.stat('/proc/self/ns/pid').st_ino}"
