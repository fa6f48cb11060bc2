"""stepclock beside its peers. `make bench ARGS="tasks idle"` takes only some of the measures."""

import os
import platform
import subprocess
from importlib.metadata import version

import click

from benchmarks import (
    catalog,
    changes,
    cluster,
    containment,
    harness,
    overhead,
    own_code,
    pruning,
    revisit,
    scheduling,
    scraping,
    service,
    storing,
)

MEASURES = {
    "tasks": overhead.tasks,
    "own-pages": own_code.pages,
    "own-items": own_code.items,
    "own-memory": own_code.memory,
    "render": scraping.render,
    "revisit": revisit.revisit,
    "country": scraping.country,
    "kill": containment.kill,
    "http": scraping.http,
    "model": overhead.model,
    "idle": service.idle,
    "status": service.status,
    "jobs": scheduling.jobs,
    "prune": pruning.prune,
    "catalog": catalog.catalog,
    "lists": catalog.lists,
    "changes": changes.changes,
    "cluster": cluster.cluster,
    "store": storing.store,
    "faults": containment.faults,
}


def _peers():
    """Their versions. Both sides must drive the browser with the same Playwright."""
    command = [harness.PEERS_PYTHON, "-m", "pip", "freeze"]
    pins = subprocess.check_output(command, text=True, timeout=harness.LIMIT).lower().split()
    if (ours := f"playwright=={version('playwright')}") not in pins:
        raise click.ClickException(f"run `{harness.PEERS_PYTHON} -m pip install {ours}` first")
    peers = ("celery", "crawlee", "dramatiq", "pebble", "playwright", "rq")
    return ", ".join(pin for pin in pins if pin.partition("==")[0] in peers)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--rounds", default=3, type=click.IntRange(1))
def main(names, rounds):
    click.echo(f"{os.cpu_count()} cores, Python {platform.python_version()}, {rounds} rounds")
    click.echo(_peers())
    rows = []
    for name in names or MEASURES:
        click.secho(f"\n{name}", bold=True)
        rows += MEASURES[name](rounds)
    harness.print_table(rows)


main()
