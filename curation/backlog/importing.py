"""Imports a file of terms into a job's backlog, and the edits of an export as corrections."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import sqlalchemy as sa

from curation.backlog import store
from curation.backlog.answers import StoredRow
from curation.backlog.columns import find_columns
from curation.backlog.exporting import PROVENANCE, UNANSWERED_COLUMNS
from curation.backlog.normalize import LANGUAGE_COLUMNS, NewTerm, parse_term
from curation.backlog.overlay import TermBacklog
from curation.backlog.review import Review, ReviewCounts, field_columns, stamp_column
from supervisor import Config, InputError, Row, connect, printable, shared

TERM_COLUMNS = ("term", "terms")
# One transaction each, so that a live run's writes get their turn during a large import.
ROWS_AT_ONCE = 10_000
LINES_JUDGED = 50
TITLE_LINES = 3
_TERM: dict[str, tuple[str, ...]] = {"term": TERM_COLUMNS}
_COLUMN_NAMES = {
    *LANGUAGE_COLUMNS,
    *("id", "name", "names", "word", "words", "label", "labels", "title", "text", "value"),
    *("ingredient", "ingredients", "description", "keyword", "keywords"),
}
_SEPARATOR = re.compile(r"[,;|\t]")
# Not the comma of "salt, iodised" or of "1,2-propanediol".
_CELL_BORDER = re.compile(r"[\t|]|;\S|(?<!\d),\S")


@dataclass
class ImportCounts:
    added: int = 0
    known: int = 0
    skipped: int = 0
    review: ReviewCounts | None = None


@dataclass(frozen=True, kw_only=True)
class TermImport:
    """One `terms import`. `say` gets each correction, and `warn` all that is skipped or assumed.

    `corrections` says whether cells of the answer's fields are read. If it is None, they are read
    for the answered terms of a file that is an export.
    """

    config: Config
    backlog: TermBacklog
    path: Path
    encoding: str | None
    corrections: bool | None
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def run(self) -> ImportCounts:
        fields = self.backlog.spec.fields
        with shared.open_table(
            self.path, _TERM, ["term"], plain="term", encoding=self.encoding
        ) as table:
            header = table.ignored
            if table.is_plain:
                _refuse_a_header(list(islice(table.rows, LINES_JUDGED)))
        is_review = _is_export(header, fields) if self.corrections is None else self.corrections
        # In a review, a column "language" is the answer's, if the schema has such a field.
        languages = [name for name in LANGUAGE_COLUMNS if not (is_review and name in fields)]
        counts = self._add_terms(languages, stamp_column(header))
        unread = [name for name in fields if name not in languages]
        if not (edited := ", ".join(field_columns(header, unread).values())):
            if self.corrections:
                self.warn(f"no correction is applied: the header has none of {', '.join(fields)}")
        elif is_review:
            with shared.open_table(
                self.path, _TERM, ["term"], encoding=self.encoding, all_columns=True
            ) as table:
                rows = (row for row in table.rows if not row.problem)
                counts.review = self._review(rows, languages)
        elif self.corrections is None:
            self.warn(f"not applied: the columns {edited}; to make corrections, add --corrections")
        return counts

    def _add_terms(self, languages: list[str], stamp: str | None) -> ImportCounts:
        counts = ImportCounts()
        columns = _TERM | {name: (name,) for name in (*languages, stamp) if name}
        with shared.open_table(
            self.path, columns, ["term"], plain="term", encoding=self.encoding, warn=self.warn
        ) as table:
            terms = self._read_terms(table.rows, counts, languages, stamp)
            for page in shared.batched(terms, ROWS_AT_ONCE):
                with connect(self.config, write=True) as connection:
                    added = store.add(connection, self.backlog.job, page)
                counts.added += added
                counts.known += len(page) - added
            if not (counts.added or counts.known):
                why = "no row could be imported" if counts.skipped else "the file holds no terms"
                raise InputError(why)
        return counts

    def _read_terms(
        self, rows: Iterator[Row], counts: ImportCounts, languages: list[str], stamp: str | None
    ) -> Iterator[NewTerm]:
        for row in rows:
            try:
                if row.problem:
                    raise ValueError(row.problem)
                if stamp and row.values[stamp]:
                    counts.known += 1  # It is no new term, however a spreadsheet has spelt it.
                else:
                    yield _term_in(row, "term", languages)
            except ValueError as error:
                counts.skipped += 1
                self.warn(f"skipped line {row.line}: {error}")

    def _review(self, rows: Iterator[Row], language_names: list[str]) -> ReviewCounts | None:
        if (first := next(rows, None)) is None:
            return None
        header = list(first.values)
        review = Review(self.backlog, header, self.say, self.warn)
        term_column = next(iter(find_columns(header, TERM_COLUMNS).values()))
        languages = list(find_columns(header, language_names).values())
        with connect(self.config) as connection:
            ambiguous = set() if languages else self.backlog.keys_in_several_languages(connection)

        def find(connection: sa.Connection, row: Row) -> StoredRow | None:
            term = _term_in(row, term_column, languages)
            if term.key in ambiguous:
                raise ValueError("the term is in several languages, and the file names none")
            stored = self.backlog.find(connection, term)
            has_cells = any(row.values[column] for column in review.columns.values())
            if stored and not stored.answer and has_cells and not self.corrections:
                raise ValueError("it has no answer to correct; to set one, add --corrections")
            return stored

        review.apply_all(self.config, chain([first], rows), term_column, find)
        return review.counts


def _is_export(header: list[str], fields: list[str]) -> bool:
    """Whether the columns beside `term` are an export's.

    A list of terms may have a column that is named like a field, and must not overrule the model.
    """
    found, wanted = set(map(shared.fold_header, header)), set(map(shared.fold_header, fields))
    further = set(map(shared.fold_header, (*PROVENANCE, *UNANSWERED_COLUMNS)))
    return bool(stamp_column(header)) or wanted <= found <= wanted | further


def _refuse_a_header(top: list[Row]) -> None:
    """Raise InputError if plain lines are really a table, whose header would become a term."""
    lines = [row.values["term"] for row in top]
    for position, row in enumerate(top[: TITLE_LINES + 1]):
        if _is_a_header(lines[position:], is_first=not position):
            text = printable(shared.shorten(lines[position], 120))
            raise InputError(
                f"the header has no column 'term'; line {row.line} reads: {text}. "
                "If that is a term, make 'term' the first line"
            )


def _is_a_header(lines: list[str], is_first: bool) -> bool:
    """Whether the first of `lines` heads the others. Below a title, doubt makes it a term."""
    names = [shared.fold_header(name) for name in _SEPARATOR.split(lines[0])]
    names_a_column = not _COLUMN_NAMES.isdisjoint(names)
    if len(names) == 1:
        return is_first and names_a_column
    # "Paper, label" is a term if the lines below it have no comma.
    border = _SEPARATOR if names_a_column and is_first else _CELL_BORDER
    with_cells = [bool(border.search(line)) for line in lines]
    if names_a_column:
        return with_cells[0] and 2 * sum(with_cells) > len(lines)
    return is_first and with_cells[0] and 2 * sum(with_cells) > max(len(lines), 2)


def _term_in(row: Row, term_column: str, language_columns: Sequence[str]) -> NewTerm:
    language = next(filter(None, (row.values[name] for name in language_columns)), "")
    return parse_term(row.values[term_column], language)
