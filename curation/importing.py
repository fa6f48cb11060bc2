"""Add a file of terms to a backlog."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from curation import backlog
from curation.mining.messages import LANGUAGE_COLUMNS
from curation.spelling import Entry, entry_of
from supervisor import Config, InputError, connect, printable, read_table

COLUMNS = {"term": ("term", "terms"), "language": LANGUAGE_COLUMNS}
# One transaction each, so that a live run's writes get their turn during a large import.
ROWS_AT_ONCE = 10_000


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    skipped: int = 0


def import_terms(config: Config, job: str, path: Path, warn: Callable[[str], None]) -> Imported:
    result = Imported()

    def entries() -> Iterator[Entry]:
        for row in read_table(path, COLUMNS, ["term"], plain="term"):
            if row.line == 1 and row.values["term"].casefold() in LANGUAGE_COLUMNS:
                raise InputError(f"{printable(str(path))}: the header has no column 'term'")
            try:
                if row.problem:
                    raise ValueError(row.problem)
                yield entry_of(row.values["term"], row.values["language"])
            except ValueError as error:
                result.skipped += 1
                warn(f"line {row.line}: {error}")

    remaining = entries()
    while page := list(islice(remaining, ROWS_AT_ONCE)):
        with connect(config, write=True) as connection:
            added = backlog.add(connection, job, page)
        result.added += added
        result.known += len(page) - added
    if not (result.added or result.known):
        why = "no row could be imported" if result.skipped else "the file holds no terms"
        raise InputError(f"{printable(str(path))}: {why}")
    return result
