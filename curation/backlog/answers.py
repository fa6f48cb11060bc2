"""Stores a model's answers under their corrections, and remembers those served before."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.backlog.tables import RowState

EARLIER_ANSWERS_KEPT = 10

# An answer's fields are those of the user's schema.
Answer = dict[str, Any]
StoredRow = sa.Row[*tuple[Any, ...]]  # a row of `terms` or `label_rows`, or some of its columns


class Provenance(NamedTuple):
    """Where an answer came from. `model` is None for a manual correction."""

    model: str | None
    prompt_version: str
    run_id: int | None
    answered_at: float


class NewAnswer(NamedTuple):
    """A model's answer as JSON, with the hash of the input that it saw. A term has no hash."""

    key: str
    answer: str
    input_hash: str | None = None


def answer_of(row: StoredRow) -> Answer | None:
    return json.loads(row.answer) if row.answer else None


def corrections_of(row: StoredRow) -> Answer:
    """The fields that were set by hand."""
    return dict(json.loads(row.corrections or row.answer)) if row.manual else {}


def is_stale(row: StoredRow) -> bool:
    """Whether the row serves an old answer while it waits for a new one."""
    return bool(row.answer) and row.state != RowState.CLOSED


def with_corrections(answer: str, corrections: Mapping[str, Any], fields: Sequence[str]) -> str:
    """A model's answer under its corrections, which also fill in `fields` that it left out."""
    if not corrections:
        return answer
    given = json.loads(answer)
    known = {**given, **corrections}
    return to_json({name: known[name] for name in (*fields, *given) if name in known})


def served_answers(row: StoredRow) -> list[str]:
    """The row's answers as JSON, from the oldest that is kept to the present one."""
    return [*json.loads(row.earlier_answers or "[]"), *filter(None, [row.answer])]


def answer_columns(row: StoredRow, answer: str) -> dict[str, str | None]:
    """The values to write so that the row serves `answer`, and remembers what it served."""
    earlier = [old for old in served_answers(row) if old != answer][-EARLIER_ANSWERS_KEPT:]
    return {
        "answer": answer,
        "earlier_answers": to_json(earlier) if earlier else None,
        "corrections": to_json(corrections_of(row)) if row.manual else None,
    }


def close_rows(
    connection: sa.Connection,
    table: sa.Table,
    job: str,
    answers: Sequence[NewAnswer],
    provenance: Provenance,
    fields: Sequence[str] = (),
) -> None:
    """Store the answers under any corrections, and close their rows.

    A row that is not open is skipped, so a duplicate answer changes nothing. So is a row whose
    input is no longer the one that was answered. `fields` are those of the schema.
    """
    if not answers:
        return
    c, by_key = table.c, {new.key: new for new in answers}
    input_hash = c.get("input_hash", sa.null().label("input_hash"))
    columns = c.id, c.key, c.state, c.answer, c.manual, c.corrections, c.earlier_answers, input_hash
    # Locked, so that a correction from another process comes wholly before this or after it.
    query = sa.select(*columns).where(c.job == job, c.key.in_(list(by_key))).order_by(c.key)
    updates = []
    for row in connection.execute(query.with_for_update()).all():
        new = by_key[row.key]
        if row.state == RowState.OPEN and row.input_hash == new.input_hash:
            answer = with_corrections(new.answer, corrections_of(row), fields)
            answered = {"answered_hash": new.input_hash} if new.input_hash else {}
            updates.append({"of_id": row.id, **answer_columns(row, answer), **answered})
    if updates:
        same = {"state": RowState.CLOSED.value, "reason": None, **provenance._asdict()}
        update = table.update().where(c.id == sa.bindparam("of_id"))
        connection.execute(update, [values | same for values in updates])


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
