"""Where a job's companies come from."""

from dataclasses import dataclass
from pathlib import Path

from supervisor.shared import Query

CATALOG_STEP = "catalog"
CATALOG_CLOCK = 120.0


@dataclass(frozen=True)
class CatalogSource:
    """A file or a query, with the job's keys that say how to read it."""

    origin: Path | Query
    country: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def name(self) -> str:
        return self.origin.name if isinstance(self.origin, Path) else "query"

    def __str__(self) -> str:
        return str(self.origin) if isinstance(self.origin, Path) else "the query"
