"""`stepclock terms`: the backlog and the overlay of a curate job."""

import json
import sys
import time
from pathlib import Path

import click
import sqlalchemy as sa

from curation.backlog import overlay, store
from curation.backlog.exporting import export_terms
from curation.backlog.importing import import_terms
from curation.backlog.normalize import NewTerm, parse_term
from curation.backlog.tables import TermState
from curation.job import CurateJob
from supervisor import Config, InputError, connect, load_job, pass_config, print_table, printable

PARKED_ROWS_SHOWN = 20
_job_argument = click.argument("job")
_json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


@click.group()
def terms() -> None:
    """Work with a curate job's terms."""


@terms.command("import")
@_job_argument
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--encoding", help="The file's encoding, such as cp1250. Default: detected.")
@pass_config
def import_(config: Config, job: str, file: Path, encoding: str | None) -> None:
    """Add terms to the backlog, from a column `term` (and `language`) or from plain lines."""
    load_job(config, job, CurateJob)
    counts = import_terms(
        config, job, file, encoding, lambda warning: click.echo(printable(warning), err=True)
    )
    click.echo(
        f"{counts.added:,} added, {counts.known:,} known already, {counts.skipped:,} skipped"
    )


@terms.command()
@_job_argument
@click.option("--format", type=click.Choice(["jsonl", "csv"], False), default="jsonl")
@click.option(
    "--state", type=click.Choice(TermState, False), default="closed", help="Default: closed."
)
@click.option("--provenance", is_flag=True, help="Add where each answer came from.")
@pass_config
def export(config: Config, job: str, format: str, state: TermState, provenance: bool) -> None:
    """Write closed rows to standard output: `term` and the answer's fields."""
    fields = load_job(config, job, CurateJob).prompt_spec().fields
    export_terms(
        config, job, sys.stdout, format=format, state=state, fields=fields, provenance=provenance
    )


@terms.command()
@_job_argument
@_json_flag
@pass_config
def status(config: Config, job: str, as_json: bool) -> None:
    """Count the open, closed and parked rows, and say why rows were parked."""
    version = load_job(config, job, CurateJob).prompt_spec().version
    with connect(config) as connection:
        counts = overlay.count(connection, job, version)
        parked = list(overlay.in_state(connection, job, TermState.PARKED, PARKED_ROWS_SHOWN))
    if as_json:
        rows = [{"term": row.term, "reason": row.reason} for row in parked]
        document = {"job": job, **counts._asdict(), "prompt_version": version, "parked_rows": rows}
        click.echo(json.dumps(document))
        return
    click.echo(
        f"{counts.open:,} open, {counts.closed:,} closed, {counts.parked:,} parked\n"
        f"Of the closed, {counts.manual:,} were set by hand and {counts.outdated:,} have an older "
        f"prompt than {version}."
    )
    if parked:
        click.echo()
        print_table(["parked", "reason"], [[row.term, row.reason] for row in parked])
    if counts.parked > len(parked):
        click.echo(f"For all of them: stepclock terms export {job} --state parked")


@terms.command()
@_job_argument
@click.argument("term")
@_json_flag
@pass_config
def show(config: Config, job: str, term: str, as_json: bool) -> None:
    """Show one term's state and answer, and where the answer came from."""
    load_job(config, job, CurateJob)
    with connect(config) as connection:
        [record] = _require_terms(connection, job, [_parse_argument(term)])
    fields = record._asdict()
    if as_json:
        click.echo(json.dumps(fields))
    else:
        rows = [[name, _as_text(value)] for name, value in fields.items() if value is not None]
        print_table(["field", "value"], rows)


@terms.command()
@_job_argument
@click.argument("names", metavar="[TERM]...", nargs=-1)
@click.option("--parked", is_flag=True, help="The parked rows. This is the default.")
@click.option("--outdated", is_flag=True, help="Rows answered under another prompt or schema.")
@pass_config
def reopen(config: Config, job: str, names: tuple[str, ...], parked: bool, outdated: bool) -> None:
    """Put rows back in the backlog. A manual correction is reopened only by name."""
    curate = load_job(config, job, CurateJob)
    named = [_parse_argument(name) for name in names]
    version = curate.prompt_spec().version if outdated else None
    with connect(config, write=True) as connection:
        _require_terms(connection, job, named)
        count = store.reopen(
            connection,
            job,
            keys=[term.key for term in named],
            parked=parked or not (names or outdated),
            outdated_by=version,
        )
    click.echo(f"{count:,} reopened")


@terms.command("set")
@_job_argument
@click.argument("term")
@click.argument("changes", metavar="FIELD=VALUE...", nargs=-1, required=True)
@pass_config
def set_(config: Config, job: str, term: str, changes: tuple[str, ...]) -> None:
    """Correct a term by hand. No model overwrites it, and fields left out keep their values."""
    from curation.backlog.corrections import apply_changes  # jsonschema is slow to import.

    spec, parsed = load_job(config, job, CurateJob).prompt_spec(), _parse_argument(term)
    with connect(config, write=True) as connection:
        record = overlay.look_up(connection, job, [parsed.key]).get(parsed.key)
        earlier = record.answer if record else None
        answer = apply_changes(spec, earlier or {}, changes)
        provenance = store.Provenance(None, spec.version, None, time.time())
        store.correct(connection, job, parsed, answer, provenance)
    click.echo(printable(f"{parsed.term}: {answer}"))


@terms.command()
@_job_argument
@click.argument("label")
@_json_flag
@pass_config
def resolve(config: Config, job: str, label: str, as_json: bool) -> None:
    """Name the terms of one label, with at most one model call. The rest wait in the backlog."""
    from curation.api import resolve_for

    _require_decoded(label)
    answers = resolve_for(load_job(config, job, CurateJob), label)
    if as_json:
        click.echo(json.dumps(answers))
    else:
        rows = [[term, _as_text(answer or "not known yet")] for term, answer in answers.items()]
        print_table(["term", "answer"], rows)


def _require_decoded(argument: str) -> None:
    """Refuse bytes that the locale could not decode, or "crème" would be stored as "crme"."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        message = f"{argument!a} cannot be decoded; use a UTF-8 locale and terminal"
        raise InputError(message) from None


def _parse_argument(term: str) -> NewTerm:
    _require_decoded(term)
    try:
        return parse_term(term)
    except ValueError as error:
        raise InputError(str(error)) from None


def _require_terms(
    connection: sa.Connection, job: str, wanted: list[NewTerm]
) -> list[overlay.TermRecord]:
    """The record of each term. Raises InputError if the job lacks one."""
    records = overlay.look_up(connection, job, [term.key for term in wanted])
    for term in wanted:
        if term.key not in records:
            raise InputError(f'job "{job}" has no term "{printable(term.term)}"')
    return [records[term.key] for term in wanted]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
