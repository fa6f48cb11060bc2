"""The `postings` commands."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

import supervisor
from scrapers.cli.changes import changes
from scrapers.cli.common import (
    LONGEST_TITLE,
    LONGEST_URL,
    job_names,
    print_or_say,
    scrape_job,
)
from scrapers.cli.details import details
from scrapers.postings.since import parse_since
from supervisor import Config, pass_config
from supervisor.shared import json_option, print_json_list, shorten

if TYPE_CHECKING:
    from scrapers.keep import Keep
    from scrapers.postings.record import PostingRecord

_NONE_WANTED = "no wanted postings; `stepclock postings why` shows what [keep] refuses"

_unwanted_flag = click.option(
    "--unwanted", is_flag=True, help="Include open postings that [keep] refuses."
)


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--all", "closed", is_flag=True, help="Include closed and unwanted ones."),
        click.option("--since", help="Only those first seen since then: 1h30m, 7d or 2026-03-01."),
        click.option("--text", help="Words in the title, location, department or description."),
        click.option("--company", multiple=True, help="A name, or part of one. May be repeated."),
        click.argument("job", required=False),
    ):
        command = option(command)
    return command


@click.group()
def postings() -> None:
    """List, export or follow the postings that scrapes have found."""


postings.add_command(changes)
postings.add_command(details)


@postings.command("list")
@_filters
@_unwanted_flag
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.")
@json_option
@pass_config
def list_postings(config: Config, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Show the wanted open postings of JOB, or of every scrape job."""
    with _found(config, **filters) as found:
        rows = (row for _, row in islice(found, limit))
        if as_json:
            print_json_list(row._asdict() for row in rows)
            return
        headers = ["company", "title", "location", "first seen", "closed at", "url"]
        if not filters["closed"]:
            headers.remove("closed at")
        table = (_posting_cells(row, filters["closed"]) for row in rows)
        ruled = not (filters["closed"] or filters["unwanted"]) and _has_rules(
            config, filters["job"]
        )
        print_or_say(headers, table, _NONE_WANTED if ruled else "no postings")


@postings.command()
@_filters
@_unwanted_flag
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@pass_config
def export(config: Config, form: str, **filters: Any) -> None:
    """Write the wanted open postings of JOB, or of every scrape job, to standard output."""
    from scrapers.postings.record import PostingRecord

    with _found(config, **filters) as found:
        rows = (row._asdict() for _, row in found)
        supervisor.write_rows(sys.stdout, rows, form, PostingRecord._fields)


@postings.command()
@_filters
@click.option("--id", "ids", type=int, multiple=True, help="A posting's id. May be repeated.")
@json_option
@pass_config
def why(config: Config, ids: Sequence[int], as_json: bool, **filters: Any) -> None:
    """Say of each open posting whether [keep] wants it, and why."""
    filters["closed"] |= bool(ids)
    with _found(config, unwanted=True, **filters) as found:
        rows = ((row, keep.explain(row)) for keep, row in found if not ids or row.id in ids)
        if as_json:
            print_json_list(row._asdict() | {"why": reason} for row, reason in rows)
            return
        table: Iterator[list[object]] = (
            [row.id, row.company, row.title, row.location, "yes" if row.wanted else "no", reason]
            for row, reason in rows
        )
        print_or_say(["id", "company", "title", "location", "wanted", "why"], table, "no postings")


def _has_rules(config: Config, job: str | None) -> bool:
    return any(config.job_tables[name].get("keep") for name in job_names(config, job))


def _posting_cells(row: "PostingRecord", with_closed: bool) -> list[object]:
    title, url = shorten(row.title, LONGEST_TITLE), shorten(row.url, LONGEST_URL)
    closed = [row.closed_at] if with_closed else []
    location = row.location or "; ".join(row.locations) or None
    return [row.company, title, location, row.first_seen, *closed, url]


@contextmanager
def _found(
    config: Config,
    job: str | None,
    company: Sequence[str],
    text: str | None,
    since: str | None,
    closed: bool,
    unwanted: bool,
) -> Iterator[Iterator[tuple["Keep", "PostingRecord"]]]:
    """The postings that the options of `_filters` select, each with its job's rules."""
    from scrapers.postings.queries import PostingFilter, find_postings

    rules = {name: scrape_job(config, name).keep for name in job_names(config, job)}
    start = None if since is None else parse_since(since, time.time())
    chosen = PostingFilter(company, text or "", start, closed, unwanted or closed)
    with supervisor.connect(config) as connection:
        yield ((rules[name], row) for name, row in find_postings(connection, rules, chosen))
