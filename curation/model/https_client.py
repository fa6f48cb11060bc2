"""The child's entry point for an https endpoint: `client.ask`, with the trust store preloaded.

A keeper imports this module once. Loading the store costs more than all else that a child does,
and the keepers of a plain-http local server are spared it.
"""

from curation.model.client import ask
from supervisor.shared import preload_tls

__all__ = ["ask"]

preload_tls()
