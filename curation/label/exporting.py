"""Exports a `label` job's rows, each with its own columns and its answer's fields."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

import sqlalchemy as sa

from curation.backlog.answers import StoredRow
from curation.backlog.stamps import STAMP_COLUMN, stamp_of
from curation.backlog.tables import RowState
from curation.label.backlog import LabelBacklog
from supervisor import shared, write_rows

UNANSWERED = ("tries", "reason")
PROVENANCE = ("corrected", "model", "prompt_version", "run", "answered_at")


def write_labels(
    connection: sa.Connection,
    out: TextIO,
    *,
    backlog: LabelBacklog,
    format: str,
    state: RowState,
    provenance: bool,
) -> None:
    """Write the rows in `state`, in flat memory. Our own columns begin with an underscore."""
    fields = backlog.fields_in_use(connection)
    facts = ["stale", *(["cut"] if backlog.rule.cuts else [])]
    if backlog.further_counts(connection)["corrections_stale"]:
        facts.append("correction_stale")
    facts += [
        *(() if state is RowState.CLOSED else UNANSWERED),
        *(PROVENANCE if provenance else ()),
    ]
    ours = [*(f"_{name}" for name in facts), *([STAMP_COLUMN] if format == "csv" else [])]
    names: dict[str, None] = {}
    for stored in backlog.stream(connection, state):
        names |= dict.fromkeys(json.loads(stored.data))
    own = own_column_names(names or [backlog.key_column, *backlog.rule.columns], fields, ours)

    def as_row(row: StoredRow) -> Mapping[str, Any]:
        record = backlog.record(row)
        return {
            **(record["answer"] or {}),
            **{own[name]: value for name, value in record["row"].items() if name in own},
            **{f"_{name}": record[name] for name in facts},
            STAMP_COLUMN: stamp_of(row, row.input_hash),
        }

    rows = map(as_row, backlog.stream(connection, state))
    write_rows(out, rows, format, [*own.values(), *fields, *ours])


def own_column_names(
    names: Iterable[str], fields: Iterable[str], ours: Iterable[str]
) -> dict[str, str]:
    """The export's name for each of the source's columns.

    One that an import could take for a field, or that has the name of one of ours, gets
    `source_` first.
    """
    names, ours = list(names), set(ours)
    taken = set(map(shared.fold_header, fields))
    renamed = {}
    for name in names:
        new = name
        while shared.fold_header(new) in taken or new in ours or (new != name and new in names):
            new = f"source_{new}"
        renamed[name] = new
    return renamed
