"""`doctor`'s checks of the database: it opens, is undamaged, and has our tables and guards."""

from collections.abc import Iterator

from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.runs.job import Finding
from supervisor.service.monitoring.snapshot import read_snapshot
from supervisor.service.state_dir import SNAPSHOT
from supervisor.store import migrate
from supervisor.store.backends.base import Backend, count_rows
from supervisor.store.connect import (
    backend_for,
    connect_unmigrated,
    database_exists,
    describe,
)
from supervisor.store.table_check import find_differences

RESTORE = "restore a backup"


def check_database(config: Config) -> Iterator[Finding]:
    try:
        backend = backend_for(config)
        if not database_exists(backend):
            yield _check_unused(backend, "not created yet")
            return
        yield from _check_existing(backend)
    except StepclockError as error:
        yield Finding("database", False, str(error), "check `database`, the server and your rights")


def _check_existing(backend: Backend) -> Iterator[Finding]:
    """Check a database, up to the first check that fails. Nothing is written or migrated."""
    with connect_unmigrated(backend.config):
        pass  # A database that cannot be reached must not be called damaged.
    if backend.shares_sessions():
        detail = "a pooler gives several connections one session, and with it an owner's rights"
        yield Finding("database pooler", False, detail, "set its pool_mode to session")
        return

    integrity = _check_integrity(backend)
    yield integrity
    if not integrity.ok:
        return

    with connect_unmigrated(backend.config) as connection:
        behind = migrate.outdated_packages(connection)
        clash = migrate.find_name_clash(connection, behind)
    if clash:
        yield Finding("database tables", False, clash, migrate.USE_OWN_DATABASE)
    elif migrate.is_blank(behind):
        yield _check_unused(backend, "with no tables yet")
    else:
        yield from _check_tables(backend)


def _check_unused(backend: Backend, state: str) -> Finding:
    """Check an empty database, which is fine unless the service's last snapshot shows runs."""
    folder = backend.config.state_dir
    try:
        snapshot = read_snapshot((folder / SNAPSHOT).read_bytes())
    except OSError:  # There is none, or the check of state_dir reports it.
        snapshot = None
    if snapshot and any(job.last for job in snapshot.jobs):
        detail = f"{backend.name} is missing or empty, but {folder} shows that jobs have run"
        return Finding("database", False, detail, f"check `database`, or {RESTORE}")
    return Finding("database", True, f"{backend.name}, {state}")


def _check_integrity(backend: Backend) -> Finding:
    try:
        with connect_unmigrated(backend.config) as connection:
            checked = backend.check_integrity(connection, migrate.present_tables(connection))
    except StepclockError as error:
        detail = f"{backend.name} cannot be read whole: {describe(error.__cause__ or error)}"
        return Finding("database integrity", False, detail, f"if it is damaged, {RESTORE}")
    return Finding("database integrity", True, checked)


def _check_tables(backend: Backend) -> Iterator[Finding]:
    with connect_unmigrated(backend.config) as connection:
        outdated = ", ".join(migrate.outdated_packages(connection))
        problems = find_differences(connection)
        if guards := backend.missing_guards(connection):
            problems.append(f"guard triggers are missing or disabled: {', '.join(guards)}")
        if problems:
            remedy = f"undo the change, or {RESTORE}"
            yield Finding("database tables", False, "; ".join(problems), remedy)
            return
        runs = count_rows(connection, ["runs"])["runs"]
    detail = "the columns, unique indexes and guards are stepclock's"
    if outdated:
        detail = f"those of {outdated} will be migrated at the next start, and are not compared yet"
    yield Finding("database tables", True, detail)
    yield Finding("database", True, f"{backend.name}, {runs} runs")
