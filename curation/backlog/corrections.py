"""Checks and stores a correction: fields of one row's answer that are set by hand."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from curation.backlog.answers import Answer, answer_columns, answer_of, corrections_of, to_json
from curation.backlog.base import Backlog
from curation.backlog.cells import parse_cell
from curation.backlog.tables import RowState
from curation.prompt.spec import PromptSpec
from curation.prompt.subschemas import DEFINITIONS
from curation.prompt.validation import AnswerValidator
from supervisor import InputError


def correct(
    connection: sa.Connection,
    backlog: Backlog,
    row_id: int,
    changes: Mapping[str, Any],
    input_hash: str | None = None,
    may_be_partial: bool = True,
) -> dict[str, Any]:
    """Set fields of a row's answer, so that no model overwrites them. Returns the row's record.

    The other fields keep their values, and if it `may_be_partial`, a row that lacks some is in the
    backlog for them. `input_hash` names the input that was judged, if that may not be the present
    one. Raises InputError if the job has no such row, or a value does not fit the schema.
    """
    row = backlog.by_id(connection, row_id, lock=True)
    if row is None:
        raise InputError(f'job "{backlog.job}" has no row with the id {row_id}')
    corrections, earlier = corrections_of(row) | dict(changes), answer_of(row) or {}
    known = earlier | corrections
    answer = {name: known[name] for name in backlog.spec.fields if name in known}
    complete = answer.keys() >= set(backlog.spec.schema.get("required", ()))
    try:
        check_fields(backlog.spec, changes)
        if complete or not may_be_partial:
            AnswerValidator(backlog.spec.schema).encode(answer)
    except (ValueError, RecursionError) as error:
        raise InputError(f"nothing was changed: {error}") from None
    values: dict[str, Any] = {}
    if complete or earlier:
        values |= answer_columns(row, to_json(answer))
    if complete:
        values |= backlog.correction_columns(row, corrections, input_hash, time.time())
    values |= {"manual": True, "corrections": to_json(corrections)}
    if present_hash := backlog.input_hash_of(row):
        values["corrected_hash"] = input_hash or present_hash
    connection.execute(backlog.table.update().where(backlog.table.c.id == row_id), values)
    if not complete and row.state == RowState.CLOSED:
        backlog.reopen_ids(connection, [row_id])
    return backlog.record(connection.execute(backlog.select(backlog.table.c.id == row_id)).one())


def check_fields(spec: PromptSpec, fields: Mapping[str, Any]) -> None:
    """Raise ValueError unless each of `fields` fits the schema and can be stored."""
    if not fields:
        raise ValueError("no field is given")
    definitions = {key: spec.schema[key] for key in DEFINITIONS if key in spec.schema}
    parts = {name: part for name, part in spec.schema["properties"].items() if name in fields}
    AnswerValidator({"properties": parts, **definitions}).encode(dict(fields))


def parse_changes(spec: PromptSpec, arguments: Sequence[str]) -> Answer:
    """The fields that FIELD=VALUE arguments set. An argument may also be a JSON object."""
    validator, fields = AnswerValidator(spec.schema), {}
    try:
        for argument in arguments:
            name, equals, text = argument.partition("=")
            if argument.lstrip().startswith("{"):
                fields.update(json.loads(argument))
            elif equals and name in spec.fields:
                fields[name] = parse_cell(validator, name, text, in_sheet=False)
            else:
                raise ValueError(f'"{argument}" is not FIELD=VALUE for {", ".join(spec.fields)}')
    except (ValueError, RecursionError) as error:
        raise InputError(f"nothing was changed: {error}") from None
    return fields
