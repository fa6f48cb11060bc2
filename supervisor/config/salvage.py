"""Finds the state of a running service whose configuration file has an error."""

import contextlib
import os
import tomllib
from itertools import takewhile
from typing import Any

from supervisor.config.file import LARGEST_FILE, Config, build_config, find_config

_PLACES = ("state_dir", "log_dir", "database")


def salvage_config(path: str | os.PathLike[str] | None) -> Config:
    """A Config with no jobs, from those lines above the file's first table that can be read."""
    found = find_config(path)
    keys: dict[str, Any] = {}
    with found.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(LARGEST_FILE).splitlines()
    for line in takewhile(lambda line: not line.lstrip().startswith("["), lines):
        with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):
            keys |= tomllib.loads(line)
    return build_config(found, {key: keys[key] for key in _PLACES if key in keys})
