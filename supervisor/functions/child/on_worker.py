"""What a `python` job's child does differently on a cluster's worker.

It finds the code in the run's folder there, and sends kept files back with each result.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from supervisor.errors import HostError, InputError, NotBegun
from supervisor.functions.child.failures import failure_of
from supervisor.functions.child.kept_files import SETUP_FOLDER
from supervisor.functions.packing import PackedFile, pack, unpack
from supervisor.functions.protocol import (
    IMPORT,
    OPEN_PAGE,
    START_STEPS,
    ChildUnfit,
    Failure,
    Program,
    WithFiles,
)
from supervisor.outcomes import Outcome
from supervisor.processes.child import reporting
from supervisor.processes.child.steps import step
from supervisor.processes.child.worker_folders import worker_name, worker_run_folder
from supervisor.runs.secrets import Secrets

Call = Callable[[Program, str], str | Failure]


def receive_code(key: str, files: list[PackedFile]) -> None:
    """The task that prepares a worker for a run."""
    unpack(worker_run_folder(key), files)


class WorkerChild:
    """Stands in for two folders of the supervisor's host: the code's, and that of `files`.

    What this worker lacks is raised as `NotBegun`, so that the item goes to another.
    """

    def __init__(self, program: Program, run_folder: str) -> None:
        assert program.shipment
        folder, cwd = worker_run_folder(program.shipment), Path(os.path.normpath(program.cwd))
        if cwd.is_relative_to(program.folder):
            cwd = folder / cwd.relative_to(program.folder)
            cwd.mkdir(parents=True, exist_ok=True)
        elif not os.path.isdir(cwd):
            with step(IMPORT):
                raise NotBegun(f"cwd: there is no folder {cwd}", retry=False)
        self._program = program._replace(folder=folder, cwd=str(cwd))
        self._files = Path(tempfile.mkdtemp())
        self._own_paths = {folder: program.folder, str(self._files): run_folder}
        self._sent: dict[Path, tuple[int, int]] = {}  # the setup's files, with size and time

    def call(self, call: Call) -> str | Failure | WithFiles:
        try:
            result = call(self._program, str(self._files))
        except ChildUnfit as error:
            failure = self._failure_to_send(error.failure)
            _raise_if_not_begun(failure, error.__context__)
            last, files = self._with_files(failure)
            assert isinstance(last, Failure)
            reporting.caught_host_error = _is_the_workers_fault(last)
            raise ChildUnfit(last, files) from None
        if isinstance(result, Failure):
            kept = self._with_files(self._failure_to_send(result))
        else:
            kept = self._with_files(self._with_supervisors_paths(result, _in_json))
        reporting.caught_host_error = _is_the_workers_fault(kept.result)
        return kept if kept.files else kept.result

    def _failure_to_send(self, failure: Failure) -> Failure:
        """The supervisor does not know this worker's own secrets, and so can't hide them."""
        if module := failure.missing_module:
            detail = f'on worker "{worker_name()}": {_lack_of(module)}'
            failure = failure._replace(outcome=Outcome.HOST_ERROR, detail=detail)
        hide, mend = Secrets().hide, self._with_supervisors_paths
        return failure._replace(detail=mend(hide(failure.detail)), stack=mend(hide(failure.stack)))

    def _with_supervisors_paths(self, text: str, spell: Callable[[str], str] = str) -> str:
        """A value may name a kept file, and a stack the code. Neither stays on this host."""
        for here, there in self._own_paths.items():
            text = text.replace(spell(here), spell(there))
        return text

    def _with_files(self, result: str | Failure) -> WithFiles:
        try:
            return WithFiles(result, self._take_new_files())
        except (InputError, OSError) as error:
            if isinstance(result, Failure):
                return WithFiles(result._replace(detail=f"{result.detail} (and {error})"), [])
            return WithFiles(failure_of(error, self._program.function)._replace(stack=""), [])

    def _take_new_files(self) -> list[PackedFile]:
        """An item's files go once they are read. The setup's stay, as it may still use them."""
        try:
            paths = sorted(path for path in self._files.rglob("*") if path.is_file())
            stamps = {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}
            new = [path for path in paths if self._sent.get(path) != stamps[path]]
            self._sent = {p: stamps[p] for p in paths if self._files / SETUP_FOLDER in p.parents}
            return pack(self._files, new, "its files", "keep less, or store them elsewhere")
        finally:
            for name in set(os.listdir(self._files)) - {SETUP_FOLDER}:
                shutil.rmtree(self._files / name, ignore_errors=True)


def _is_the_workers_fault(result: str | Failure) -> bool:
    if isinstance(result, str):
        return False
    return result.outcome is Outcome.HOST_ERROR or result.phase == OPEN_PAGE


def _raise_if_not_begun(failure: Failure, cause: BaseException | None) -> None:
    """A host error before the function's call lets the item go to another worker unasked."""
    if failure.phase not in START_STEPS or failure.outcome is not Outcome.HOST_ERROR:
        return
    if failure.missing_module:
        raise _lack_of(failure.missing_module) from None
    if isinstance(cause, HostError):
        raise NotBegun(Secrets().hide(cause.problem), cause.retry, cause.remedy) from None
    raise NotBegun(failure.detail) from None


def _lack_of(module: str) -> NotBegun:
    problem = f'there is no module "{module}", shipped or installed'
    return NotBegun(problem, False, f"install it for {sys.executable} on that worker")


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
