"""Exports a job's terms as CSV or JSON Lines."""

import shutil
import tempfile
from collections.abc import Sequence
from typing import TextIO

import sqlalchemy as sa

from curation.backlog import overlay
from curation.backlog.tables import TermState
from supervisor import Config, InputError, connect, write_rows

UNANSWERED_COLUMNS = ("term", "language", "frequency", "tries", "reason")
PROVENANCE = ("language", "frequency", "manual", "model", "prompt_version", "run", "answered_at")


def export_terms(
    config: Config,
    job: str,
    out: TextIO,
    *,
    format: str,
    state: TermState,
    fields: Sequence[str],
    provenance: bool,
) -> None:
    """Write the terms in `state` to `out`, in flat memory. `fields` are the schema's.

    The rows go through a temporary file. A reader that pauses, such as a pager, would otherwise
    hold the database's snapshot open, and SQLite's write-ahead log would grow without bound.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        try:
            with connect(config) as connection:
                if state is TermState.CLOSED:
                    _write_answers(connection, job, spool, format, fields, provenance)
                else:
                    rows = (term._asdict() for term in overlay.in_state(connection, job, state))
                    write_rows(spool, rows, format, UNANSWERED_COLUMNS)
            spool.seek(0)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise InputError(f"can't write in {folder}: {error.strerror}; set TMPDIR") from None
        shutil.copyfileobj(spool, out)


def _write_answers(
    connection: sa.Connection,
    job: str,
    out: TextIO,
    format: str,
    fields: Sequence[str],
    provenance: bool,
) -> None:
    fields = list(dict.fromkeys([*fields, *overlay.fields_in_use(connection, job)]))
    # A provenance column gets an underscore if the schema has a field of its name, such as "model".
    extra = {f"_{name}" if name in fields else name: name for name in PROVENANCE if provenance}
    rows = (
        {
            "term": term.term,
            **(term.answer or {}),
            **{column: getattr(term, name) for column, name in extra.items()},
        }
        for term in overlay.in_state(connection, job, TermState.CLOSED)
    )
    write_rows(out, rows, format, ["term", *fields, *extra])
