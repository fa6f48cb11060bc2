"""What a supervisor, a worker and the scheduler must have in common, and how they differ."""

import functools
import sys
from importlib.metadata import version

import msgspec

from supervisor.processes.versions.installed import running_version

# Other plug-ins run on the supervisor's host alone, so a worker needs none of them.
_PACKAGES = ("supervisor", "scrapers", "curation")


class Versions(msgspec.Struct, frozen=True):
    named: dict[str, str]  # of stepclock, Python and Dask
    modules: dict[str, int] = {}  # checksums: two checkouts may differ under one number


@functools.cache
def own_versions() -> Versions:
    named = {
        "stepclock": version("stepclock"),
        "Python": "{}.{}".format(*sys.version_info),
        "Dask": version("distributed"),
    }
    modules = running_version().checksums.items()
    return Versions(named, {name: crc for name, crc in modules if name.split(".")[0] in _PACKAGES})


def difference(theirs: Versions, ours: Versions) -> str | None:
    """The first thing in which they differ, to follow "it has". Only what they report counts."""
    for name, their_version in theirs.named.items():
        if ours.named.get(name, their_version) != their_version:
            return f"{name} {their_version}, and this host has {ours.named[name]}"
    if theirs.modules and (differing := theirs.modules.items() ^ ours.modules.items()):
        module = min(name for name, _ in differing)
        return f"another build of stepclock {ours.named['stepclock']}: module {module} differs"
    return None
