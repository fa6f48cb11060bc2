"""Lays corrections over a model's answers, and keeps the answers that were served before."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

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
    return bool(row.answer) and row.state != "closed"


def with_corrections(answer: str, corrections: Mapping[str, Any]) -> str:
    """A model's answer, with each of its fields that has a correction replaced."""
    if not corrections:
        return answer
    fields = json.loads(answer)
    return to_json({name: corrections.get(name, value) for name, value in fields.items()})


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


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
