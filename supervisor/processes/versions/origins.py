"""Tells stepclock's own modules and the standard library's from users' code, and imports none."""

import functools
import os
import sys

from supervisor.processes.versions import import_guard

OWN_PACKAGES = ("supervisor", "scrapers", "curation", "stepclock_demo")
_OWN_ROOT = os.path.dirname(os.path.dirname(sys.modules["supervisor"].__file__ or ""))
_STDLIB = os.path.dirname(os.__file__) + "/"


def is_trusted(module: str) -> bool:
    """Whether a keeper may import it. The file decides too: a user may have a `scrapers.py`."""
    return _is_trusted_package(module.partition(".")[0])


def is_installed(module: str) -> bool:
    """Whether it is trusted, a library or part of a plug-in, and not a loose file of a user's.

    A module beside a plug-in's is part of it: an editable install may have several at its top.
    """
    origin = _origin(module.partition(".")[0])
    if is_trusted(module) or import_guard.guards(module) or is_library_file(origin):
        return True
    plug_ins = set(import_guard.guarded_packages()) - set(OWN_PACKAGES)
    return bool(origin) and _folder(origin) in {_folder(_origin(name)) for name in plug_ins}


def _folder(origin: str) -> str:
    """The folder that holds a top-level module or package."""
    return os.path.dirname(origin.removesuffix("/__init__.py"))


def is_library_file(path: str) -> bool:
    """Whether it is in the standard library, or where pip and the like put packages."""
    return path.startswith(_STDLIB) or "/site-packages/" in path or "/dist-packages/" in path


@functools.cache
def _is_trusted_package(package: str) -> bool:
    if package in OWN_PACKAGES:
        return _origin(package) == os.path.join(_OWN_ROOT, package, "__init__.py")
    if package in sys.stdlib_module_names:
        origin = _origin(package)
        return origin in ("built-in", "frozen") or origin.startswith(_STDLIB)
    return False


def _origin(package: str) -> str:
    import importlib.util

    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return ""
    return (spec.origin or next(iter(spec.submodule_search_locations or []), "")) if spec else ""
