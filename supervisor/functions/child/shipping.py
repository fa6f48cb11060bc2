"""Chooses the files of the configuration file's folder that a cluster's workers are sent."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from supervisor.errors import InputError
from supervisor.functions.packing import PackedFile, pack
from supervisor.functions.protocol import ShippingList

_IMPORTABLE = re.compile(r"\w[\w-]*")
_NOT_THE_JOBS = ("__pycache__", "node_modules", "site-packages")
_SIGNS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


def pack_sources(wanted: ShippingList) -> list[PackedFile]:
    """The task that reads the folder's Python files, and those that `ship` names."""
    remedy = "give the job a folder of its own, or put large files on the workers"
    try:
        return pack(Path(wanted.folder), _chosen(wanted), "the files to ship", remedy)
    except OSError as error:
        raise InputError(f"can't ship {error.filename}: {error.strerror}") from None


def _chosen(wanted: ShippingList) -> Iterator[Path]:
    folder, private = Path(wanted.folder), {_real(path) for path in wanted.private}
    # A state_dir may be the folder itself. That must not rule out the code.
    private -= {_real(folder), *_real(folder).parents}

    def may_go(path: Path) -> bool:
        real = _real(path)
        return private.isdisjoint((real, *real.parents)) and _is_the_jobs(path)

    def is_source(path: Path) -> bool:
        is_module = path.suffix == ".py" and os.access(path, os.R_OK)
        is_package = _IMPORTABLE.fullmatch(path.name) and os.path.isdir(path)
        return bool(is_module or (is_package and os.access(path, os.R_OK))) and may_go(path)

    yield from (sources := dict.fromkeys(_walk(folder, is_source)))
    for pattern in wanted.patterns:
        found = [
            path
            for match in sorted(folder.glob(pattern))
            if all(map(may_go, _way_down(folder, match)))
            for path in _walk(match, may_go)
        ]
        if not found:
            raise InputError(
                f'ship: "{pattern}" matches no file in {folder} that may be sent; dot files, '
                "virtual environments and stepclock's own files never are"
            )
        yield from (path for path in dict.fromkeys(found) if path not in sources)
        sources.update(dict.fromkeys(found))


def _is_the_jobs(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _NOT_THE_JOBS:
        return False
    return not any(os.path.exists(path / sign) for sign in _SIGNS_OF_AN_ENVIRONMENT)


def _way_down(folder: Path, path: Path) -> list[Path]:
    """`path`, and each folder between it and `folder`."""
    return [part for part in (path, *path.parents) if folder in part.parents]


def _walk(path: Path, take: Callable[[Path], bool], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The regular files at or below `path`. Links are followed, but not in a circle."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and (real := _real(path)) not in above:
        for entry in filter(take, sorted(path.iterdir())):
            yield from _walk(entry, take, (*above, real))


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises at a link to itself.
