"""The keys of a `label` job."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from curation.drain.settings import BatchSize, DrainSettings
from supervisor import shared

ColumnName = Annotated[str, msgspec.Meta(pattern=r"[^\W_]")]


class LabelSettings(DrainSettings, frozen=True, kw_only=True):
    """A `[jobs.NAME]` section with `kind = "label"`. docs/labels.md describes each key."""

    schema: Path
    input: Annotated[list[ColumnName], msgspec.Meta(min_length=1)]
    key: ColumnName | None = None
    rows: Path | None = None
    encoding: str | None = None
    sheet: str | None = None
    query: str | None = None
    database: str | None = None
    database_env: str | None = None
    from_job: str | None = None
    batch_size: BatchSize = 1
    max_input: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)] = 32_000  # characters
    overlong: Literal["park", "cut"] = "park"

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.rows, self.query, self.from_job))) != 1:
            raise ValueError("set one of rows, query and from_job")
        if not self.from_job:
            shared.check_source_keys(self, "rows", self.rows, self.encoding, self.sheet)
            if not self.key:
                raise ValueError('"key" is missing; it names the column that identifies a row')
        elif self.database or self.database_env or self.encoding or self.sheet:
            raise ValueError("database, database_env, encoding and sheet don't go with from_job")
        if "id" in self.input:
            raise ValueError('input cannot have "id", which numbers the rows of a request')
        if len(set(map(shared.fold_header, self.input))) < len(self.input):
            raise ValueError("input names a column twice")
