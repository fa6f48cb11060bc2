"""Compares a model's answers with the known ones, field by field."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from curation.backlog.normalize import key_of
from curation.backlog.overlay import Answer
from curation.evaluation.known import KnownRow


class Confusion(NamedTuple):
    """A value that was answered in place of the known one. In a list, either may be None."""

    known: str | None
    answered: str | None


@dataclass
class FieldScore:
    """One field, over the rows that have a known value for it.

    A row with no answer counts against `agreement`, or a model could gain by failing on hard rows.
    """

    agree: int = 0
    differ: int = 0
    unanswered: int = 0
    confusions: Counter[Confusion] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)  # the known ones
    # The entries of lists: those known, those of them that were answered, and others answered.
    entries: int = 0
    entries_found: int = 0
    entries_extra: int = 0

    @property
    def rows(self) -> int:
        return self.agree + self.differ + self.unanswered

    @property
    def agreement(self) -> float:
        return self.agree / self.rows

    @property
    def baseline(self) -> float:
        """The agreement of always giving the commonest known value."""
        return max(self.values.values()) / self.rows


class Difference(NamedTuple):
    line: int
    row: str
    field: str
    known: Any
    answered: Any


def score(
    rows: Sequence[KnownRow], answers: Mapping[int, Answer], fields: Sequence[str]
) -> tuple[dict[str, FieldScore], list[Difference]]:
    """The score of each field that any row knows, and the differences. `answers` are by line."""
    scores = {name: FieldScore() for name in fields}
    differences = []
    for row in rows:
        answer = answers.get(row.line)
        for name, known in row.known.items():
            tally = scores[name]
            tally.values[_comparable(known)] += 1
            answered = None if answer is None else answer.get(name)
            if isinstance(known, list):
                _count_entries(tally, known, answered, is_answered=answer is not None)
            if answer is None:
                tally.unanswered += 1
            elif _comparable(known) == _comparable(answered):
                tally.agree += 1
            else:
                tally.differ += 1
                differences.append(Difference(row.line, row.name, name, known, answered))
                if not isinstance(known, list):
                    tally.confusions[Confusion(_comparable(known), _comparable(answered))] += 1
    return {name: tally for name, tally in scores.items() if tally.rows}, differences


def _count_entries(tally: FieldScore, known: list[Any], answered: Any, is_answered: bool) -> None:
    wanted = set(map(_comparable, known))
    given = set(map(_comparable, answered)) if isinstance(answered, list) else set()
    tally.entries += len(wanted)
    tally.entries_found += len(wanted & given)
    tally.entries_extra += len(given - wanted)
    if is_answered:
        tally.confusions.update(Confusion(entry, None) for entry in sorted(wanted - given))
        tally.confusions.update(Confusion(None, entry) for entry in sorted(given - wanted))


def _comparable(value: Any) -> str:
    """The value as JSON, without what makes no difference: case, spacing and a list's order."""
    if isinstance(value, list):
        return f"[{', '.join(sorted(set(map(_comparable, value))))}]"
    if isinstance(value, dict):
        pairs = (f"{json.dumps(name)}: {_comparable(value[name])}" for name in sorted(value))
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(key_of(value) if isinstance(value, str) else value, ensure_ascii=False)
