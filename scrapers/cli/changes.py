"""The `postings changes` command."""

from collections.abc import Iterator

import click

import supervisor
from scrapers.cli.common import LONGEST_TITLE, print_or_say, scrape_job
from supervisor import Config, pass_config
from supervisor.shared import json_option, print_json_list, shorten


@click.command()
@click.argument("job")
@click.option(
    "--after", type=int, default=0, metavar="CURSOR", help="The last cursor that you have seen."
)
@click.option("--all", "everything", is_flag=True, help="Include postings that [keep] refuses.")
@json_option
@pass_config
def changes(config: Config, job: str, after: int, everything: bool, as_json: bool) -> None:
    """Show which wanted postings of JOB are new, edited, closed or reopened, oldest first."""
    from scrapers.postings.feed_reading import read_changes

    scrape = scrape_job(config, job)
    with supervisor.connect(config) as connection:
        found = read_changes(
            connection, scrape.name, scrape.keep, after, wanted_only=not everything
        )
        if as_json:
            print_json_list(change.as_json() for change in found)
            return
        table: Iterator[list[object]] = (
            [cursor, run, event, row.company, shorten(row.title, LONGEST_TITLE), row.location]
            for cursor, event, run, _, _, row in found
        )
        headers = ["cursor", "run", "event", "company", "title", "location"]
        print_or_say(headers, table, "no changes")
