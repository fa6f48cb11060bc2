"""The web process: an HTTP API and a panel that can never write a run (G4).

These names are all that a plug-in needs. Importing them takes the extra `web`.
"""

from supervisor.web.context import Context
from supervisor.web.errors import Gone, NotFound
from supervisor.web.paging import Page, Paging
from supervisor.web.plugin import WebPlugin

__all__ = ["Context", "Gone", "NotFound", "Page", "Paging", "WebPlugin"]
