"""The `postings`, `companies` and `scrape` commands."""

import dataclasses
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

import scrapers
import supervisor
from supervisor import Config, InputError, pass_config, print_table, printable
from supervisor.shared import parse_duration, print_json_list, shorten

# The commands import the queries when they run, so that `--help` does not load SQLAlchemy.
if TYPE_CHECKING:
    from scrapers.postings.queries import CompanyRecord, PostingRecord

LONGEST_TITLE = 100
LONGEST_URL = 2000

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--all", "closed", is_flag=True, help="Include closed postings."),
        click.option("--since", help="Only those first seen since then: 1h30m, 7d or 2026-03-01."),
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
            print_json_list(row._asdict() for row in rows)
            return
        headers = ["company", "title", "location", "first seen", "closed at", "url"]
        if not filters["closed"]:
            headers.remove("closed at")
        table = (_posting_cells(row, filters["closed"]) for row in rows)
        _print_or_say(headers, table, "no postings")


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
    from scrapers.postings.queries import PostingRecord

    with _found(config, **filters) as found:
        rows = (row._asdict() for row in found)
        supervisor.write_rows(sys.stdout, rows, form, PostingRecord._fields)


@click.command()
@click.argument("job", required=False)
@click.option("--failing", is_flag=True, help="Only those with a failure streak.")
@_json_flag
@pass_config
def companies(config: Config, job: str | None, failing: bool, as_json: bool) -> None:
    """Show each company's source, last success, failure streak and evidence."""
    from scrapers.postings.queries import find_companies

    jobs = _jobs(config, job)
    with supervisor.connect(config) as connection:
        rows = find_companies(connection, jobs, failing)
        if as_json:
            print_json_list(map(_company_json, rows))
            return
        headers = ["job", "company", "source", "open", "last success", "streak", "last outcome"]
        first = 0 if len(jobs) > 1 else 1
        nothing = "no company is failing" if failing else "no companies yet; run the job first"
        _print_or_say(headers[first:], (_company_cells(row)[first:] for row in rows), nothing)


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


def _print_or_say(headers: Sequence[str], rows: Iterator[list[object]], nothing: str) -> None:
    """Print a table, or the line `nothing` if it has no rows."""
    if first := next(rows, None):
        print_table(headers, chain([first], rows))
    else:
        click.echo(nothing)


def _posting_cells(row: "PostingRecord", with_closed: bool) -> list[object]:
    title, url = shorten(row.title, LONGEST_TITLE), shorten(row.url, LONGEST_URL)
    closed = [row.closed_at] if with_closed else []
    return [row.company, title, row.location, row.first_seen, *closed, url]


def _company_cells(row: "CompanyRecord") -> list[object]:
    outcome = row.last_outcome
    if outcome not in (None, "ok"):
        outcome = f"{outcome}: {row.last_detail}"
    elif row.evidence:
        outcome = f"{outcome} ({row.evidence})"
    success = row.last_success or "never"
    return [row.job, row.name, row.source, row.open_postings, success, row.failure_streak, outcome]


def _company_json(row: "CompanyRecord") -> object:
    return row._asdict() | {"evidence": row.evidence and dataclasses.asdict(row.evidence)}


@contextmanager
def _found(
    config: Config,
    job: str | None,
    company: Sequence[str],
    text: str | None,
    since: str | None,
    closed: bool,
) -> Iterator[Iterator["PostingRecord"]]:
    """The postings that the options of `_filters` select."""
    from scrapers.postings.queries import PostingFilter, find_postings

    jobs, start = _jobs(config, job), None if since is None else parse_since(since, time.time())
    with supervisor.connect(config) as connection:
        yield find_postings(connection, jobs, PostingFilter(company, text or "", start, closed))


def _jobs(config: Config, job: str | None) -> list[str]:
    """The named scrape job, or all of them."""
    if job is None:
        kinds = {name: str(table.get("kind")) for name, table in config.job_tables.items()}
        return [name for name, kind in kinds.items() if kind.strip().lower() == "scrape"]
    from scrapers.job import ScrapeJob

    return [supervisor.load_job(config, job, ScrapeJob).name]


def parse_since(text: str, now: float) -> float:
    """The instant that a date or an age names. A date with no zone is in UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip().upper())
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.0)
    # In the file a bare number is seconds, but here 2026 or 7 would be meant otherwise.
    if text.strip()[-1:].isalpha():
        with suppress(ValueError):
            return max(now - parse_duration(text, any_length=True), 0.0)
    raise InputError(
        f'--since: "{text}" is neither an age, like 1h30m or 7d, nor a date, like 2026-03-01'
    )
