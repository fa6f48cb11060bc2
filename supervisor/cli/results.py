"""`results export`: what the functions of `python` jobs have returned."""

import sys
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from supervisor.cli.common import pass_config
from supervisor.config.file import Config
from supervisor.files.writing import write_rows
from supervisor.functions.job import PythonJob
from supervisor.runs.kinds import load_job
from supervisor.store.connect import connect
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
    write_rows(sys.stdout, _rows(config, job), form, ResultRecord.__struct_fields__)


def _rows(config: Config, job: str) -> Iterator[dict[str, Any]]:
    """Each page is a transaction of its own, so a slow reader holds none open."""
    after: int | None = 0
    while after is not None:
        with connect(config) as connection:
            page, after = result_page(connection, job, after, limit=5000)
        yield from map(msgspec.structs.asdict, page)
