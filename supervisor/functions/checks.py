"""`check`, `doctor` and `--dry-run` for a `python` job. Each asks a child, under a clock."""

import re
from collections.abc import Mapping
from typing import Any

from supervisor.browser.settings import diagnose_browser
from supervisor.config.file import Config
from supervisor.config.sections import Limits
from supervisor.errors import ChildCrashed, InputError, OverLimit, StepclockError, StepTimeout
from supervisor.files.spool import new_spool
from supervisor.functions.packing import PackedFile
from supervisor.functions.protocol import ChildUnfit, Listing
from supervisor.functions.settings import PythonSettings
from supervisor.functions.tasks import TaskFactory
from supervisor.processes.executor.api import run_task
from supervisor.processes.protocol.task import Task
from supervisor.processes.versions.origins import is_library_file
from supervisor.runs.job import Finding
from supervisor.runs.params import without_secrets
from supervisor.runs.secrets import Secrets

NAMES_SHOWN = 1000
_FRAME = re.compile(r'File "([^"]+)", line (\d+)')


class _OnlyOnWorkers(InputError):
    """The code needs a module that this host lacks, and that only the workers have to have."""


def check(settings: PythonSettings, limits: Limits, tasks: TaskFactory) -> list[str]:
    """Import the code and read the table. Raises InputError if a run could not start."""
    warnings = [f"secrets: ${name} is not set" for name in tasks.missing_secrets]
    try:
        _ask(tasks.inspection(), tasks)
    except _OnlyOnWorkers as error:
        warnings.append(str(error))
    warnings += [f"items: {line}" for line in _read_table(tasks).warnings] if tasks.table else []
    if settings.cluster:
        _ask(tasks.packing(), tasks)
        return warnings
    caps = {"children": limits.children} | (
        {"browsers": limits.browsers} if settings.browser else {}
    )
    return warnings + [
        f"concurrency is {settings.concurrency}, but limits.{key} lets only {cap} run at once"
        for key, cap in caps.items()
        if (settings.concurrency or 0) > cap
    ]


def diagnose(settings: PythonSettings, tasks: TaskFactory) -> list[Finding]:
    program, remedy = tasks.program, "set it where the supervisor starts"
    findings = [
        Finding("secrets", False, f"${n} is not set", remedy) for n in tasks.missing_secrets
    ]
    try:
        findings.append(Finding("function", True, ", ".join(_ask(tasks.inspection(), tasks))))
    except _OnlyOnWorkers as error:
        findings.append(Finding("function", True, str(error)))
    except StepclockError as error:
        findings.append(Finding("function", False, str(error), "correct the code or the job"))
    try:
        if tasks.table:
            total = _read_table(tasks).total
            findings.append(Finding("items", True, f"{total:,} in {tasks.table.path}"))
    except StepclockError as error:
        findings.append(Finding("items", False, str(error), "correct `items` or the file"))
    if settings.cluster:
        findings.append(_diagnose_shipping(tasks))
    elif program.browser:
        findings.append(
            Finding("browser", *diagnose_browser(program.browser, program.clocks.setup))
        )
    return findings


def _diagnose_shipping(tasks: TaskFactory) -> Finding:
    try:
        files: list[PackedFile] = _ask(tasks.packing(), tasks)
    except StepclockError as error:
        return Finding("ship", False, str(error), "correct `ship` or the folder")
    size = sum(len(file.data) for file in files)
    return Finding("ship", True, f"each worker is sent {len(files):,} files, of {size:,} bytes")


def dry_run(
    job: str, config: Config, tasks: TaskFactory, options: Mapping[str, Any], *, resume: bool
) -> str:
    """Name the items that a run would do. Of the user's functions, only `items` is called."""
    from supervisor.functions.planning import only_item
    from supervisor.functions.selection import start_selection
    from supervisor.store.connect import connect
    from supervisor.store.queries import results

    names: list[str] = []
    count, warnings = 0, []
    try:
        signature, *_ = _ask(tasks.inspection(), tasks)
    except _OnlyOnWorkers as error:
        signature, warnings = tasks.program.function, [str(error)]
    with new_spool() as spool:
        if tasks.program.has_items:
            warnings += _ask(tasks.listing(spool), tasks).warnings
        else:
            spool.append([only_item(tasks.program)])
        with connect(config) as connection:
            earlier = results.earlier_runs(connection, job)
            selection = start_selection(earlier, without_secrets(options, Secrets()), resume=resume)
            for page in spool.pages():
                if not selection.takes_all:
                    known = results.histories(connection, job, [item.name for item in page])
                    page = selection.choose(page, known)
                names += [item.name for item in page[: NAMES_SHOWN - len(names)]]
                count += len(page)
    selection.require_all_found()
    more = [f"and {count - len(names):,} more"] if count > len(names) else []
    notes = [f"warning: {line}" for line in warnings]
    return "\n".join([*names, *more, *notes, f"calls of {signature}: {count:,}"])


def _read_table(tasks: TaskFactory) -> Listing:
    with new_spool() as spool:
        listing: Listing = _ask(tasks.listing(spool), tasks)
    return listing


def _ask(task: Task, tasks: TaskFactory) -> Any:
    """Run the task. A fault of the user's code is an InputError that names its line."""
    program = tasks.program
    try:
        return run_task(task)
    except ChildUnfit as error:
        if (module := error.failure.missing_module) and tasks.calls_no_code_here:
            raise _OnlyOnWorkers(
                f'the code was not tried, as this host has no module "{module}"; '
                "each worker needs it"
            ) from None
        frames = _FRAME.findall(error.failure.stack)[::-1]
        problem = str(error)
    except (StepTimeout, ChildCrashed, OverLimit) as error:
        frames = _FRAME.findall(getattr(error, "stack", "") or str(error.__cause__ or ""))
        problem = f"{program.function}: {error}"
    own = (f" ({path}, line {line})" for path, line in frames if _is_own(path, program.folder))
    place = next(own, "")
    secrets = Secrets()
    secrets.add(program.secret_values())
    raise InputError(secrets.hide(problem.removesuffix(place) + place))


def _is_own(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") and not is_library_file(path)
