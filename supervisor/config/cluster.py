"""The `[cluster]` section, and the rule that only loopback may go without TLS."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from supervisor.clocks.durations import Duration
from supervisor.config.settings import Settings
from supervisor.errors import ConfigError
from supervisor.loopback import is_loopback

DASK_PORT = 8786
# A worker is heard five times in a lease, and a busy host may delay each by some tenths.
SHORTEST_LEASE = 2.0


class ClusterSettings(Settings, frozen=True, kw_only=True):
    """Where the Dask scheduler is. A TLS file that is left out comes from Dask's own settings."""

    scheduler: str
    lease: Duration = Duration(15)
    wait: Duration = Duration(30)
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        if not self.uses_tls and (self.tls_ca or self.tls_cert or self.tls_key):
            raise ValueError("certificates have no effect on a tcp:// address; write tls://")
        if self.lease < SHORTEST_LEASE:
            raise ValueError(f"lease must be {SHORTEST_LEASE:g}s or more")

    @property
    def address(self) -> str:
        return checked_address(self.scheduler)

    @property
    def uses_tls(self) -> bool:
        return self.address.startswith("tls://")


def checked_address(text: str) -> str:
    """`text` as scheme://host:port. Raises ValueError unless it is TLS or loopback."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"tcp://{text}")
        host, port = parts.hostname, parts.port or DASK_PORT
    except ValueError:
        host = None
    if not host or parts.scheme not in ("tcp", "tls") or parts.path.strip("/") or parts.username:
        raise ValueError('write the address like "tls://scheduler.example:8786"')
    if parts.scheme == "tcp" and not is_loopback(host):
        raise ValueError(f"{host} is not a loopback address, so it takes tls:// and certificates")
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def require_cluster_extra() -> None:
    if not find_spec("distributed"):
        raise ConfigError(
            'a cluster needs Dask; install stepclock with its extra: pip install ".[cluster]"'
        )
