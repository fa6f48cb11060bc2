"""The web process's copy of stepclock.toml, which follows the file."""

import dataclasses
import threading
from typing import NamedTuple

from supervisor.config.file import Config, load_config
from supervisor.errors import ConfigError
from supervisor.text import scrub


class LoadedConfig(NamedTuple):
    config: Config  # It never migrates the database.
    trouble: str | None = None  # why the file, as it is now, cannot be used


class ConfigWatcher:
    """Reads the file again when it has changed. While it has an error, the last good one holds."""

    def __init__(self, config: Config) -> None:
        self._lock = threading.Lock()
        self._loaded = LoadedConfig(dataclasses.replace(config, migrates=False))
        self._stamp: tuple[int, ...] | None = None

    def current(self) -> LoadedConfig:
        with self._lock:
            last = self._loaded.config
            try:
                stat = last.path.stat()
                stamp: tuple[int, ...] = (stat.st_ino, stat.st_ctime_ns, stat.st_size)
            except OSError:
                stamp = ()
            if stamp != self._stamp:
                self._stamp, self._loaded = stamp, _reload(last)
            return self._loaded


def _reload(last: Config) -> LoadedConfig:
    try:
        return LoadedConfig(dataclasses.replace(load_config(last.path), migrates=False))
    except ConfigError as error:
        return LoadedConfig(last, scrub(str(error)))
