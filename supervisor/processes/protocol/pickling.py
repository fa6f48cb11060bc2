"""Carries a task's value or exception from the child to the caller.

Unpickling imports the module of each class that it meets, and a supervisor must run no module of
a user's. So the caller says which modules may be imported.
"""

import contextlib
import io
import pickle
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from supervisor.errors import StepclockError

MayImport = Callable[[str], bool]


class _PackedError(NamedTuple):
    """An exception, whole and in parts. Each is a pickle of its own, as any may fail to load."""

    type_name: str
    whole: bytes
    classes: list[bytes]  # its own and then its bases
    args: bytes
    attributes: dict[str, bytes]


def dump(value: object) -> bytes:
    # cloudpickle is loaded when the call brought code from the caller's __main__, whose classes
    # only cloudpickle can send back.
    data: bytes = sys.modules.get("cloudpickle", pickle).dumps(value, pickle.HIGHEST_PROTOCOL)
    return data


def load(data: bytes, may_import: MayImport | None) -> Any:
    """Raises StepclockError if it takes a module that is not loaded, and may not be imported."""
    return pickle.loads(data) if may_import is None else _Unpickler(data, may_import).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, may_import: MayImport) -> None:
        super().__init__(io.BytesIO(data))
        self._may_import = may_import

    def find_class(self, module: str, name: str) -> Any:
        if module not in sys.modules and not self._may_import(module):
            raise StepclockError(
                f"the task returned a {module}.{name}, and the supervisor does not import "
                f'"{module}"; return plain data, such as a dict'
            )
        return super().find_class(module, name)


def dump_error(error: BaseException) -> bytes:
    kind = type(error)
    packed = _PackedError(
        f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins."),
        _dump_if_possible(error),
        [_dump_if_possible(base) for base in kind.__mro__ if issubclass(base, Exception)],
        _dump_if_possible(error.args),
        {name: _dump_if_possible(value) for name, value in vars(error).items()},
    )
    return pickle.dumps(packed, pickle.HIGHEST_PROTOCOL)


def _dump_if_possible(value: object) -> bytes:
    try:
        return dump(value)
    except Exception:
        return b""


def load_error(data: bytes, summary: str, may_import: MayImport | None) -> Exception:
    """The child's exception, or else a StepclockError that reads `summary` and names its type."""
    if not data:
        return StepclockError(summary)
    packed: _PackedError = pickle.loads(data)
    with contextlib.suppress(Exception):
        if isinstance(error := load(packed.whole, may_import), Exception):
            return error
    # Many classes, such as openai's, cannot be called with their own `args`, as pickle does it.
    for depth, pickled in enumerate(packed.classes):
        with contextlib.suppress(Exception):
            kind = load(pickled, may_import)
            if kind is Exception or kind is StepclockError:
                break
            kind = _stand_in(kind, packed.type_name, summary) if depth else kind
            return _rebuild(kind, packed, summary, may_import)
    return _plain_error(summary, packed.type_name)


def _plain_error(summary: str, type_name: str) -> StepclockError:
    error = StepclockError(summary)
    error.type_name = type_name
    return error


def _stand_in(base: type[Exception], type_name: str, summary: str) -> type[Exception]:
    """For a class that cannot be had here: a StepclockError that `except base` still catches."""
    members = {
        "type_name": type_name,
        "__str__": lambda self: summary,
        "__reduce__": lambda self: (_plain_error, (summary, type_name)),
    }
    return type("StepclockError", (base, StepclockError), members)


def _rebuild(
    kind: type[Exception], packed: _PackedError, summary: str, may_import: MayImport | None
) -> Exception:
    """Make the exception without calling `__init__`, from those of its parts that load."""
    error = kind.__new__(kind)
    error.args = (summary,)
    with contextlib.suppress(Exception):
        error.args = load(packed.args, may_import)
    for name, pickled in packed.attributes.items():
        with contextlib.suppress(Exception):
            vars(error)[name] = load(pickled, may_import)
    if not str(error):  # It raises, or is empty, if it rests on a part that is missing.
        raise ValueError(summary)
    return error
