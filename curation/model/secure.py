"""The client for an https endpoint.

A keeper imports this once. Reading the trust store costs more than the rest of a child's life, and
a local server has no use for it.
"""

from curation.model.client import ask
from curation.model.transport import allow_https

__all__ = ["ask"]

allow_https()
