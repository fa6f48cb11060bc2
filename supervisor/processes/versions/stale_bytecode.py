"""Makes a child compile a user's module afresh when its .pyc file may be out of date.

Python trusts a .pyc file while the source has the same size, and the same time in whole seconds.
So it misses a second edit within a second, and one by a tool that keeps the file's time.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

from supervisor.processes.versions import import_guard
from supervisor.processes.versions.origins import is_library_file

# Seconds. A .pyc file that was written just after an edit may be of the text before it.
MARGIN = 1.0


def install() -> None:
    """Called once in a keeper. Every child inherits the finder."""
    sys.meta_path.insert(0, _Finder())


def _may_be_stale(spec: ModuleSpec) -> bool:
    if not spec.origin or not spec.cached or is_library_file(spec.origin):
        return False
    try:
        return os.stat(spec.cached).st_mtime < os.stat(spec.origin).st_ctime + MARGIN
    except OSError:
        return False


class _RecompilingLoader(SourceFileLoader):
    """Finds no .pyc file, and so compiles the source and writes a new one."""

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc"):
            raise FileNotFoundError(path)
        return super().get_data(path)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if import_guard.guards(name):
            return None
        spec = import_guard.find_after(self, name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and _may_be_stale(spec):
            spec.loader = _RecompilingLoader(name, spec.loader.path)
        return spec
