"""Reads a file of rows with known answers: the job's input columns, and a column for each field."""

import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from curation.backlog.cells import parse_cell
from curation.backlog.columns import find_columns
from curation.backlog.normalize import LANGUAGE_COLUMNS, parse_term
from curation.backlog.overlay import Answer
from curation.job import CurateJob
from curation.label.job import LabelJob
from curation.label.rows import key_text
from curation.prompt.validation import AnswerValidator
from curation.sources.json_lines import is_json_lines, json_objects
from supervisor import InputError, shared

PROBLEMS_NAMED = 10
LONGEST_NAME = 60
CACHED_CELLS = 10_000


class KnownRow(NamedTuple):
    line: int
    name: str  # its term or its key
    input: Mapping[str, Any]  # what the model is shown
    known: Answer  # the fields that the file has a value for
    refusal: str | None = None  # why the job would not send it


class KnownRowReader:
    """Yields the rows that have a known value, and counts what it cannot use.

    An empty cell is "not known". An empty list is written `[]`, and no value `null`.
    """

    def __init__(self, job: CurateJob | LabelJob, warn: Callable[[str], None]) -> None:
        spec = job.prompt_spec()
        self.skipped = 0  # rows and cells, each of which `warn` is told about, up to a limit
        self._job = job
        self._warn = warn
        self._validator = AnswerValidator(spec.schema)
        # Most rows repeat the header and the values of others.
        self._parse = lru_cache(CACHED_CELLS)(partial(parse_cell, self._validator))
        self._find = lru_cache(CACHED_CELLS)(find_columns)
        self._inputs = list(job.settings.input) if isinstance(job, LabelJob) else ["term"]
        self._absent = set(self._inputs)  # the input columns that no row has had
        # A column that the model is shown can't also hold what it should answer.
        shown = set(map(shared.fold_header, self._inputs))
        self._fields = [name for name in spec.fields if shared.fold_header(name) not in shown]

    def read(self, path: Path, encoding: str | None, sheet: str | None) -> Iterator[KnownRow]:
        found = False
        for line, values, problem in self._records(path, encoding, sheet):
            try:
                row = self._row(line, values, problem)
            except ValueError as error:
                self._skip(line, error)
                continue
            if row.known:
                found = True
                yield row
        if not found:
            raise InputError(
                f"{path}: no row has a known answer; it needs the columns "
                f"{', '.join(self._inputs)}, and values for any of {', '.join(self._fields)}"
            )
        if self._absent:  # JSON Lines has no header that would have shown it.
            absent = ", ".join(sorted(self._absent))
            raise InputError(f"{path}: no row has {absent}, which the job's input names")

    def _records(
        self, path: Path, encoding: str | None, sheet: str | None
    ) -> Iterator[tuple[int, Mapping[str, Any], str | None]]:
        if is_json_lines(path):
            with shared.open_text(path, encoding or "utf-8") as file:
                yield from json_objects(file)
            return
        for row in shared.read_all_columns(
            path, self._inputs, encoding=encoding, sheet=sheet, warn=self._warn
        ):
            yield row.line, row.values, row.problem

    def _row(self, line: int, values: Mapping[str, Any], problem: str | None) -> KnownRow:
        if problem:
            raise ValueError(problem)

        def pick(names: Iterable[str]) -> dict[str, Any]:
            columns = self._find(tuple(values), tuple(names))
            return {name: values[column] for name, column in columns.items()}

        shown, known = pick(self._inputs), self._known(line, pick(self._fields))
        self._absent -= shown.keys()
        if isinstance(self._job, CurateJob):
            language = next(filter(None, pick(LANGUAGE_COLUMNS).values()), "")
            term = parse_term(key_text(shown.get("term")), str(language))
            return KnownRow(line, term.term, term.input, known)
        fitted = self._job.input_rule.fit(shown)
        names = [*pick([self._job.key_column]).values(), *shown.values()]
        name = shared.shorten(next(filter(None, map(key_text, names)), ""), LONGEST_NAME)
        return KnownRow(line, name, fitted.input, known, fitted.refusal)

    def _known(self, line: int, cells: Mapping[str, Any]) -> Answer:
        known = {}
        for name, cell in cells.items():
            try:
                if cell == "":
                    continue
                value = self._parse(name, cell) if isinstance(cell, str) else cell
                if not (error := self._validator.field_error(name, value)):
                    known[name] = value
                elif value is not None:  # In JSON, null is also how "not known" is written.
                    raise ValueError(error)
            except ValueError as error:
                self._skip(line, error)
        return known

    def _skip(self, line: int, error: ValueError) -> None:
        self.skipped += 1
        if self.skipped <= PROBLEMS_NAMED:
            self._warn(f"line {line} is not scored in full: {shared.shorten(str(error), 200)}")


def sample(rows: Iterable[KnownRow], limit: int | None) -> list[KnownRow]:
    """At most `limit` rows, in the file's order. They are drawn at random, the same every time."""
    if limit is None:
        return list(rows)
    chance = random.Random(0)
    return sorted(heapq.nsmallest(limit, rows, key=lambda _: chance.random()))
