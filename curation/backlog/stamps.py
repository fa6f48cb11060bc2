"""The `_review_id` of an export, which names a row, and the answer and input that it showed.

An import compares each cell with that answer, and not with the present one, so an answer that came
after the export does not make the old cells look edited.
"""

import hashlib
import re
from typing import NamedTuple

from curation.backlog.answers import StoredRow, served_answers

STAMP_COLUMN = "_review_id"
# It begins with a letter, so that no spreadsheet takes it for a number or a date.
_STAMP = re.compile(r"r(\d{1,18})-([0-9a-f]{8})(?:-([0-9a-f]{16}))?")


class Stamp(NamedTuple):
    row_id: int
    answer_hash: str
    input_hash: str | None


def stamp_of(row: StoredRow, input_hash: str | None) -> str:
    return "-".join(filter(None, [f"r{row.id}", _hash(row, row.answer or "{}"), input_hash]))


def parse_stamp(cell: str) -> Stamp | None:
    match = _STAMP.fullmatch(cell.lower())
    return Stamp(int(match[1]), match[2], match[3]) if match else None


def exported_answer(row: StoredRow, stamp: Stamp) -> str | None:
    """The JSON of the answer that the export showed, or None if this row remembers no such one."""
    known = [*served_answers(row), "{}"]
    return next((answer for answer in known if _hash(row, answer) == stamp.answer_hash), None)


def _hash(row: StoredRow, answer: str) -> str:
    """Hash an answer with its row's key, so that a stamp from another database fits no row."""
    return hashlib.sha256(f"{row.key}\0{answer}".encode()).hexdigest()[:8]
