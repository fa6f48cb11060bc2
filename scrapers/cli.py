"""The `postings`, `companies` and `scrape` commands."""

import dataclasses
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import click

import scrapers
import supervisor
from supervisor import Config, InputError, pass_config, print_table

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--all", "closed", is_flag=True, help="Include closed postings."),
        click.option("--since", help="Only those first seen since then: 24h, 7d or 2026-03-01."),
        click.option("--text", help="Words in the title, location, department or description."),
        click.option("--company", multiple=True, help="A name, or part of one. May be repeated."),
        click.argument("job", required=False),
    ):
        command = option(command)
    return command


@click.group()
def postings() -> None:
    """List or export the postings that scrapes have found."""


@postings.command("list")
@_filters
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.")
@_json_flag
@pass_config
def list_postings(config: Config, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Show the open postings of JOB, or of every scrape job."""
    with _found(config, **filters) as found:
        rows = islice(found, limit)
        if as_json:
            sys.stdout.write("[")
            for number, row in enumerate(rows):
                sys.stdout.write(f"{',' if number else ''}\n{json.dumps(row)}")
            sys.stdout.write("]\n")
            return
        columns = ["company", "title", "location", "first_seen", "url"]
        columns += ["closed_at"] if filters["closed"] else []
        table = [[row[name] or "" for name in columns] for row in rows]
    if table:
        print_table([name.replace("_", " ") for name in columns], table)
    else:
        click.echo("no postings")


@postings.command()
@_filters
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@pass_config
def export(config: Config, form: str, **filters: Any) -> None:
    """Write the open postings of JOB, or of every scrape job, to standard output."""
    from scrapers.postings.queries import POSTING_COLUMNS

    with _found(config, **filters) as rows:
        supervisor.write_rows(sys.stdout, rows, form, POSTING_COLUMNS)


@click.command()
@click.argument("job", required=False)
@click.option("--failing", is_flag=True, help="Only those with a failure streak.")
@_json_flag
@pass_config
def companies(config: Config, job: str | None, failing: bool, as_json: bool) -> None:
    """Show each company's source, last success and failure streak."""
    from scrapers.postings.queries import find_companies

    jobs = _jobs(config, job)
    with supervisor.connect(config) as connection:
        rows = [r for r in find_companies(connection, jobs) if r["failure_streak"] or not failing]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif rows:
        headers = ["job", "company", "source", "open", "last success", "streak", "last outcome"]
        first = 0 if len(jobs) > 1 else 1
        print_table(headers[first:], [_company_cells(row)[first:] for row in rows])
    else:
        click.echo("no company is failing" if failing else "no companies yet; run the job first")


@click.command()
@click.argument("url")
@click.option("--selector", help="A CSS selector for the postings.")
@click.option("--browser", is_flag=True, help="Render the page even if it needs no scripts.")
@click.option("--no-robots", is_flag=True, help="Do not read robots.txt.")
@click.option("--chromium", metavar="PROGRAM", help="The browser to use.")
@click.option("--no-sandbox", is_flag=True, help="For a host that can't sandbox Chromium.")
@_json_flag
def scrape(url: str, no_robots: bool, no_sandbox: bool, as_json: bool, **options: Any) -> None:
    """Try one careers page, with no configuration, and show what was found and how."""
    found = scrapers.scrape(url, robots=not no_robots, sandbox=not no_sandbox, **options)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found), indent=2))
    else:
        if found.postings:
            rows = [[p.title, p.location or "", p.url] for p in found.postings]
            print_table(["title", "location", "url"], rows)
        click.echo(supervisor.printable(f"{found.outcome}: {found.detail}"))
        if found.pages:
            how = f"reader: {found.how}; pages read: {found.pages}, from {found.url}"
            click.echo(supervisor.printable(how))
    sys.exit(0 if found.outcome == "ok" else 1)


def _company_cells(row: dict[str, Any]) -> list[str]:
    outcome = row["last_outcome"] or ""
    if outcome not in ("", "ok"):
        outcome += f": {row['last_detail']}"
    cells = (row["job"], row["name"], row["source"] or "", row["open_postings"])
    return [*map(str, cells), row["last_success"] or "never", str(row["failure_streak"]), outcome]


@contextmanager
def _found(
    config: Config, job: str | None, since: str | None, **filters: Any
) -> Iterator[Iterator[dict[str, Any]]]:
    from scrapers.postings.queries import find_postings

    jobs, start = _jobs(config, job), None if since is None else _instant(since, time.time())
    with supervisor.connect(config) as connection:
        yield find_postings(connection, jobs, since=start, **filters)


def _jobs(config: Config, job: str | None) -> list[str]:
    if job is None:
        kinds = {name: str(table.get("kind")) for name, table in config.job_tables.items()}
        return [name for name, kind in kinds.items() if kind.strip().lower() == "scrape"]
    from scrapers.job import ScrapeJob

    return [supervisor.load_job(config, job, ScrapeJob).name]


def _instant(text: str, now: float) -> float:
    """An age or a date. Like every time that stepclock prints, a date is in UTC."""
    if age := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", text.strip().lower()):
        return max(now - float(age[1]) * _SECONDS_IN[age[2]], 0.0)
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.0)
    except ValueError:
        raise InputError(
            f'--since: "{text}" is neither an age, like 24h or 7d, nor a date, like 2026-03-01'
        ) from None
