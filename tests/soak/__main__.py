import json
import sys

import click

from tests.soak.soak import soak


@click.command()
@click.option("--seed", default=1)
@click.option("--faults", default=1000)
@click.option("--tasks", default=20_000)
@click.option("--minutes", default=30, help="Give up after this long.")
def main(seed, faults, tasks, minutes):
    """Run the soak. Exits 1 if any guarantee was broken."""
    limit = minutes * 60
    figures, violations = soak(seed=seed, faults=faults, tasks=tasks, limit=limit, say=click.echo)
    click.echo(json.dumps({**figures, "violations": violations}, indent=2))
    sys.exit(any(violations.values()))


main()
