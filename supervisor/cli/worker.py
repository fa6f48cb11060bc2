"""`worker`: runs the tasks of a cluster's supervisors."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import msgspec

from supervisor.cli.common import config_option, named_config
from supervisor.config.cluster import ClusterSettings, require_cluster_extra
from supervisor.config.file import load_config
from supervisor.config.sections import Limits
from supervisor.errors import InputError
from supervisor.loopback import is_loopback

_COUNT = click.IntRange(1, 1_000_000)
_FILE = click.Path(dir_okay=False, path_type=Path)
_OPTIONS = [
    click.option("--name", help="What `status` calls it.  [default: the host's name]"),
    click.option("--children", type=_COUNT, help="The most tasks at once.  [default: 4]"),
    click.option("--browsers", type=_COUNT, help="The most browsers at once.  [default: 2]"),
    click.option("--processes", type=_COUNT, help="The most processes of all tasks together."),
    click.option("--threads", type=_COUNT, help="The most threads of all tasks together."),
    click.option(
        "--listen",
        metavar="HOST[:PORT]",
        help="Where the scheduler and supervisors reach it. It takes PORT and the next port.",
    ),
    click.option("--tls-ca", type=_FILE, help="The certificate of the cluster's CA."),
    click.option("--tls-cert", type=_FILE, help="This worker's certificate."),
    click.option("--tls-key", type=_FILE, help="Its key, unless that file holds it too."),
]


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that `worker` and `install --worker` share."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command("worker")
@click.argument("address")
@worker_options
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where it records its processes.  [default: under ~/.local/state/stepclock]",
)
@config_option
def worker_command(
    address: str, name: str | None, state_dir: Path | None, listen: str | None, **flags: Any
) -> None:
    """Join the Dask scheduler at ADDRESS, and run the tasks of jobs that have `cluster = true`.

    It needs no database and no configuration. A file that -c names gives the defaults of the caps,
    in [limits], and of the certificates, in [cluster].
    """
    require_cluster_extra()
    given = {key: value for key, value in flags.items() if value is not None}
    limits, tls = _defaults()
    caps = {key: value for key, value in given.items() if not key.startswith("tls_")}
    limits = msgspec.structs.replace(limits, **caps)
    tls = tls if address.strip().lower().startswith("tls:") else {}
    settings, host, port = _checked_addresses(address, tls | _tls_files(given), listen)

    from supervisor.cluster.worker.joining import WorkerOptions
    from supervisor.service.worker import claim_folder, work

    lock, default_name = claim_folder(state_dir)
    with contextlib.closing(lock):
        options = WorkerOptions(
            name=name or default_name,
            caps=limits.caps,
            folder=lock.folder,
            host=host,
            port=port,
        )
        work(settings, options, lock)


def checked_worker_flags(address: str, flags: dict[str, Any]) -> dict[str, object]:
    """The flags that were given, by name. Raises what `worker` would at its start."""
    require_cluster_extra()
    from supervisor.cluster.dask import Dask

    given = {key: value for key, value in flags.items() if value is not None}
    tls = _tls_files(given)
    settings, _, _ = _checked_addresses(address, tls, given.get("listen"))
    Dask(settings)  # Reads the certificates.
    return {key.replace("_", "-"): value for key, value in (given | tls).items()}


def _defaults() -> tuple[Limits, dict[str, Any]]:
    if not (path := named_config() or os.environ.get("STEPCLOCK_CONFIG")):
        return Limits(), {}
    config = load_config(path)
    keys = ("tls_ca", "tls_cert", "tls_key")
    return config.limits, {key: getattr(config.cluster, key, None) for key in keys}


def _tls_files(given: dict[str, Any]) -> dict[str, Path]:
    return {key: path.absolute() for key, path in given.items() if key.startswith("tls_")}


def _checked_addresses(
    scheduler: str, tls: dict[str, Any], listen: str | None
) -> tuple[ClusterSettings, str | None, int]:
    """The way to the scheduler, and the host and port to listen on. Raises InputError."""
    try:
        settings = ClusterSettings(scheduler=scheduler, **tls)
        return settings, *_listening_at(listen, settings)
    except ValueError as error:
        raise InputError(str(error)) from None


def _listening_at(listen: str | None, settings: ClusterSettings) -> tuple[str | None, int]:
    parts = urlsplit(f"//{listen or ''}")
    host, port = parts.hostname, parts.port or 0
    if host in ("0.0.0.0", "::"):
        raise ValueError("--listen takes the address that others reach, or only :PORT")
    if host and not settings.uses_tls and not is_loopback(host):
        raise ValueError(f"--listen {host} is not a loopback address, so the cluster needs tls://")
    return host, port
