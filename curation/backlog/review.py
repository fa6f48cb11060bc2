"""Turns the cells that a person changed in an export into corrections."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from curation.backlog.answers import (
    EARLIER_ANSWERS_KEPT,
    Answer,
    StoredRow,
    answer_of,
    corrections_of,
    served_answers,
    to_json,
)
from curation.backlog.base import Backlog
from curation.backlog.cells import is_spreadsheet_error, parse_cell, shows
from curation.backlog.columns import find_columns
from curation.backlog.corrections import check_fields, correct
from curation.backlog.stamps import STAMP_COLUMN, exported_answer, parse_stamp
from curation.prompt.validation import AnswerValidator
from supervisor import Config, InputError, Row, connect, printable, shared

# One transaction each, so that a live run's writes get their turn during a large import.
ROWS_AT_ONCE = 200
LONGEST_QUOTE = 80

# Finds the stored row that a file's row names, for one that has no stamp.
RowFinder = Callable[[sa.Connection, Row], StoredRow | None]


@dataclass
class ReviewCounts:
    applied: int = 0  # cells
    not_applied: int = 0  # cells, or whole rows that could not be read or found
    unchanged: int = 0  # rows

    def __str__(self) -> str:
        return (
            f"{self.applied:,} corrections applied, {self.not_applied:,} not applied, "
            f"{self.unchanged:,} rows unchanged"
        )


def field_columns(header: Collection[str], fields: Collection[str]) -> dict[str, str]:
    """The column of each field that has one. An export's own `_reason` is not a field `reason`."""
    return find_columns((name for name in header if name in fields or name[0] != "_"), fields)


def stamp_column(header: Collection[str]) -> str | None:
    """The column that holds the export's stamps, if there is one.

    The underscore must match, since `review_id` may be a column of the user's.
    """
    ours = (name for name in header if name[0] == "_")
    return find_columns(ours, [STAMP_COLUMN]).get(STAMP_COLUMN)


