"""Converts a TOML table into typed settings, with errors that name the key."""

import functools
import os
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from supervisor.clocks.durations import Duration, Size, parse_duration, parse_size
from supervisor.config.share import Share, parse_share
from supervisor.errors import ConfigError
from supervisor.text import suggest


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One table of the file. Subclass it with `frozen=True, kw_only=True`, and type each key."""


S = TypeVar("S", bound=Settings)
Count = typing.Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_PARSERS: dict[type, Callable[[object], object]] = {
    Duration: parse_duration,
    Size: parse_size,
    Share: parse_share,
}


def convert(table: Mapping[str, Any], kind: type[S], *, place: str, folder: Path) -> S:
    """Build `kind` from `table`, which stands at `place` in a file in `folder`.

    Keys are converted one at a time, so that an error can name its key and suggest another.
    """
    fields, values = _fields_by_key(kind), {}
    for key in table:
        if key not in fields:
            raise unknown_key(key, place, fields)
    for key, field in fields.items():
        if key in table:
            where = f"{place}.{key}" if place else key
            values[field.name] = _convert_value(table[key], field.type, where, folder)
        elif field.required:
            raise _error(place, f'"{key}" is missing')
    try:
        return kind(**values)
    except (TypeError, ValueError) as error:  # From its `__post_init__`.
        raise _error(place, error) from None


def unknown_key(key: str, place: str, known: typing.Iterable[str]) -> ConfigError:
    where = f" in [{place}]" if place else ""
    return ConfigError(f'unknown key "{key}"{where}; {suggest(key, known)}')


@functools.cache
def _fields_by_key(kind: type[Settings]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _convert_value(value: object, wanted: Any, where: str, folder: Path) -> object:
    is_union = typing.get_origin(wanted) in (typing.Union, types.UnionType)
    # TOML has no null, so an error should not offer it.
    options = [o for o in typing.get_args(wanted) if o is not type(None)] if is_union else [wanted]
    if len(options) == 1:
        [wanted] = options
        if isinstance(wanted, type) and issubclass(wanted, Settings):
            if not isinstance(value, dict):
                raise _error(where, f"expected a table, as in [{where}]")
            return convert(value, wanted, place=where, folder=folder)
    for option in options:
        if typing.get_origin(option) is typing.Literal and isinstance(value, str):
            value = _match_choice(value, typing.get_args(option), where)
    try:
        parse = functools.partial(_parse_own_type, folder)
        return msgspec.convert(value, wanted, dec_hook=parse, strict=False)
    except msgspec.ValidationError as error:
        raise _error(where, error) from None


def _parse_own_type(folder: Path, wanted: type, value: object) -> object:
    if wanted in _PARSERS:
        return _PARSERS[wanted](value)
    if wanted is Path and isinstance(value, str) and value and "\0" not in value:
        return folder / os.path.expanduser(value)
    raise ValueError(f"{value!r} is not a {wanted.__name__.lower()}")


def _match_choice(value: str, choices: tuple[object, ...], where: str) -> object:
    by_name = {str(choice).lower(): choice for choice in choices}
    if (name := value.strip().lower()) not in by_name:
        raise _error(where, f'"{value}" is not one of {", ".join(by_name)}')
    return by_name[name]


def _error(where: str, problem: object) -> ConfigError:
    return ConfigError(f"{where}: {problem}" if where else str(problem))
