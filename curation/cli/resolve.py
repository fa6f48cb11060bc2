"""`stepclock terms resolve`."""

import json

import click

from curation.cli.common import as_text, job_argument, json_flag, require_decoded
from curation.job import CurateJob
from supervisor import Config, load_job, pass_config, print_table


@click.command()
@job_argument
@click.argument("label")
@json_flag
@pass_config
def resolve(config: Config, job: str, label: str, as_json: bool) -> None:
    """Name the terms of one label, with at most one model call. The rest wait in the backlog."""
    from curation.api import resolve_for

    require_decoded(label)
    answers = resolve_for(load_job(config, job, CurateJob), label)
    if as_json:
        click.echo(json.dumps(answers))
    else:
        rows = [[term, as_text(answer or "not known yet")] for term, answer in answers.items()]
        print_table(["term", "answer"], rows)
