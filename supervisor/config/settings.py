"""Turning a TOML table into typed settings, with errors that name the key."""

import os
import re
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from supervisor.clocks.durations import Duration, Size, parse_duration, parse_size
from supervisor.errors import ConfigError
from supervisor.text import suggest


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One table of the file. Subclass it with `frozen=True, kw_only=True`, and type each key."""


S = TypeVar("S", bound=Settings)
Count = typing.Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]


def convert(table: Mapping[str, Any], kind: type[S], *, place: str, folder: Path) -> S:
    """Read `table`, which stands at `place` in a file in `folder`."""

    def decode(wanted: type, value: object) -> object:
        if wanted is Duration:
            return parse_duration(value)
        if wanted is Size:
            return parse_size(value)
        if wanted is Path and isinstance(value, str) and value and "\0" not in value:
            return folder / os.path.expanduser(value)
        raise ValueError(f"{value!r} is not a {wanted.__name__.lower()}")

    try:
        return msgspec.convert(_checked(table, kind, place), kind, dec_hook=decode, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        problem = re.sub(r"^Object missing required field `(.*)`", r'"\1" is missing', problem)
        problem = problem.replace(" | null`", "`").replace("`object`", "a table")
        where = (place + path.removesuffix("`")).strip(".")
        raise ConfigError(f"{where}: {problem}" if where else problem) from None


def unknown_key(key: str, place: str, known: typing.Iterable[str]) -> ConfigError:
    where = f" in [{place}]" if place else ""
    return ConfigError(f'unknown key "{key}"{where}; {suggest(key, known)}')


def _checked(table: Mapping[str, Any], kind: type[Settings], place: str) -> dict[str, Any]:
    """msgspec would refuse an unknown key or choice too, but would not say what it takes."""
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    checked = dict(table)
    for key, value in table.items():
        if key not in fields:
            raise unknown_key(key, place, fields)
        where = f"{place}.{key}".strip(".")
        is_union = typing.get_origin(fields[key]) in (typing.Union, types.UnionType)
        for option in typing.get_args(fields[key]) if is_union else (fields[key],):
            is_table = isinstance(option, type) and issubclass(option, Settings)
            if is_table and isinstance(value, dict):
                checked[key] = _checked(value, option, where)
            elif typing.get_origin(option) is typing.Literal and isinstance(value, str):
                checked[key] = _choice(value, typing.get_args(option), where)
    return checked


def _choice(value: str, choices: tuple[object, ...], where: str) -> object:
    by_name = {str(choice).lower(): choice for choice in choices}
    if (name := value.strip().lower()) not in by_name:
        raise ConfigError(f'{where}: "{value}" is not one of {", ".join(by_name)}')
    return by_name[name]
