"""The `companies` command."""

import dataclasses
from typing import TYPE_CHECKING

import click

import supervisor
from scrapers.cli.common import job_names, print_or_say
from supervisor import Config, pass_config
from supervisor.shared import json_option, print_json_list

if TYPE_CHECKING:
    from scrapers.postings.queries import CompanyRecord


@click.command()
@click.argument("job", required=False)
@click.option("--failing", is_flag=True, help="Only those with a failure streak.")
@json_option
@pass_config
def companies(config: Config, job: str | None, failing: bool, as_json: bool) -> None:
    """Show each company's source, last success, failure streak and evidence."""
    from scrapers.postings.queries import find_companies

    jobs = job_names(config, job)
    with supervisor.connect(config) as connection:
        rows = find_companies(connection, jobs, failing)
        if as_json:
            print_json_list(map(_company_json, rows))
            return
        headers = ["job", "company", "source", "open", "last success", "streak", "last outcome"]
        first = 0 if len(jobs) > 1 else 1
        nothing = "no company is failing" if failing else "no companies yet; run the job first"
        print_or_say(headers[first:], (_company_cells(row)[first:] for row in rows), nothing)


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
