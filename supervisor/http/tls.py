"""The certificates that HTTPS connections trust: certifi's, or the user's own bundle."""

import os
import ssl
from contextlib import suppress
from functools import cache

import certifi

from supervisor.errors import HostError


def own_bundle() -> str | None:
    """The file or folder of certificates that the user trusts in place of certifi's."""
    return os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or None


def tls_context() -> ssl.SSLContext:
    """A verifying client context, loaded once. Raises HostError if the bundle is unreadable."""
    return _context_for(own_bundle() or certifi.where())


def preload_tls() -> None:
    """Load the trust store in the keeper, since that takes longer than a child's request."""
    with suppress(HostError):  # The request that needs the bundle reports it.
        tls_context()


@cache
def _context_for(bundle: str) -> ssl.SSLContext:
    try:
        if os.path.isdir(bundle):
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        raise HostError(f"can't read the certificates in {bundle}: {error}", retry=False) from None
