"""The messages between the supervisor and the child that mines."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from curation.ingredients import LABEL_COLUMNS
from supervisor.shared import Query


@dataclass(frozen=True, kw_only=True)
class ProductSource:
    """Where the products are: a file at `path`, or else the rows of a `query`."""

    path: Path | None = None
    format: str | None = None
    encoding: str | None = None
    query: Query | None = None
    column: str | None = None
    seconds: float  # the mining clock
    splits: bool = True  # or else a label, or each text in a list, is one term

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.column,) if self.column else LABEL_COLUMNS


class Product(NamedTuple):
    """One row of the source, with its values unchecked, or the `problem` that it can't be read."""

    place: str  # such as "line 7"
    label: object
    language: object = None
    problem: str | None = None


@dataclass
class MiningResult:
    """The terms that a pass found, and what it could not read."""

    # Pickled lists of NewTerm, the most frequent first. The supervisor unpickles one at a time, so
    # that millions of terms neither stall its event loop nor fill its memory.
    pages: list[bytes] = field(default_factory=list)
    labels: int = 0
    terms: int = 0
    skipped: int = 0
    first_problem: str = ""
    warnings: list[str] = field(default_factory=list)  # such as a guessed encoding

    def __str__(self) -> str:
        parts = [f"{self.labels:,} labels hold {self.terms:,} terms"]
        if self.skipped:
            parts.append(f"rows skipped: {self.skipped:,}, the first at {self.first_problem}")
        return "; ".join([*parts, *self.warnings])
