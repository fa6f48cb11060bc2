"""A child's life in a `python` job: import, launch and setup once, and then item after item."""

import contextlib
import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from supervisor.clocks.boottime import uptime
from supervisor.errors import InputError
from supervisor.functions.child import loading
from supervisor.functions.child.failures import failure_of, vital_step
from supervisor.functions.child.kept_files import SETUP_FOLDER, folder_name, kept_folder
from supervisor.functions.child.loading import UserFunction, wait
from supervisor.functions.child.on_worker import WorkerChild
from supervisor.functions.child.values import encode_value
from supervisor.functions.protocol import (
    CLOSE_PAGE,
    IMPORT,
    LAUNCH,
    OPEN_PAGE,
    SETUP,
    ChildUnfit,
    Failure,
    ListedItem,
    Program,
    WithFiles,
)
from supervisor.outcomes import Outcome
from supervisor.processes.child.reporting import at_warm_end, log
from supervisor.processes.child.steps import step
from supervisor.runs.secrets import Secrets


class Pages(Protocol):
    """A running browser. It is a protocol so that a job without one never imports Playwright."""

    def open_page(self) -> Any: ...
    def close_pages(self) -> bool: ...
    def keep_login(self, page: Any, *, keep_open: bool) -> None: ...


Launch = Callable[[Program, bool], Pages]


class Session:
    """The user's code in one child. Making it raises `ChildUnfit` if the code can't be started.

    An exception of the function comes back as a `Failure`, so that the child, its import and its
    browser serve the next item too.
    """

    def __init__(self, program: Program, run_folder: str, launch: Launch | None) -> None:
        self._program = program
        self._run_folder = run_folder
        self._pages: Pages | None = None
        self._state: object = None
        self._rest_of_setup = contextlib.ExitStack()
        deadline = uptime() + program.clocks.setup

        def time_left() -> float:
            return max(deadline - uptime(), 0.001)

        with vital_step(IMPORT, program.clocks.setup):
            loading.enter(program)
            code = loading.load_code(program)
        self._function = code.function
        if launch and code.wants("page"):
            with vital_step(LAUNCH, time_left()):
                self._pages = launch(program, code.function.is_async)
        if code.setup:
            with vital_step(SETUP, time_left()):
                self._set_up(code.setup)
        self._secrets = Secrets()  # Made last, as the code may have loaded a .env file.
        self._secrets.add(program.secret_values())

    def call(self, item: ListedItem) -> str | Failure:
        """The function's value as JSON, or else why there is none."""
        clocks = self._program.clocks
        if not (self._pages and "page" in self._function.wants):
            return self._call_function(item, None)
        with vital_step(OPEN_PAGE, clocks.page):
            page = self._pages.open_page()
        result = self._call_function(item, page)
        if isinstance(result, Failure):  # Closing may hang, and this result would then be lost.
            log(f"closing the page after {result.detail}")
        with step(CLOSE_PAGE, clocks.page):
            if self._pages.close_pages():
                return result
        gone = "the browser crashed or was closed during this item"
        if isinstance(result, Failure):
            raise ChildUnfit(result._replace(detail=f"{gone}: {result.detail}"))
        raise ChildUnfit(Failure(CLOSE_PAGE, Outcome.FAILED, gone))

    def _call_function(self, item: ListedItem, page: object) -> str | Failure:
        function, program = self._function, self._program
        wants_files = "files" in function.wants
        name = folder_name(item.name) if wants_files else ""
        try:
            with (
                step(function.reference, program.clocks.item),
                kept_folder(self._run_folder, name, wanted=wants_files) as files,
            ):
                given = {"page": page, "state": self._state, "params": dict(program.params)}
                given |= {"item": pickle.loads(item.pickled), "files": files}
                with self._rest_of_setup if program.single_use else contextlib.nullcontext():
                    value = encode_value(self._value_of(given), self._secrets)
                if not program.has_items:
                    loading.end_as_script()
                return value
        except BaseException as error:
            return failure_of(error, function.reference)

    def _value_of(self, arguments: dict[str, object]) -> object:
        try:
            return self._function.call(arguments)
        except SystemExit as exit:
            if exit.code in (0, None) and not self._program.has_items:
                return None  # as a script's `main` may end
            raise

    def _set_up(self, setup: UserFunction) -> None:
        page = self._pages.open_page() if self._pages and "page" in setup.wants else None
        files = Path(self._run_folder, SETUP_FOLDER)
        if "files" in setup.wants:
            files.mkdir(parents=True, exist_ok=True)
        made = setup.call({"page": page, "params": dict(self._program.params), "files": files})
        if inspect.unwrap(setup.function) is not setup.function:
            made = getattr(made, "gen", made)  # That of a `contextmanager`, sync or async.
        yields = inspect.isgenerator(made) or inspect.isasyncgen(made)
        self._state = _advance(made) if yields else made
        if self._state is _ENDED:
            raise InputError(f"setup: {setup.reference} ended without yielding")
        if yields:
            self._rest_of_setup.callback(_advance, made)
            at_warm_end(self._rest_of_setup.close, self._program.clocks.setup)
        if self._pages and page:
            self._pages.keep_login(page, keep_open=yields)


_ENDED = object()
_session: Session | None = None
_on_worker: WorkerChild | None = None


def _advance(generator: Any) -> object:
    """Run a generator of either kind to its next `yield`."""
    if inspect.isasyncgen(generator):
        return wait(anext(generator, _ENDED))
    return next(generator, _ENDED)


def call_item(
    program: Program, run_folder: str, item: ListedItem, launch: Launch | None = None
) -> str | Failure | WithFiles:
    """The task for one attempt at one item. A warm child serves only one run."""
    global _on_worker

    def call(program: Program, run_folder: str) -> str | Failure:
        global _session
        _session = _session or Session(program, run_folder, launch)
        return _session.call(item)

    if program.shipment is None:
        return call(program, run_folder)
    _on_worker = _on_worker or WorkerChild(program, run_folder)
    return _on_worker.call(call)
