"""The `scrape` job kind. `scrape(url)` reads one company's postings without a job."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapers.api import Scraped, scrape
else:
    # At first use: most commands load this package only for its tables.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'scrapers' has no attribute {name!r}")
        return getattr(importlib.import_module("scrapers.api"), name)


__all__ = ["Scraped", "scrape"]
