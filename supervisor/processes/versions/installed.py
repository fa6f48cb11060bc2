"""Records the source files of stepclock and its plug-ins, and notices when they change."""

import contextlib
import functools
import importlib.util
import os
import sys
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from supervisor.processes.versions.import_guard import checksum

# In place of a checksum, for a module that was rewritten after this process may have read it.
_UNKNOWN = -1


class _FileStamp(NamedTuple):
    """While this stays the same, so does the file's content."""

    inode: int
    size: int
    changed_ns: int


class CodeVersion:
    """The checksum of each module that a supervisor runs, and of no other.

    Content decides: `touch`, a reinstall of the same version or a rollback is no change.
    """

    def __init__(self, checksums: Mapping[str, int], paths: Mapping[str, str]) -> None:
        self.checksums = dict(checksums)
        self._paths = paths
        self._compared: dict[str, tuple[_FileStamp, bool]] = {}

    def changed_module(self, prefix: str = "") -> str | None:
        """The name of a module under `prefix` that differs on disk or has gone, if any does.

        It takes one `stat` for each module, and reads only the files whose stamp is new.
        """
        names = (name for name in self._paths if name.startswith(prefix))
        return next((name for name in names if self._differs(name)), None)

    def _differs(self, name: str) -> bool:
        path = self._paths[name]
        try:
            found = os.stat(path)
            stamp = _FileStamp(found.st_ino, found.st_size, found.st_ctime_ns)
            if name not in self._compared or self._compared[name][0] != stamp:
                self._compared[name] = stamp, checksum(path) != self.checksums[name]
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:
            return False  # No proof either way. The import guard still stands.
        return self._compared[name][1]


@functools.cache
def running_version() -> CodeVersion:
    """The version that this process runs. It is read from the disk once."""
    checksums, paths = {}, {}
    for package in sorted(_guarded_packages()):
        for name, path in _source_files(package):
            with contextlib.suppress(OSError):
                if (found := checksum(path)) is not None:
                    stale = name in sys.modules and _rewritten_since_import(path)
                    checksums[name], paths[name] = _UNKNOWN if stale else found, path
    return CodeVersion(checksums, paths)


def version_with(checksums: Mapping[str, int]) -> CodeVersion:
    """Another process's version, with each module's file looked up on our own `sys.path`."""
    packages = {name.partition(".")[0] for name in checksums}
    found = {name: path for package in packages for name, path in _source_files(package)}
    return CodeVersion(checksums, {name: found.get(name, "") for name in checksums})


def _rewritten_since_import(path: str) -> bool:
    """A program may import stepclock days before its first `Executor` records the version."""
    imported_at: float = sys.modules["supervisor"]._IMPORTED_AT
    return imported_at < os.stat(path).st_mtime <= time.time()


def _guarded_packages() -> set[str]:
    """The top-level packages and modules of each distribution with a stepclock entry point."""
    from importlib.metadata import distributions

    packages = {"supervisor"}
    for distribution in distributions():
        if "[stepclock." not in (distribution.read_text("entry_points.txt") or ""):
            continue
        points = distribution.entry_points
        packages.update(p.module.split(".")[0] for p in points if p.group.startswith("stepclock."))
        # A task's module may stand beside the entry point's. Editable installs list no files.
        packages.update((distribution.read_text("top_level.txt") or "").split())
        for line in (distribution.read_text("RECORD") or "").splitlines():
            if (path := line.partition(",")[0]).endswith(".py"):
                packages.add(path.split("/")[0].removesuffix(".py"))
    return {name for name in packages if name.isidentifier()}


def _source_files(package: str) -> Iterator[tuple[str, str]]:
    """The name and path of each module in a top-level package, which is not imported for this."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return
    if spec and spec.submodule_search_locations:
        for folder in spec.submodule_search_locations:
            yield from _modules_in(folder, package)
    elif spec and spec.origin and spec.origin.endswith(".py"):
        yield package, spec.origin


def _modules_in(top: str, package: str) -> Iterator[tuple[str, str]]:
    for folder, subfolders, files in os.walk(top, followlinks=True):
        subfolders[:] = [name for name in subfolders if name.isidentifier()]
        parent = package + folder.removeprefix(top).replace("/", ".")
        for file in files:
            stem, extension = os.path.splitext(file)
            if extension == ".py" and "." not in stem:
                yield (parent if stem == "__init__" else f"{parent}.{stem}"), f"{folder}/{file}"
