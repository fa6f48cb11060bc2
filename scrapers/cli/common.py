"""What the scrapers' commands share."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import click

import supervisor
from supervisor import Config, print_table
from supervisor.shared import jobs_of_kind

if TYPE_CHECKING:
    from scrapers.job import ScrapeJob

LONGEST_TITLE = 100
LONGEST_URL = 2000


def job_names(config: Config, job: str | None) -> list[str]:
    """The named scrape job, or all of them."""
    return jobs_of_kind(config, "scrape") if job is None else [scrape_job(config, job).name]


def scrape_job(config: Config, name: str) -> "ScrapeJob":
    from scrapers.job import ScrapeJob

    return supervisor.load_job(config, name, ScrapeJob)


def print_or_say(headers: Sequence[str], rows: Iterator[list[object]], nothing: str) -> None:
    """Print a table, or the line `nothing` if it has no rows."""
    if first := next(rows, None):
        print_table(headers, chain([first], rows))
    else:
        click.echo(nothing)
