"""What `terms status` and `labels status` print."""

import json
from collections.abc import Mapping

import click
import sqlalchemy as sa

from curation.backlog.base import Backlog
from curation.backlog.tables import RowState
from supervisor import print_table

PARKED_ROWS_SHOWN = 20
_NOTES = {
    "stale": "serve an old answer until a new one comes",
    "cut": "are cut to max_input",
    "corrections_stale": "were corrected before their input last changed",
    "gone": "have left the source",
}


def print_status(
    connection: sa.Connection,
    backlog: Backlog,
    further: Mapping[str, int],
    *,
    command: str,
    name_field: str,
    as_json: bool,
) -> None:
    """Print the counts, with the kind's `further` ones, and the first parked rows."""
    job, version = backlog.job, backlog.spec.version
    counts = backlog.counts(connection)
    figures = {**counts._asdict(), **further}
    first = backlog.stream(connection, RowState.PARKED, PARKED_ROWS_SHOWN)
    parked = [[backlog.name_of(row), row.reason] for row in first]
    if as_json:
        rows = [{name_field: name, "reason": reason} for name, reason in parked]
        click.echo(
            json.dumps({"job": job, **figures, "prompt_version": version, "parked_rows": rows})
        )
        return
    click.echo(
        f"{counts.open:,} open, {counts.closed:,} closed, {counts.parked:,} parked\n"
        f"Of the closed, {counts.manual:,} were set by hand and {counts.outdated:,} have an older "
        f"prompt than {version}."
    )
    for name, note in _NOTES.items():
        if figures.get(name):
            click.echo(f"Rows that {note}: {figures[name]:,}")
    if parked:
        click.echo()
        print_table(["parked", "reason"], parked)
    if counts.parked > len(parked):
        click.echo(f"For all of them: stepclock {command} export {job} --state parked")
