"""Imports a file of terms into a job's backlog."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from curation.backlog import store
from curation.backlog.normalize import LANGUAGE_COLUMNS, NewTerm, parse_term
from supervisor import Config, InputError, connect, printable, read_table

COLUMNS = {"term": ("term", "terms"), "language": LANGUAGE_COLUMNS}
# One transaction each, so that a live run's writes get their turn during a large import.
ROWS_AT_ONCE = 10_000


@dataclass
class ImportCounts:
    added: int = 0
    known: int = 0
    skipped: int = 0


def import_terms(
    config: Config, job: str, path: Path, encoding: str | None, warn: Callable[[str], None]
) -> ImportCounts:
    """Add the file's terms. `warn` is told of each skipped row, and of a guessed encoding."""
    counts = ImportCounts()

    def read_terms() -> Iterator[NewTerm]:
        rows = read_table(path, COLUMNS, ["term"], plain="term", encoding=encoding, warn=warn)
        for row in rows:
            if row.line == 1 and row.values["term"].casefold() in LANGUAGE_COLUMNS:
                raise InputError(f"{printable(str(path))}: the header has no column 'term'")
            try:
                if row.problem:
                    raise ValueError(row.problem)
                yield parse_term(row.values["term"], row.values["language"])
            except ValueError as error:
                counts.skipped += 1
                warn(f"skipped line {row.line}: {error}")

    remaining = read_terms()
    while page := list(islice(remaining, ROWS_AT_ONCE)):
        with connect(config, write=True) as connection:
            added = store.add(connection, job, page)
        counts.added += added
        counts.known += len(page) - added
    if not (counts.added or counts.known):
        why = "no row could be imported" if counts.skipped else "the file holds no terms"
        raise InputError(f"{printable(str(path))}: {why}")
    return counts
