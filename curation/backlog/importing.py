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
from curation.backlog.review import Review, ReviewCounts
from curation.backlog.stamps import STAMP_COLUMN
from supervisor import Config, InputError, Row, connect, printable, shared

TERM_COLUMNS = ("term", "terms")
# One transaction each, so that a live run's writes get their turn during a large import.
ROWS_AT_ONCE = 10_000
LINES_JUDGED = 50
_COLUMN_NAMES = {
    *LANGUAGE_COLUMNS,
    *("id", "name", "names", "word", "words", "label", "labels", "title", "text", "value"),
    *("ingredient", "ingredients", "description", "keyword", "keywords"),
}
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
    for the answered terms of a file that has the columns of an export.
    """

    config: Config
    backlog: TermBacklog
    path: Path
    encoding: str | None
    corrections: bool | None
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def run(self) -> ImportCounts:
        counts, fields = ImportCounts(), self.backlog.spec.fields
        columns = {"term": TERM_COLUMNS, STAMP_COLUMN: ()} | {
            name: (name,) for name in self._language_columns
        }
        with shared.open_table(
            self.path, columns, ["term"], plain="term", encoding=self.encoding, warn=self.warn
        ) as table:
            terms = self._read_terms(table.rows, counts)
            while page := list(islice(terms, ROWS_AT_ONCE)):
                with connect(self.config, write=True) as connection:
                    added = store.add(connection, self.backlog.job, page)
                counts.added += added
                counts.known += len(page) - added
            if not (counts.added or counts.known):
                why = "no row could be imported" if counts.skipped else "the file holds no terms"
                raise InputError(why)
        if self.corrections is not False and find_columns(table.ignored, fields):
            with shared.open_table(
                self.path,
                {"term": TERM_COLUMNS},
                ["term"],
                encoding=self.encoding,
                all_columns=True,
            ) as table:
                counts.review = self._review(row for row in table.rows if not row.problem)
        elif self.corrections:
            self.warn(f"no correction is applied: the header has none of {', '.join(fields)}")
        return counts

    @property
    def _language_columns(self) -> list[str]:
        """A column "language" is the answer's, if the schema has such a field."""
        return [name for name in LANGUAGE_COLUMNS if name not in self.backlog.spec.fields]

    def _read_terms(self, rows: Iterator[Row], counts: ImportCounts) -> Iterator[NewTerm]:
        top = list(islice(rows, LINES_JUDGED))
        if top and top[0].line == 1 and _begins_with_a_header([row.values["term"] for row in top]):
            first = printable(shared.shorten(top[0].values["term"], 120))
            raise InputError(
                f"the header has no column 'term'; line 1 reads: {first}. "
                "If that is a term, put the line 'term' above it"
            )
        for row in chain(top, rows):
            try:
                if row.problem:
                    raise ValueError(row.problem)
                if row.values[STAMP_COLUMN]:
                    counts.known += 1  # It is no new term, however a spreadsheet has spelt it.
                else:
                    yield _term_in(row, "term", self._language_columns)
            except ValueError as error:
                counts.skipped += 1
                self.warn(f"skipped line {row.line}: {error}")

    def _review(self, rows: Iterator[Row]) -> ReviewCounts | None:
        if (first := next(rows, None)) is None:
            return None
        header = list(first.values)
        review = Review(self.backlog, header, self.say, self.warn)
        fields = ", ".join(review.columns.values())
        exported = [*TERM_COLUMNS, *self.backlog.spec.fields, *PROVENANCE, *UNANSWERED_COLUMNS]
        is_export = len(find_columns(header, dict.fromkeys(exported))) == len(header)
        if not (self.corrections or review.stamp_column or is_export):
            self.warn(f"not applied: the columns {fields}; to make corrections, add --corrections")
            return None
        term_column = next(iter(find_columns(header, TERM_COLUMNS).values()))
        languages = list(find_columns(header, self._language_columns).values())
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


def _begins_with_a_header(lines: list[str]) -> bool:
    """Whether what was read as plain lines is a table, whose header would become a term."""
    if _COLUMN_NAMES.intersection(map(shared.fold_header, re.split("[,;|\t]", lines[0]))):
        return True
    with_cells = [bool(_CELL_BORDER.search(line)) for line in lines]
    return with_cells[0] and 2 * sum(with_cells) > max(len(lines), 2)


def _term_in(row: Row, term_column: str, language_columns: Sequence[str]) -> NewTerm:
    language = next(filter(None, (row.values[name] for name in language_columns)), "")
    return parse_term(row.values[term_column], language)
