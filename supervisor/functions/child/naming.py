"""Gives each item of a list a name of its own, by which its outcome and its value are stored."""

import dataclasses
import hashlib
from collections.abc import Mapping

from supervisor.runs.secrets import Secrets
from supervisor.text import storable

LONGEST_NAME = 280  # With a duplicate's number, it still fits in a row of `run_items`.


def own_name(item: object) -> str:
    """What an item calls itself: its `name`, or else its first value. It may be empty."""
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        item = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    elif isinstance(item, tuple) and hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, Mapping):
        named = (value for key, value in item.items() if str(key).casefold() == "name")
        item = next(named, next(iter(item.values()), None))
    elif isinstance(item, list | tuple):
        item = item[0] if item else None
    elif type(item).__str__ is object.__str__ and hasattr(item, "name"):
        item = item.name
    # The default text of an object holds its address, which differs in each run.
    is_default = type(item).__str__ is object.__str__ and type(item).__repr__ is object.__repr__
    return "" if item is None or is_default else " ".join(storable(str(item)).split())


class UniqueNames:
    """Hands out names that are safe to store, and numbers those that were taken."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._uses: dict[int, int] = {}  # by the name's hash, which is smaller than the name

    def take(self, name: str) -> tuple[str, bool]:
        """The name to store, and whether it had to be numbered."""
        name = self._secrets.hide(name)
        if len(name) > LONGEST_NAME:
            digest = hashlib.sha256(name.encode()).hexdigest()[:12]
            name = f"{name[: LONGEST_NAME - 13]}…{digest}"
        unique, uses = name, self._uses.get(hash(name), 0)
        while hash(unique) in self._uses:
            uses += 1
            unique = f"{name} ({uses})"
        self._uses[hash(unique)] = 1
        self._uses[hash(name)] = max(uses, 1)
        return unique, unique != name
