"""The `scrape` command."""

import dataclasses
import json
import sys
from typing import Any

import click

import scrapers
from scrapers.cli.common import LONGEST_TITLE, LONGEST_URL
from supervisor import print_table, printable
from supervisor.shared import json_option, shorten


@click.command()
@click.argument("url")
@click.option("--selector", help="A CSS selector for the postings.")
@click.option("--browser", is_flag=True, help="Render the page even if it needs no scripts.")
@click.option("--no-robots", is_flag=True, help="Do not read robots.txt.")
@click.option("--chromium", metavar="PROGRAM", help="The browser to use.")
@click.option("--no-sandbox", is_flag=True, help="For a host that can't sandbox Chromium.")
@json_option
def scrape(url: str, no_robots: bool, no_sandbox: bool, as_json: bool, **options: Any) -> None:
    """Try one careers page, with no configuration, and show what was found and how."""
    found = scrapers.scrape(url, robots=not no_robots, sandbox=not no_sandbox, **options)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found), indent=2))
    else:
        if found.postings:
            rows = (
                (shorten(p.title, LONGEST_TITLE), p.location, shorten(p.url, LONGEST_URL))
                for p in found.postings
            )
            print_table(["title", "location", "url"], rows)
        click.echo(printable(f"{found.outcome}: {found.detail}"))
        if found.evidence:
            click.echo(printable(f"evidence: {found.evidence}"))
        if found.pages:
            how = f"reader: {found.how}; pages read: {found.pages}, from {found.url}"
            click.echo(printable(how))
    sys.exit(0 if found.outcome == "ok" else 1)
