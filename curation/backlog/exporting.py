"""Exports a job's terms as CSV or JSON Lines, and spools any export through a temporary file."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, TextIO

import sqlalchemy as sa

from curation.backlog.answers import StoredRow
from curation.backlog.overlay import TermBacklog
from curation.backlog.stamps import STAMP_COLUMN, stamp_of
from curation.backlog.tables import RowState
from supervisor import Config, InputError, connect, write_rows

UNANSWERED_COLUMNS = ("language", "frequency", "tries", "reason")
PROVENANCE = (
    *("language", "frequency", "manual", "model", "prompt_version", "run", "answered_at"),
    "stale",
)


def spooled(config: Config, out: TextIO, write: Callable[[sa.Connection, TextIO], None]) -> None:
    """Have `write` fill a temporary file from the database, and then copy that to `out`.

    A reader that pauses, such as a pager, would otherwise hold the database's snapshot open, and
    SQLite's write-ahead log would grow without bound.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        try:
            with connect(config) as connection:
                write(connection, spool)
            spool.seek(0)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise InputError(f"can't write in {folder}: {error.strerror}; set TMPDIR") from None
        shutil.copyfileobj(spool, out)


def write_terms(
    connection: sa.Connection,
    out: TextIO,
    *,
    backlog: TermBacklog,
    format: str,
    state: RowState,
    provenance: bool,
    review: bool,
) -> None:
    """Write the terms in `state`, in flat memory."""
    answered = state is RowState.CLOSED
    fields = backlog.fields_in_use(connection) if answered or review else []
    names: tuple[str, ...] = PROVENANCE if answered else UNANSWERED_COLUMNS
    if answered and not provenance:
        names = ("language",) if backlog.keys_in_several_languages(connection) else ()
    # A column gets an underscore if the schema has a field of its name, such as "model".
    extra = {f"_{name}" if name in fields else name: name for name in names}

    def as_row(row: StoredRow) -> Mapping[str, Any]:
        record = backlog.record(row)
        return {
            "term": record["term"],
            **(record["answer"] or {}),
            **{column: record[name] for column, name in extra.items()},
            STAMP_COLUMN: stamp_of(row, None) if review else None,
        }

    columns = ["term", *fields, *extra, *([STAMP_COLUMN] if review else [])]
    write_rows(out, map(as_row, backlog.stream(connection, state)), format, columns)
