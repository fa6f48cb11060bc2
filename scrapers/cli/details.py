"""The `postings details` command."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

import supervisor
from scrapers.cli.common import LONGEST_TITLE, print_or_say, scrape_job
from supervisor import Config, pass_config
from supervisor.shared import json_option, print_json_list, shorten

if TYPE_CHECKING:
    from scrapers.postings.missing_details import MissingDetail


@click.command()
@click.argument("job")
@json_option
@pass_config
def details(config: Config, job: str, as_json: bool) -> None:
    """Show the wanted postings of JOB whose details are missing, and why."""
    from scrapers.postings.missing_details import find_missing

    found, counts = scrape_job(config, job), Counter[str]()

    def cells(rows: Iterator["MissingDetail"]) -> Iterator[list[object]]:
        for row in rows:
            counts["failed" if row.failures else "untried"] += 1
            title = shorten(row.title, LONGEST_TITLE)
            yield [row.id, row.company, title, row.failures, row.next_try or "next run", row.reason]

    with supervisor.connect(config) as connection:
        missing = find_missing(connection, found.name, found.keep, time.time())
        if as_json:
            print_json_list(row._asdict() for row in missing)
            return
        headers = ["id", "company", "title", "failures", "next try", "reason"]
        print_or_say(headers, cells(missing), "no stored posting that is wanted lacks its details")
    if counts:
        failed, untried = counts["failed"], counts["untried"]
        click.echo(f"{failed + untried:,} missing: {failed:,} failed, {untried:,} not tried yet")
        if not found.settings.details:
            click.echo("this job fetches none; set details = true")
