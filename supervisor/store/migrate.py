"""Bringing each package's tables up to date, and refusing those that are newer than we are."""

import functools
import importlib
import pkgutil
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import sqlalchemy as sa

from supervisor.errors import ConfigError, DatabaseError
from supervisor.store import schema


@dataclass(frozen=True)
class Tables:
    """A package's tables. `migrations` names a package of alembic revisions, `0001_*.py` on."""

    metadata: sa.MetaData
    migrations: str


@functools.cache
def installed() -> dict[str, Tables]:
    found = {"supervisor": Tables(schema.metadata, "supervisor.store.migrations")}
    for point in entry_points(group="stepclock.tables"):
        try:
            found[point.name] = point.load()
        except Exception as error:
            raise ConfigError(f'cannot load the tables of "{point.name}": {error!r}') from error
    return found


def versions(connection: sa.Connection) -> dict[str, str | None]:
    """The revision that the database is at, for each package that is not up to date."""
    packages = installed()  # Their imports come before the transaction's first statement.
    present = set(sa.inspect(connection).get_table_names())
    behind: dict[str, str | None] = {}
    for name, tables in packages.items():
        table = sa.table(_version_table(name), sa.column("version_num"))
        current = connection.scalar(sa.select(table)) if table.name in present else None
        known = _revisions(tables)
        if current is not None and current not in known:
            raise DatabaseError(
                f"the database is newer than this program: its {name} tables are at revision "
                f"{current}, and this stepclock knows up to {known[-1]}; upgrade stepclock"
            )
        if current != known[-1]:
            behind[name] = current
    return behind


def upgrade(connection: sa.Connection) -> None:
    """The caller holds a transaction, and the lock that keeps other upgrades out."""
    for name in versions(connection):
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
