"""A supervisor's random token, and the marks by which its processes can be known without it.

One is a variable, which `env -i` and Chromium wipe. The other is a resource limit, far too high to
limit anything, which a process loses only by setting that limit itself.
"""

import contextlib
import os
import re
import resource

VARIABLE = "STEPCLOCK_TREE"
_DIGITS = 12
# Two, so that the trees of a stepclock inside a job bear both marks. Linux ignores the second.
_LIMITS = (resource.RLIMIT_RTTIME, resource.RLIMIT_RSS)


def new_token() -> str:
    """A supervisor's token. Each keeper's is this and a number."""
    return os.urandom(_DIGITS // 2).hex()


def supervisor_of(name: str) -> str | None:
    """The token that `name` starts with. A part of one would match other supervisors' trees."""
    match = re.match(f"[0-9a-f]{{{_DIGITS}}}", name)
    return match[0] if match else None


def _as_limit(token: str) -> int:
    return 1 << 62 | int(token[:_DIGITS], 16)


def mark_descendants(token: str) -> None:
    """A limit that someone has set stays as it is."""
    for limit in _LIMITS:
        if resource.getrlimit(limit)[0] == resource.RLIM_INFINITY:
            with contextlib.suppress(OSError, ValueError):  # A system call filter may forbid it.
                resource.setrlimit(limit, (_as_limit(token), resource.RLIM_INFINITY))
            return


def bears(pid: int, token: str) -> bool:
    """Whether a process descends from a keeper of the supervisor with this token."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError), open(f"/proc/{pid}/limits") as limits:
        if str(_as_limit(token)) in limits.read().split():
            return True
        return psutil.Process(pid).environ().get(VARIABLE, "").startswith(token)
    return False
