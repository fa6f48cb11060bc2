"""`stepclock terms resolve`."""

import json

import click

from curation.cli.common import as_text, job_argument, require_decoded
from curation.job import CurateJob
from supervisor import Config, load_job, pass_config, print_table
from supervisor.shared import json_option


@click.command()
@job_argument
@click.argument("label")
@click.option("--language", help="The label's language, such as fr.")
@click.option("--wait", help="The most time to give the model, such as 2s. With 0 it is not asked.")
@json_option
@pass_config
def resolve(
    config: Config, job: str, label: str, language: str | None, wait: str | None, as_json: bool
) -> None:
    """Name the terms of one label, with at most one model call. The rest wait in the backlog."""
    from curation.api import resolve_for

    require_decoded(label)
    answers = resolve_for(load_job(config, job, CurateJob), label, language=language, wait=wait)
    if as_json:
        click.echo(json.dumps(answers))
    else:
        rows = [[term, as_text(answer or "not known yet")] for term, answer in answers.items()]
        print_table(["term", "answer"], rows)
