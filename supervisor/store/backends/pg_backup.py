"""Backs up PostgreSQL with pg_dump, and verifies the archive by reading it with pg_restore."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from supervisor.clocks.limits import MAINTENANCE_LIMIT
from supervisor.config.database_url import libpq_url
from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.store.backends.base import count_rows
from supervisor.text import scrub

_END_OF_ROWS = b"\\.\n"


def dump(
    config: Config, connection: sa.Connection, path: Path, tables: Iterable[str]
) -> dict[str, int]:
    """Dump the current schema as `connection` sees it. Returns the rows in each of `tables`."""
    schema = sa.func.current_schema()
    snapshot, schema_name = connection.execute(
        sa.select(sa.func.pg_export_snapshot(), schema)
    ).one()
    counts = count_rows(connection, tables)

    # The password goes by the environment, since any user can read a program's arguments.
    target = conninfo_to_dict(libpq_url(config.database))
    password = target.pop("password", None)
    env = {"PGPASSWORD": str(password)} if password else {}
    quote = connection.dialect.identifier_preparer.quote_identifier
    options = [
        *("--format=custom", "--no-password", f"--file={path}", f"--snapshot={snapshot}"),
        f"--schema={quote(schema_name)}",
        f"--lock-wait-timeout={config.db_clock * 1000:.0f}",
        f"--dbname={make_conninfo('', **target)}",
    ]
    for _ in _output_of("pg_dump", options, env):
        pass

    archived = _count_archived_rows(path)
    for table, rows in counts.items():
        name = connection.scalar(sa.text(_QUALIFIED_NAME), {"table": table})
        if (found := archived.get(name, "none")) != rows:
            raise DatabaseError(f'"{table}" has {rows} rows, and its copy has {found}')
    return counts


_QUALIFIED_NAME = "SELECT quote_ident(current_schema()) || '.' || quote_ident(:table)"


def _count_archived_rows(path: Path) -> dict[str, int]:
    """Unpack every table of the archive as COPY text, which has one line for each row."""
    counts: Counter[str] = Counter()
    table = None
    for line in _output_of("pg_restore", ["--data-only", "--file=-", str(path)], {}):
        if table is None:
            if line.startswith(b"COPY "):
                table = line.removeprefix(b"COPY ").partition(b" (")[0].decode(errors="replace")
                counts[table] = 0
        elif line == _END_OF_ROWS:
            table = None
        else:
            counts[table] += 1
    return dict(counts)


def _output_of(name: str, options: list[str], env: dict[str, str]) -> Iterator[bytes]:
    """Run a client program under a deadline, and yield its lines. Raises if it fails."""
    program = shutil.which(name)
    if program is None:
        raise DatabaseError(f"{name} is not on PATH; install postgresql-client")
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [program, *options], stdout=subprocess.PIPE, stderr=errors, env=os.environ | env
        ) as process,
    ):
        deadline = threading.Timer(MAINTENANCE_LIMIT, process.kill)
        deadline.start()
        try:
            yield from process.stdout or ()
            status = process.wait()
            overran = deadline.finished.is_set()
        finally:
            deadline.cancel()
            process.kill()
        if status:
            errors.seek(0)
            said = f"no end in {MAINTENANCE_LIMIT:g} s" if overran else errors.read(1000)
            raise DatabaseError(f"{name} failed: {scrub(' '.join(said.split())) or status}")
