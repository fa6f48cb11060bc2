"""`results export`: what the functions of `python` jobs have returned."""

import sys
from itertools import chain

import click
import msgspec

from supervisor.cli.common import pass_config
from supervisor.config.file import Config
from supervisor.files.writing import write_rows
from supervisor.functions.job import PythonJob
from supervisor.runs.kinds import load_job
from supervisor.store.connect import connect, read_pages
from supervisor.store.queries.results import ResultRecord, has_results, result_page


@click.group("results")
def results_command() -> None:
    """Read what the functions of python jobs have returned."""


@results_command.command()
@click.argument("job")
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "csv"], case_sensitive=False), default="jsonl"
)
@pass_config
def export(config: Config, job: str, form: str) -> None:
    """Write the latest value of each item of JOB to standard output."""
    with connect(config) as connection:
        is_stored = has_results(connection, job)
    if not is_stored:  # A job that has left the file can still be exported.
        load_job(config, job, PythonJob)
    pages = read_pages(config, lambda connection, after: result_page(connection, job, after, 5000))
    rows = map(msgspec.structs.asdict, chain.from_iterable(pages))
    write_rows(sys.stdout, rows, form, ResultRecord.__struct_fields__)
