"""Reads terms and their answers, for a drain, the commands and `resolve`."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.backlog import store
from curation.backlog.answers import Answer as Answer
from curation.backlog.answers import Provenance, StoredRow, answer_of, corrections_of, is_stale
from curation.backlog.base import Backlog, BacklogRow
from curation.backlog.normalize import NewTerm
from curation.backlog.tables import RowState, terms
from curation.prompt.spec import PromptSpec
from supervisor import iso

_c = terms.c


class TermRecord(NamedTuple):
    """One term. Its fields are those of `terms show --json`."""

    term: str
    state: str
    answer: Answer | None
    language: str | None
    frequency: int
    tries: int
    reason: str | None
    manual: bool
    model: str | None
    prompt_version: str | None
    run: int | None
    answered_at: str | None
    stale: bool
    corrected: list[str]  # the fields that were set by hand


class TermBacklog(Backlog):
    """The terms of one curate job, the most frequent first."""

    table = terms
    priority_column = "frequency"
    page_size = 400

    def __init__(self, job: str, spec: PromptSpec, first_canary: str) -> None:
        super().__init__(job, spec)
        self._first_canary = BacklogRow(0, first_canary, {"term": first_canary}, None, 0, 0)

    def record(self, row: StoredRow) -> dict[str, Any]:
        return _record(row)._asdict()

    def name_of(self, row: StoredRow) -> str:
        return str(row.term)

    def to_ask(self, row: StoredRow) -> BacklogRow:
        shown = NewTerm(row.key, row.term, row.language).input
        return BacklogRow(row.id, row.key, shown, None, row.frequency, row.tries)

    def pick_canary(self, connection: sa.Connection, suspects: Collection[int]) -> BacklogRow:
        answered = (_c.state == RowState.CLOSED.value, ~_c.manual)
        return self._random_row(connection, *answered) or self._first_canary

    def correction_columns(
        self, row: StoredRow, corrections: Answer, input_hash: str | None, now: float
    ) -> dict[str, Any]:
        """Close the row, since a correction vouches for the term's whole answer."""
        provenance = Provenance(None, self.spec.version, None, now)
        return {"state": RowState.CLOSED.value, "reason": None, **provenance._asdict()}

    def is_settled_by_hand(self, row: StoredRow) -> bool:
        return not self.lacks_a_field(answer_of(row) or {})

    def find(self, connection: sa.Connection, term: NewTerm) -> StoredRow | None:
        """The term's row in its language, or its first row if it names no language."""
        return self.by_key(connection, store.row_keys(connection, self.job, [term])[0])

    def keys_in_several_languages(self, connection: sa.Connection) -> set[str]:
        """The keys of the terms that have more than one row."""
        query = self.select(_c.key.contains(store.LANGUAGE_MARK)).with_only_columns(_c.key)
        return {key.partition(store.LANGUAGE_MARK)[0] for key in connection.scalars(query)}


def look_up(
    connection: sa.Connection, job: str, keys: Collection[str], language: str | None = None
) -> dict[str, TermRecord]:
    """The terms with these keys, by key. Unknown keys are left out.

    With a `language`, a term's row is that language's. Until that has an answer, a row with no
    language stands in for it. A row of another language never does.
    """
    further = {key: store.key_in_language(key, language) for key in keys} if language else {}
    query = sa.select(terms).where(_c.job == job, _c.key.in_([*keys, *further.values()]))
    rows = {row.key: row for row in connection.execute(query)}
    records = {}
    for key in keys:
        found = [rows[name] for name in (further.get(key), key) if name in rows]
        if fitting := [row for row in found if not language or row.language in (None, language)]:
            records[key] = _record(min(fitting, key=lambda row: not row.answer))
    return records


def _record(row: StoredRow) -> TermRecord:
    return TermRecord(
        term=row.term,
        state=row.state,
        answer=answer_of(row),
        language=row.language,
        frequency=row.frequency,
        tries=row.tries,
        reason=row.reason,
        manual=row.manual,
        model=row.model,
        prompt_version=row.prompt_version,
        run=row.run_id,
        answered_at=iso(row.answered_at) if row.answered_at else None,
        stale=is_stale(row),
        corrected=list(corrections_of(row)),
    )
