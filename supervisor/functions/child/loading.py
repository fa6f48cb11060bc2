"""Imports the user's functions, and checks that each can be called as the job would call it."""

import atexit
import contextlib
import gc
import importlib
import inspect
import io
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from supervisor.errors import InputError
from supervisor.functions.protocol import Program
from supervisor.processes.versions.origins import OWN_PACKAGES
from supervisor.text import suggest

# For each key that names a function: the settings without which it can't be given an argument.
_NEEDS = {
    "function": {"item": "items", "page": "browser = true", "state": "setup"},
    "setup": {"page": "browser = true"},
    "items": {},
}
_loop: Any = None


class NoSuchModule(InputError):
    """The module that one of the job's keys names can't be found."""

    name: str


class UserFunction(NamedTuple):
    reference: str
    function: Callable[..., Any]
    wants: tuple[str, ...]  # the arguments that it names, of those that the job can give
    is_async: bool

    def call(self, arguments: Mapping[str, object]) -> Any:
        return wait(self.function(**{name: arguments[name] for name in self.wants}))


class UserCode(NamedTuple):
    function: UserFunction
    setup: UserFunction | None

    def wants(self, name: str) -> bool:
        return name in self.function.wants or bool(self.setup and name in self.setup.wants)


def wait(value: Any) -> Any:
    """Await `value` if it can be. A child has one event loop, so a client may outlive an item."""
    global _loop
    if not isinstance(value, Awaitable):
        return value
    if _loop is None:
        import asyncio

        asyncio.set_event_loop(_loop := asyncio.new_event_loop())
    return _loop.run_until_complete(value)


def enter(program: Program) -> None:
    """Make this child look to the user's code as `python monitor.py` would."""
    try:
        os.chdir(program.cwd)
    except OSError as error:
        raise InputError(f"cwd: {program.cwd}: {error.strerror}") from None
    os.environ.update(program.env)
    sys.argv[:] = [program.function.partition(":")[0]]
    sys.path.insert(0, program.folder)
    importlib.invalidate_caches()  # The keeper's are as old as the keeper.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Or a kill would take its last lines.


def end_as_script() -> None:
    """Do what Python does at a script's end, and a child's `_exit` would skip.

    That is to wait for its threads, call its `atexit` functions and write out its open files.
    """
    threading._shutdown()  # type: ignore[attr-defined]  # as `multiprocessing` does
    atexit._run_exitfuncs()
    for found in gc.get_objects():
        if issubclass(type(found), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
            with contextlib.suppress(ValueError):  # It is closed.
                found.flush()


def load_code(program: Program) -> UserCode:
    """The job's function and its setup. Raises InputError, or whatever the import does."""
    for_both = ["params", "files", *(["page"] if program.browser else [])]
    for_items = [*(["item"] if program.has_items else []), *(["state"] if program.setup else [])]
    function = _load("function", program.function, program.folder, [*for_items, *for_both])
    if _is_generator(function.function):
        raise InputError(f"function: {function.reference} yields; it must return its value")
    setup = _load("setup", program.setup, program.folder, for_both) if program.setup else None
    code = UserCode(function, setup)
    # Playwright's sync API can't share a thread with a running event loop.
    is_mixed = setup and setup.is_async != function.is_async
    if setup and is_mixed and "page" in (*setup.wants, *(function.wants if setup.is_async else ())):
        raise InputError(
            f"with a page, {function.reference} and {setup.reference} must both be `def`, "
            "or both `async def`"
        )
    return code


def load_items_function(reference: str, program: Program) -> UserFunction:
    return _load("items", reference, program.folder, ["params"])


def _load(key: str, reference: str, folder: str, offered: list[str]) -> UserFunction:
    module_name, _, path = reference.partition(":")
    found: Any = _import(key, module_name, folder)
    where = getattr(found, "__file__", None) or module_name
    for name in path.split("."):
        if not hasattr(found, name):
            known = [n for n in dir(found) if callable(getattr(found, n, None)) and n[0] != "_"]
            raise InputError(f'{key}: {where} has no "{path}"; {suggest(name, known)}')
        found = getattr(found, name)
    if not callable(found):
        raise InputError(f"{key}: {reference} is a {type(found).__name__}, not a function")
    wants = _arguments(key, reference, found, offered)
    return UserFunction(reference, found, wants, _is_async(found))


def _import(key: str, name: str, folder: str) -> object:
    top = name.partition(".")[0]
    own_file = os.path.join(folder, f"{top}.py")
    loaded_from = getattr(sys.modules[top], "__file__", None) if top in sys.modules else own_file
    if os.path.exists(own_file) and (loaded_from != own_file or top in OWN_PACKAGES):
        raise InputError(f'{key}: Python or stepclock has a module "{top}"; rename {own_file}')
    try:
        __import__(name)  # Unlike `import_module`, it keeps importlib's frames out of a traceback.
    except ModuleNotFoundError as error:
        if error.name and f"{name}.".startswith(f"{error.name}."):
            missing = NoSuchModule(
                f'{key}: there is no module "{name}" in {folder}, or installed in {sys.prefix}'
            )
            missing.name = name
            raise missing from None
        error.add_note(f"(stepclock's Python is {sys.executable}; install it there)")
        raise
    return sys.modules[name]


def _arguments(
    key: str, reference: str, function: Callable[..., Any], offered: list[str]
) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some functions written in C have none.
        return ()
    wants = []
    for parameter in parameters:
        name, kind = parameter.name, parameter.kind
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in offered and kind is not parameter.POSITIONAL_ONLY:
            wants.append(name)
        elif parameter.default is parameter.empty:
            remedy = f"it can be given only these, by name: {', '.join(offered)}"
            if name not in offered and name in _NEEDS[key]:
                remedy = f"set `{_NEEDS[key][name]}` in the job"
            raise InputError(f"{key}: {reference} needs the argument `{name}`; {remedy}")
    return tuple(wants)


def _layers(function: Callable[..., Any]) -> tuple[Callable[..., Any], ...]:
    """A decorator may hide what kind of function it wraps, and so may a callable object."""
    return function, inspect.unwrap(function), type(function).__call__


def _is_async(function: Callable[..., Any]) -> bool:
    tests = (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    return any(test(layer) for test in tests for layer in _layers(function))


def _is_generator(function: Callable[..., Any]) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
