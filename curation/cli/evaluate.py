"""`stepclock eval`."""

import json
from pathlib import Path

import click

from curation.cli.common import encoding_option, file_argument, job_argument, warn
from curation.job import CurateJob
from curation.label.job import LabelJob
from supervisor import Config, InputError, load_job, pass_config
from supervisor.shared import json_option


@click.command("eval")
@job_argument
@file_argument
@click.option("--limit", type=click.IntRange(min=1), help="Ask about a sample of this many rows.")
@encoding_option
@click.option("--sheet", help="The sheet of a workbook.")
@json_option
@pass_config
def evaluate(
    config: Config,
    job: str,
    file: Path,
    limit: int | None,
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
) -> None:
    """Score a job's prompt and model on rows with known answers. Nothing is stored."""
    from curation.evaluation.asking import ask_model
    from curation.evaluation.known import KnownRowReader, sample
    from curation.evaluation.report import Report

    asker = load_job(config, job)
    if not isinstance(asker, CurateJob | LabelJob):
        raise InputError(f'eval takes a curate or label job, and "{job}" is neither')
    spec, settings = asker.prompt_spec(), asker.settings
    reader = KnownRowReader(asker, warn)
    rows = sample(reader.read(file, encoding, sheet), limit)
    settings.model.require_variables()
    warn(f"asking {settings.model.name} about {len(rows):,} rows")
    at_once = asker.allowed_concurrency(settings.concurrency)
    replies = ask_model(rows, settings, asker.task_factory(spec), at_once, warn)
    report = Report(job, settings.model.name, spec, rows, replies, reader.skipped)
    if as_json:
        click.echo(json.dumps(report.as_json()))
    else:
        report.print()
    if replies.stopped or not replies.answers:
        raise SystemExit(1)
