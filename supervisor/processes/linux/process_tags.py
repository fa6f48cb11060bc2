"""Tags a keeper's descendants with a random token, so that they can be found after it has died.

There are two tags, and processes inherit both. One is an environment variable, which `env -i` and
Chromium wipe. The other is a soft resource limit, far too high to limit anything, which a process
loses only by setting that limit itself.
"""

import contextlib
import os
import re
import resource

VARIABLE = "STEPCLOCK_TREE"
_DIGITS = 12
# Two, so that the trees of a stepclock inside a job carry both supervisors' tags. Linux ignores
# RLIMIT_RSS altogether.
_LIMITS = (resource.RLIMIT_RTTIME, resource.RLIMIT_RSS)


def new_token() -> str:
    """A supervisor's token. Each keeper's token is this one with a number added."""
    return os.urandom(_DIGITS // 2).hex()


def supervisor_token(name: str) -> str | None:
    """The whole token that `name` starts with. A shorter prefix would match others' trees."""
    match = re.match(f"[0-9a-f]{{{_DIGITS}}}", name)
    return match[0] if match else None


def _as_limit(token: str) -> int:
    return 1 << 62 | int(token[:_DIGITS], 16)


def tag_descendants(token: str) -> None:
    """Put the token in the first of the limits that is unlimited. One that is set stays as set."""
    for limit in _LIMITS:
        if resource.getrlimit(limit)[0] == resource.RLIM_INFINITY:
            with contextlib.suppress(OSError, ValueError):  # A system call filter may forbid it.
                resource.setrlimit(limit, (_as_limit(token), resource.RLIM_INFINITY))
            return


def is_tagged(pid: int, token: str) -> bool:
    """Whether a process carries either tag of the supervisor with this token."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError), open(f"/proc/{pid}/limits") as limits:
        if str(_as_limit(token)) in limits.read().split():
            return True
        return psutil.Process(pid).environ().get(VARIABLE, "").startswith(token)
    return False
