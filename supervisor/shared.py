"""Parts that `scrapers` and `curation` share with the supervisor.

This module is private to the stepclock distribution: its names may change in any release. Each is
imported at first use, so that a child loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

_HOMES = {
    "blame": "browser_start_fault connection_fault is_shortage proxy_fault",
    "clocks.durations": "parse_duration",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from supervisor.blame import browser_start_fault as browser_start_fault
    from supervisor.blame import connection_fault as connection_fault
    from supervisor.blame import is_shortage as is_shortage
    from supervisor.blame import proxy_fault as proxy_fault
    from supervisor.clocks.durations import parse_duration as parse_duration
else:

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"supervisor.{_HOME_OF[name]}"), name)
