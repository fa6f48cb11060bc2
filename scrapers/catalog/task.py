"""The catalog's task, as the child runs it."""

import gc
from pathlib import Path

from scrapers.catalog.packing import COMPANIES_PER_PIECE, PROBLEMS_SENT, PackedCatalog, pack
from scrapers.catalog.reading import read_catalog


def read_packed(path: Path, country: str | None, encoding: str | None) -> PackedCatalog:
    gc.disable()  # The rows form no cycles, and the child ends with this call.
    catalog = read_catalog(path, country, encoding)
    starts = range(0, len(catalog.companies), COMPANIES_PER_PIECE)
    pieces = [pack(catalog.companies[start : start + COMPANIES_PER_PIECE]) for start in starts]
    return PackedCatalog(pieces, catalog.problems[:PROBLEMS_SENT], len(catalog.problems))
