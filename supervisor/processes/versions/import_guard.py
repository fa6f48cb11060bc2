"""Refuses to import a module whose source is not the one that the supervisor started with.

The supervisor and each keeper install the guard, and children inherit it. Modules that are loaded
already go on working after an upgrade, and so do those that it did not change.
"""

import os
import sys
import zlib
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from supervisor.errors import HostError

# A new process checks its own imports, with this package's code. So whoever starts one checks
# this package first.
CHECKING_PACKAGE = "supervisor.processes"

_checksums: Mapping[str, int] = {}
_refused: HostError | None = None


def checksum(path: str | None) -> int | None:
    """The CRC-32 of a file, or None if there is no such file.

    Any other error is raised: a host that is out of descriptors has not been upgraded.
    """
    try:
        with open(path or "", "rb", buffering=0) as file:
            return zlib.crc32(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None


def changed_error(module: str) -> HostError:
    """Not an ImportError, which code with a fallback would take for a missing extra."""
    problem = f"the installed code has changed since the supervisor started (module {module})"
    return HostError(problem, retry=False, remedy="restart stepclock, or the program that uses it")


def install(checksums: Mapping[str, int]) -> None:
    """From now on, importing one of these modules raises HostError if its checksum differs."""
    global _checksums
    _checksums = checksums
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def loaded_modules_match() -> bool:
    """Check the modules that a new process had to import before it could install the guard."""
    return all(
        checksum(module.__file__) == _checksums[name]
        for name, module in sys.modules.items()
        if name in _checksums
    )


def guards(module: str) -> bool:
    """Whether it belongs to a package of stepclock or of an installed plug-in."""
    return module in _checksums or module.partition(".")[0] in _checksums


def guarded_packages() -> list[str]:
    """The top-level names of stepclock and of the installed plug-ins."""
    return [module for module in _checksums if "." not in module]


def find_after(
    finder: Any, name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    """What the finders that come after `finder` make of a module."""
    others = sys.meta_path[sys.meta_path.index(finder) + 1 :]
    specs = (other.find_spec(name, path, target) for other in others if hasattr(other, "find_spec"))
    return next(filter(None, specs), None)


def refusal() -> HostError | None:
    """The error of an import that this process refused. The importer may have swallowed it."""
    return _refused


def _verify(module: str, path: str | None) -> None:
    global _refused
    if checksum(path) != _checksums[module]:
        _refused = changed_error(module)
        raise _refused


def _verify_package(package: str) -> None:
    """A new module, say from a new entry point, is harmless only if nothing else has changed."""
    folder = os.path.dirname(sys.modules[package].__file__ or "")
    for module in _checksums:
        top, *parts = module.split(".")
        if top == package:
            stem = os.path.join(folder, *parts)
            init = f"{stem}/__init__.py"
            _verify(module, init if os.path.exists(init) else f"{stem}.py")


class _VerifyingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        try:
            return super().get_code(fullname)
        finally:
            # After the read and before the code runs, so no upgrade can slip in between.
            _verify(self.name, self.path)


class _GuardFinder:
    """Lets the other finders find a guarded module, and gives it the verifying loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not guards(name):
            return None
        spec = find_after(self, name, path, target)
        if name not in _checksums:
            if spec:
                _verify_package(name.partition(".")[0])
        elif spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _VerifyingLoader(name, spec.origin)
        elif not spec or not spec.origin or spec.origin.endswith(".py"):
            _verify(name, spec.origin if spec else None)
        return spec


_FINDER = _GuardFinder()
