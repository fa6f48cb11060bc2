"""The keys that `curate` and `label` jobs share."""

from pathlib import Path
from typing import Annotated

import msgspec

from curation.model.settings import ModelSettings, Positive
from supervisor.shared import PortableSettings

MAX_BATCH_SIZE = 1000
BatchSize = Annotated[int, msgspec.Meta(ge=1, le=MAX_BATCH_SIZE)]


class DrainSettings(PortableSettings, frozen=True, kw_only=True):
    """The model, and how a run sends rows to it. docs/curation.md describes each key."""

    model: ModelSettings
    batch_size: BatchSize = 40
    concurrency: Positive = 4
    batches_per_child: Positive = 1
    prompt: Path | None = None
    schema: Path | None = None
    rows_per_run: Positive = 50_000
    tokens_per_run: Positive | None = None
    cost_per_run: Annotated[float, msgspec.Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        if self.cost_per_run and self.model.input_price is None:
            raise ValueError("cost_per_run needs the model's input_price and output_price")


class CurateSettings(DrainSettings, frozen=True, kw_only=True):
    """A `[jobs.NAME]` section with `kind = "curate"`."""

    split: bool | None = None  # see CurateJob.splits_labels
