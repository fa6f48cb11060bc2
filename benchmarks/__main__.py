"""stepclock beside its peers. `make bench ARGS="tasks idle"` takes only some of the measures."""

import os
import platform

import click

from benchmarks import containment, overhead, scraping, service

MEASURES = {
    "tasks": overhead.tasks,
    "render": scraping.render,
    "country": scraping.country,
    "kill": containment.kill,
    "http": scraping.http,
    "model": overhead.model,
    "idle": service.idle,
    "status": service.status,
    "faults": containment.faults,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--rounds", default=3, type=click.IntRange(1))
def main(names, rounds):
    click.echo(f"{os.cpu_count()} cores, Python {platform.python_version()}, {rounds} rounds")
    rows = []
    for name in names or MEASURES:
        click.secho(f"\n{name}", bold=True)
        rows += MEASURES[name](rounds)
    click.echo("\n| Measure | stepclock | Beside | Result | Target | |\n|---|---|---|---|---|---|")
    for *cells, met in rows:
        click.echo(f"| {' | '.join(cells)} | {'met' if met else 'missed'} |")


main()
