"""Encodes what a function returns as the JSON that is stored."""

import json

from supervisor.errors import InputError
from supervisor.processes.child.reporting import log
from supervisor.runs.secrets import Secrets

LARGEST_VALUE = 1 << 20  # bytes of JSON


def encode_value(value: object, secrets: Secrets) -> str:
    """Raises InputError if it is not JSON, or too large. Secrets in its strings are hidden."""
    try:
        text = _dump(value)
        _check_size(text)
        plain = json.loads(text)
        hidden = _hide(plain, secrets)
        if hidden == plain:
            return text
        log("its value holds a secret, which is stored as ***", "WARNING")
        return _dump(hidden)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"the function's value is not JSON ({error}); "
            "return only dicts, lists, text, finite numbers, booleans and None"
        ) from None


def _dump(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_refuse)
    # A database refuses a lone surrogate. Python's escape for one is JSON's too.
    return text.encode(errors="backslashreplace").decode()


def _refuse(value: object) -> None:
    raise TypeError(f"it has a value of the type {type(value).__name__}")


def _check_size(text: str) -> None:
    if (size := len(text.encode())) > LARGEST_VALUE:
        raise InputError(
            f"the function's value takes {size:,} bytes as JSON, and the limit is "
            f"{LARGEST_VALUE:,}; write it to a file in `files`, and return that file's name"
        )


def _hide(value: object, secrets: Secrets) -> object:
    if isinstance(value, str):
        return secrets.hide(value)
    if isinstance(value, list):
        return [_hide(member, secrets) for member in value]
    if isinstance(value, dict):
        return {secrets.hide(key): _hide(member, secrets) for key, member in value.items()}
    return value
