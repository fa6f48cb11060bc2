"""`doctor`'s checks of the database: it opens, is undamaged, and has our tables and guards."""

from collections.abc import Iterator

from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.runs.job import Finding
from supervisor.store import migrate
from supervisor.store.backends.base import Backend, count_rows
from supervisor.store.connect import (
    backend_for,
    connect,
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
            yield Finding("database", True, f"{backend.name}, not created yet")
            return
        yield from _check_existing(backend)
    except StepclockError as error:
        yield Finding("database", False, str(error), "check `database`, the server and your rights")


def _check_existing(backend: Backend) -> Iterator[Finding]:
    """Stop at damage or at another program's table, so that such a database is never migrated."""
    with connect_unmigrated(backend):
        pass  # A database that cannot be reached must not be called damaged.
    if backend.shares_sessions():
        detail = "a pooler gives several connections one session, and with it an owner's rights"
        yield Finding("database pooler", False, detail, "set its pool_mode to session")
        return

    integrity = _check_integrity(backend)
    yield integrity
    if not integrity.ok:
        return

    with connect_unmigrated(backend) as connection:
        behind = migrate.outdated_packages(connection)
        clash = migrate.find_name_clash(connection, behind)
    if clash:
        yield Finding("database tables", False, clash, migrate.USE_OWN_DATABASE)
    elif migrate.is_blank(behind):
        yield Finding("database", True, f"{backend.name}, with no tables yet")
    else:
        yield from _check_tables(backend)


def _check_integrity(backend: Backend) -> Finding:
    try:
        with connect_unmigrated(backend) as connection:
            checked = backend.check_integrity(connection, migrate.present_tables(connection))
    except StepclockError as error:
        detail = f"{backend.name} cannot be read whole: {describe(error.__cause__ or error)}"
        return Finding("database integrity", False, detail, f"if it is damaged, {RESTORE}")
    return Finding("database integrity", True, checked)


def _check_tables(backend: Backend) -> Iterator[Finding]:
    with connect(backend.config) as connection:
        problems = find_differences(connection)
        if guards := backend.missing_guards(connection):
            problems.append(f"guard triggers are missing or disabled: {', '.join(guards)}")
        if problems:
            remedy = f"undo the change, or {RESTORE}"
            yield Finding("database tables", False, "; ".join(problems), remedy)
            return
        runs = count_rows(connection, ["runs"])["runs"]
    yield Finding("database tables", True, "the columns, unique indexes and guards are stepclock's")
    yield Finding("database", True, f"{backend.name}, {runs} runs")
