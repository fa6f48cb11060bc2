"""The `database` commands: `backup`, `copy` and `panel-role`."""

import dataclasses
import re
import signal
from pathlib import Path

import click
import sqlalchemy as sa

from supervisor.cli.common import pass_config
from supervisor.cli.output import print_table
from supervisor.config.database_url import database_url
from supervisor.config.file import Config
from supervisor.errors import InputError, StepclockError
from supervisor.service import state_dir
from supervisor.store.backup import write_backup
from supervisor.store.connect import (
    backend_for,
    connect,
    connect_unmigrated,
    database_exists,
    describe,
)
from supervisor.store.sqlite_to_pg import copy_state
from supervisor.text import printable

PANEL_VIEWS = "panel_runs, panel_items"


@click.group("database")
def database_command() -> None:
    """Back the database up, copy it into PostgreSQL, or let a panel read it."""


@database_command.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE, once the new backup is verified.")
@pass_config
def backup(config: Config, file: Path, overwrite: bool) -> None:
    """Write a consistent, verified copy of the database to FILE. The service may be running."""
    backend = backend_for(config)
    if not database_exists(backend):
        raise InputError(f"there is nothing to back up: {backend.name} does not exist")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the draft is removed
    with connect_unmigrated(config) as connection:
        counts = write_backup(backend, connection, file.absolute(), overwrite=overwrite)
    print_table(("TABLE", "ROWS"), counts.items())
    click.echo(printable(f"Wrote and verified {file}, a backup of {backend.name}."))


@database_command.command("copy")
@click.argument("url")
@pass_config
def copy(config: Config, url: str) -> None:
    """Copy every table of the SQLite state into the empty PostgreSQL database at URL."""
    target = dataclasses.replace(config, database=database_url(url, config.path.parent))
    if config.shared or not target.shared:
        raise InputError("the file must still name the SQLite state, and URL must be PostgreSQL's")
    if not (source := backend_for(config)).exists():
        raise InputError(f"there is nothing to copy: {source.name} does not exist")
    lock = state_dir.try_lock(config.state_dir, service=False)
    if lock is None:
        raise StepclockError(f"stop {state_dir.describe_holder(config.state_dir)} first")
    try:
        counts = copy_state(config, target)
    finally:
        lock.close()
    print_table(("TABLE", "ROWS"), counts.items())
    click.echo(f"Now set `database` in {config.path} to that URL. The SQLite file is unchanged.")


@database_command.command("panel-role")
@click.argument("role", default="stepclock_panel")
@pass_config
def panel_role(config: Config, role: str) -> None:
    """Let ROLE read the panel views and nothing else. It is created, without login, if need be."""
    if not config.shared:
        raise InputError(
            "roles are PostgreSQL's; on SQLite, give the panel read access to the file"
        )
    if not re.fullmatch(r"[A-Za-z_][\w-]{0,62}", role, re.ASCII):
        raise InputError('a role\'s name is up to 63 letters, digits, "_" and "-"')
    with connect(config, write=True) as connection:
        quote = connection.dialect.identifier_preparer.quote_identifier
        schema = connection.execute(sa.select(sa.func.current_schema())).scalar_one()
        if not connection.scalar(sa.select(sa.func.to_regrole(quote(role)))):
            create = f"CREATE ROLE {quote(role)} NOLOGIN"
            try:
                connection.exec_driver_sql(create)
            except sa.exc.ProgrammingError as error:
                advice = f"have an administrator run {create}, and then try again"
                raise StepclockError(f"{describe(error)}; {advice}") from None
        if connection.scalar(sa.select(sa.func.has_table_privilege(role, "runs", "UPDATE"))):
            raise InputError(f"{role} has rights on the tables themselves; name another role")
        connection.exec_driver_sql(f"GRANT USAGE ON SCHEMA {quote(schema)} TO {quote(role)}")
        connection.exec_driver_sql(f"GRANT SELECT ON {PANEL_VIEWS} TO {quote(role)}")
    click.echo(f"{role} can read {PANEL_VIEWS}")
