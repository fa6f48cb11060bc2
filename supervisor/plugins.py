"""Loads what an entry point names."""

from typing import TYPE_CHECKING, Any

from supervisor.errors import ConfigError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def load_entry_point(point: "EntryPoint", what: str) -> Any:
    """Import the plug-in's object. Raises ConfigError, whose message calls it `what`."""
    try:
        return point.load()
    except Exception as error:
        raise ConfigError(f'cannot load {what} "{point.name}": {error!r}') from error
