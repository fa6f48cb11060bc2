"""Migrates each package's tables with alembic, and refuses a database that is newer than we are."""

import functools
import importlib
import pkgutil
from collections.abc import Container, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import sqlalchemy as sa

from supervisor.errors import DatabaseError
from supervisor.plugins import load_entry_point
from supervisor.store import schema

USE_OWN_DATABASE = "give stepclock a database or a schema of its own"


@dataclass(frozen=True)
class Tables:
    """A package's tables. `migrations` names a package of alembic revisions, `0001_*.py` on."""

    metadata: sa.MetaData
    migrations: str


@functools.cache
def installed() -> dict[str, Tables]:
    """The tables of the supervisor and of each plug-in, by the package's name."""
    found = {"supervisor": Tables(schema.metadata, "supervisor.store.migrations")}
    for point in entry_points(group="stepclock.tables"):
        found[point.name] = load_entry_point(point, "the tables of")
    return found


def declared_tables(but: Container[str] = ()) -> list[sa.Table]:
    """The tables of every package `but` these, each after those that it refers to."""
    packages = [found for name, found in installed().items() if name not in but]
    return [table for found in packages for table in found.metadata.sorted_tables]


def present_tables(connection: sa.Connection) -> list[str]:
    """The names of the declared tables that the database has."""
    declared = declared_tables()
    present = sa.inspect(connection).get_table_names()
    return [table.name for table in declared if table.name in present]


def newest_revision(package: str) -> str:
    return _revisions(installed()[package])[-1]


def stored_revisions(connection: sa.Connection) -> dict[str, str | None]:
    """Each installed package's revision in the database, or None if it was never migrated."""
    packages = installed()  # Import them first: an idle transaction is on a clock.
    present = set(sa.inspect(connection).get_table_names())
    tables = {name: sa.table(_version_table(name), sa.column("version_num")) for name in packages}
    return {
        name: connection.scalar(sa.select(table)) if table.name in present else None
        for name, table in tables.items()
    }


def missing_tables(connection: sa.Connection) -> list[str]:
    """The tables that a migrated package must have, and that the database lacks.

    At another revision than ours, a package may have fewer tables than it declares, but not none.
    """
    revisions, present = stored_revisions(connection), present_tables(connection)
    missing: list[str] = []
    for name, revision in revisions.items():
        declared = installed()[name].metadata.tables
        absent = [table for table in declared if table not in present]
        if revision == newest_revision(name) or (revision and len(absent) == len(declared)):
            missing += absent
    return missing


def outdated_packages(connection: sa.Connection) -> dict[str, str | None]:
    """Each package that needs a migration, with its revision in the database, if it has one."""
    behind: dict[str, str | None] = {}
    for name, current in stored_revisions(connection).items():
        known = _revisions(installed()[name])
        if current is not None and current not in known:
            raise DatabaseError(
                f"the database is newer than this program: its {name} tables are at revision "
                f"{current}, and this stepclock knows up to {known[-1]}; upgrade stepclock"
            )
        if current != known[-1]:
            behind[name] = current
    return behind


def is_blank(outdated: Mapping[str, str | None]) -> bool:
    """Whether no package has ever been migrated in the database."""
    return outdated == dict.fromkeys(installed())


def find_name_clash(connection: sa.Connection, outdated: Mapping[str, str | None]) -> str | None:
    """Describe the tables that a package has yet to create, and whose names are taken."""
    present = sa.inspect(connection).get_table_names()
    new = [installed()[name] for name, revision in outdated.items() if revision is None]
    taken = [f'"{name}"' for found in new for name in found.metadata.tables if name in present]
    return f"stepclock did not create the table {', '.join(taken)}" if taken else None


def upgrade(connection: sa.Connection) -> None:
    """Apply the missing revisions. The caller holds a transaction and the schema lock."""
    for name in outdated_packages(connection):
        # Alembic takes longer to import than most commands take to run.
        from alembic import command, config

        folder = _folder(installed()[name])
        settings = config.Config(
            attributes={"connection": connection, "version_table": _version_table(name)}
        )
        settings.set_main_option("path_separator", "newline")
        places = {
            "script_location": Path(__file__).with_name("alembic"),
            "version_locations": folder,
        }
        for key, path in places.items():
            settings.set_main_option(key, str(path).replace("%", "%%"))
        command.upgrade(settings, "head")


def _version_table(name: str) -> str:
    return f"stepclock_version_{name}"


def _folder(tables: Tables) -> str:
    return importlib.import_module(tables.migrations).__path__[0]


def _revisions(tables: Tables) -> list[str]:
    names = (module.name for module in pkgutil.iter_modules([_folder(tables)]))
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit())
