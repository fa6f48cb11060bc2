"""What crosses between the supervisor and the child that mines."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# The names that a column goes by, the preferred one first.
LABEL_COLUMNS = ("ingredients_text", "ingredients", "ingredient_list", "ingredients_list", "label")
LANGUAGE_COLUMNS = ("language", "lang", "language_code", "locale")


@dataclass(frozen=True)
class Catalogue:
    path: Path | None
    format: str | None
    database: str = field(repr=False)
    query: str
    folder: Path  # what a SQLite path is relative to
    column: str | None
    seconds: float

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.column,) if self.column else LABEL_COLUMNS


class Product(NamedTuple):
    place: str
    label: object
    language: object = None
    problem: str | None = None


@dataclass
class Harvest:
    # Pickled lists of Entry, the most frequent first. The supervisor opens one at a time, so that
    # millions of terms neither stall its loop nor swell it.
    pages: list[bytes] = field(default_factory=list)
    labels: int = 0
    terms: int = 0
    skipped: int = 0
    first_problem: str = ""

    def __str__(self) -> str:
        text = f"{self.labels:,} labels hold {self.terms:,} terms"
        if self.skipped:
            text += f"; rows skipped: {self.skipped:,}, the first at {self.first_problem}"
        return text
