"""Turns the rows of any source into the form in which they are stored."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from curation.backlog.columns import find_columns
from curation.backlog.normalize import MAX_TERM_LENGTH
from curation.label.inputs import InputRule
from supervisor import InputError, printable, shared, storable

MAX_KEY_LENGTH = MAX_TERM_LENGTH
MAX_ROW_LENGTH = 4 << 20
COLUMNS_NAMED = 20


class SourceRow(NamedTuple):
    place: str  # such as "line 7"
    key: str
    data: str  # JSON of all its columns
    input_hash: str
    cut: bool
    refusal: str | None


class SkippedRow(NamedTuple):
    place: str
    reason: str
    may_be_stored: bool = False  # it could not be read, so it may be any stored row


SourcePage = list[SourceRow | SkippedRow]


@dataclass
class RowParser:
    """Finds the key and the input among a row's columns, whatever their case and punctuation."""

    key: str
    rule: InputRule
    _found: set[str] = field(default_factory=set)
    _first_columns: list[str] = field(default_factory=list)

    @property
    def wanted(self) -> list[str]:
        return list(dict.fromkeys([self.key, *self.rule.columns]))

    def parse(self, place: str, values: Mapping[str, Any]) -> SourceRow | SkippedRow:
        renamed = self.note_columns(values)
        named = {renamed.get(name, name): value for name, value in values.items()}
        data = storable(json.dumps(named, ensure_ascii=False, default=str))
        if len(data) > MAX_ROW_LENGTH:
            return SkippedRow(place, f"the row has over {MAX_ROW_LENGTH:,} characters", True)
        # From the JSON, so that the hash is of the input that a drain will read. NaN becomes null.
        plain = json.loads(data, parse_constant=lambda _: None)
        if not (key := key_text(plain.get(self.key))):
            return SkippedRow(place, f'the row has no "{self.key}"')
        if len(key) > MAX_KEY_LENGTH:
            return SkippedRow(place, f'its "{self.key}" has over {MAX_KEY_LENGTH} characters')
        fitted, data = self.rule.fit(plain), json.dumps(plain, ensure_ascii=False)
        return SourceRow(place, key, data, fitted.hash, fitted.cut, fitted.refusal)

    def note_columns(self, names: Iterable[str]) -> dict[str, str]:
        """Returns the job's own name for each of these columns that it wants."""
        names = list(names)
        self._first_columns = self._first_columns or names
        found = find_columns(names, self.wanted)
        self._found.update(found)
        return {column: name for name, column in found.items()}

    def require_columns(self) -> None:
        """Raise InputError if rows have come, and none had a column that the job names."""
        missing = [name for name in self.wanted if name not in self._found]
        if self._first_columns and missing:
            known = printable(", ".join(self._first_columns[:COLUMNS_NAMED]))
            known = shared.shorten(known, 500)
            raise InputError(f'the rows have no column "{missing[0]}"; they have {known}')


def key_text(value: object) -> str:
    """A key as text, so that 7, 7.0 and "7" are one row. Empty if the value can't be a key."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return storable(str(value)).strip() if isinstance(value, str | int | float) else ""