class Review:
    """One import of an edited export. `say` gets a line for each cell applied, `warn` the rest.

    A row with a stamp is compared with the answer that was exported. One without is compared with
    every answer that the row remembers, and a cell that shows an earlier one is not applied.
    """

    def __init__(
        self,
        backlog: Backlog,
        header: Collection[str],
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self.counts = ReviewCounts()
        self.columns = field_columns(header, backlog.spec.fields)
        self.stamp_column = stamp_column(header)
        self._backlog = backlog
        self._validator = AnswerValidator(backlog.spec.schema)
        self._say = say
        self._warn = warn
        self._applied: list[str] = []
        self._set: dict[tuple[int, str], int] = {}  # the line that set each row's field

    def stamp_in(self, row: Row) -> str:
        return row.values[self.stamp_column] if self.stamp_column else ""

    def apply_all(self, config: Config, rows: Iterator[Row], key: str, find: RowFinder) -> None:
        """Apply each row's edits. `key` is the column that names a row."""
        for page in shared.batched(rows, ROWS_AT_ONCE):
            with connect(config, write=True) as connection:
                for row in page:
                    self._apply(connection, row, row.values[key], find)
            # Only now that it is committed.
            for line in self._applied:
                self._say(printable(line))
            self._applied.clear()

    def _apply(self, connection: sa.Connection, row: Row, name: str, find: RowFinder) -> None:
        try:
            if row.problem:
                raise ValueError(row.problem)
            stored, baselines, input_hash = self._identify(connection, row, name, find)
        except ValueError as error:
            self._refuse(row, name, str(error))
            return
        refused = self.counts.not_applied
        changes: Answer = {}
        for field, column in self.columns.items():
            try:
                changes |= self._edit(stored, baselines, field, row.values[column])
            except (ValueError, RecursionError) as error:
                self._refuse(row, name, str(error))
        if not changes:
            self.counts.unchanged += refused == self.counts.not_applied
            return
        try:
            correct(connection, self._backlog, stored.id, changes, input_hash)
        except InputError as error:
            self._refuse(row, name, str(error))
            return
        changed_since = input_hash not in (None, self._backlog.input_hash_of(stored))
        note = " (its input has changed since the export)" if changed_since else ""
        for field, value in changes.items():
            self.counts.applied += 1
            self._set[stored.id, field] = row.line
            self._applied.append(
                f"line {row.line}, {_short(name)}: {field} = {_quote(value)}{note}"
            )

    def _identify(
        self, connection: sa.Connection, row: Row, name: str, find: RowFinder
    ) -> tuple[StoredRow, list[Answer], str | None]:
        """The stored row, the answers that the export may have shown, and its input's hash."""
        if not (cell := self.stamp_in(row)):
            if (stored := find(connection, row)) is None:
                raise ValueError("the job has no such row")
            return stored, [*map(json.loads, served_answers(stored))] or [{}], None
        if (stamp := parse_stamp(cell)) is None:
            raise ValueError(f"its {STAMP_COLUMN} is damaged")
        if (stored := self._backlog.by_id(connection, stamp.row_id)) is None:
            raise ValueError("the job has no such row any more")
        # By the stamp, since a spreadsheet turns the key 007 into 7, which may be another row's.
        if not shows(name, self._backlog.name_of(stored)):
            raise ValueError(f"its {STAMP_COLUMN} is another row's; was one column sorted alone?")
        if (exported := exported_answer(stored, stamp)) is None:
            raise ValueError("the export is too old, or from another database; export again")
        return stored, [json.loads(exported)], stamp.input_hash

    def _edit(self, stored: StoredRow, baselines: list[Answer], field: str, cell: str) -> Answer:
        """The correction that the cell makes, if any. Raises ValueError if it can't be applied."""
        *earlier, latest = baselines
        if self._shows(cell, latest, field):
            return {}
        if is_spreadsheet_error(cell):
            raise ValueError(f"{field}: the cell holds the spreadsheet's error {cell}")
        if any(self._shows(cell, answer, field) for answer in earlier):
            raise ValueError(
                f"{field}: {_quote(cell)} is what the row had before, so it may be no edit; "
                f"use `set`, or an export that has the column {STAMP_COLUMN}"
            )
        if len(earlier) >= EARLIER_ANSWERS_KEPT:
            raise ValueError(
                f"{field}: the row has had too many answers to tell an edit from an old one; "
                f"use `set`, or an export that has the column {STAMP_COLUMN}"
            )
        value = parse_cell(self._validator, field, cell)
        check_fields(self._backlog.spec, {field: value})
        if _holds(corrections_of(stored), field, value):
            return {}  # The file has been imported before.
        if line := self._set.get((stored.id, field)):
            now = (answer_of(stored) or corrections_of(stored)).get(field)
            raise ValueError(f"{field}: line {line} has set it to {_quote(now)}")
        return {field: value}

    def _shows(self, cell: str, answer: Answer, field: str) -> bool:
        if shows(cell, answer.get(field)):
            return True
        try:
            return _holds(answer, field, parse_cell(self._validator, field, cell))
        except ValueError:
            return False

    def _refuse(self, row: Row, name: str, reason: str) -> None:
        self.counts.not_applied += 1
        reason = shared.shorten(reason, 4 * LONGEST_QUOTE)
        self._warn(printable(f"not applied: line {row.line}, {_short(name)}: {reason}"))


def _holds(answer: Mapping[str, Any], field: str, value: Any) -> bool:
    # Python takes True for 1, and JSON does not.
    same_kind = isinstance(answer.get(field), bool) == isinstance(value, bool)
    return field in answer and same_kind and answer[field] == value


def _short(name: str) -> str:
    return shared.shorten(name, LONGEST_QUOTE) or "(no key)"


def _quote(value: Any) -> str:
    return shared.shorten(to_json(value), LONGEST_QUOTE)
