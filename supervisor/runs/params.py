"""The text that `run --param KEY=VALUE` passes to a job."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from supervisor.errors import InputError
from supervisor.runs.secrets import Secrets, named_as_secrets

_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


def params_of(options: Mapping[str, Any]) -> dict[str, str]:
    # A plug-in may have a flag of its own by this name, from before every job had one.
    params = options.get("params")
    return params if isinstance(params, dict) else {}


def split_params(given: Iterable[str]) -> dict[str, str]:
    params: dict[str, str] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not equals or key in params:
            raise InputError("write KEY=VALUE, and give each key once")
        params[key] = value
    return params


def check_params(params: Mapping[str, object]) -> None:
    """Raise InputError unless each could be an environment variable of its own."""
    variables: dict[str, str] = {}
    for key, value in params.items():
        if not _KEY.fullmatch(key):
            raise InputError(f'the param "{key}" must be named with letters, digits, _ and -')
        if not isinstance(value, str) or "\0" in value:
            raise InputError(f'the param "{key}" must be text, with no NUL character')
        if (twin := variables.setdefault(_variable(key), key)) != key:
            raise InputError(f'the params "{twin}" and "{key}" are too alike; rename one')


def as_environment(params: Mapping[str, str]) -> dict[str, str]:
    return {_variable(key): value for key, value in params.items()}


def without_secrets(options: Mapping[str, Any], secrets: Secrets) -> Mapping[str, Any]:
    """The options to store. A param that is named as a secret is hidden from now on."""
    if not (params := params_of(options)):
        return options
    secrets.add(named_as_secrets(params))
    hidden = {key: secrets.for_row(value, len(value)) or "" for key, value in params.items()}
    return {**options, "params": hidden}


def _variable(key: str) -> str:
    return f"STEPCLOCK_PARAM_{key.upper().replace('-', '_')}"
