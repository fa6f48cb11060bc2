"""`stepclock terms`: the backlog and the overlay of a curate job."""

import sys
from functools import partial
from pathlib import Path

import click
import sqlalchemy as sa

from curation.backlog import store
from curation.backlog.answers import StoredRow, answer_of, to_json
from curation.backlog.exporting import spooled, write_terms
from curation.backlog.normalize import NewTerm, parse_term
from curation.backlog.overlay import TermBacklog
from curation.backlog.tables import RowState
from curation.cli import common
from curation.cli.resolve import resolve
from curation.cli.status import print_status
from curation.job import CurateJob
from supervisor import Config, InputError, connect, load_job, pass_config, printable, shared

_language_option = click.option(
    "--language", default="", help="The term's row for this language. Default: its first row."
)


@click.group(commands=[resolve])
def terms() -> None:
    """Work with a curate job's terms."""


@terms.command("import")
@common.job_argument
@common.file_argument
@common.encoding_option
@click.option(
    "--corrections/--no-corrections",
    default=None,
    help="Whether cells of the answer's fields become corrections. Default: in an export, they do.",
)
@pass_config
def import_(
    config: Config, job: str, file: Path, encoding: str | None, corrections: bool | None
) -> None:
    """Add terms from a column `term` (and `language`) or plain lines; apply an export's edits."""
    from curation.backlog.importing import TermImport  # jsonschema is slow to import.

    counts = TermImport(
        config=config,
        backlog=_backlog(config, job),
        path=file,
        encoding=encoding,
        corrections=corrections,
        say=common.say,
        warn=common.warn,
    ).run()
    click.echo(
        f"{counts.added:,} added, {counts.known:,} known already, {counts.skipped:,} skipped"
    )
    if counts.review:
        click.echo(str(counts.review))


@terms.command()
@common.job_argument
@common.format_option
@common.state_option
@common.provenance_flag
@click.option("--review", is_flag=True, help="Add the column by which `import` tells each edit.")
@pass_config
def export(
    config: Config, job: str, format: str, state: RowState, provenance: bool, review: bool
) -> None:
    """Write answered rows to standard output: `term` and the answer's fields."""
    write = partial(write_terms, format=format, state=state, provenance=provenance, review=review)
    spooled(config, sys.stdout, partial(write, backlog=_backlog(config, job)))


@terms.command()
@common.job_argument
@shared.json_option
@pass_config
def status(config: Config, job: str, as_json: bool) -> None:
    """Count the open, closed and parked rows, and say why rows were parked."""
    backlog = _backlog(config, job)
    with connect(config) as connection:
        print_status(connection, backlog, {}, command="terms", name_field="term", as_json=as_json)


@terms.command()
@common.job_argument
@click.argument("term")
@_language_option
@shared.json_option
@pass_config
def show(config: Config, job: str, term: str, language: str, as_json: bool) -> None:
    """Show one term's state and answer, and where the answer came from."""
    backlog = _backlog(config, job)
    with connect(config) as connection:
        row = _require(connection, backlog, _parse_argument(term, language))
    common.print_record(backlog.record(row), as_json)


@terms.command()
@common.job_argument
@click.argument("names", metavar="[TERM]...", nargs=-1)
@common.parked_flag
@common.outdated_flag
@_language_option
@pass_config
def reopen(
    config: Config, job: str, names: tuple[str, ...], parked: bool, outdated: bool, language: str
) -> None:
    """Put rows back in the backlog. Their old answers serve until new ones come.

    Naming a corrected term takes its correction back, unless it lacks a field of the schema.
    """
    backlog = _backlog(config, job)
    named = [_parse_argument(name, language) for name in names]
    with connect(config, write=True) as connection:
        rows = [_require(connection, backlog, term) for term in named]
        count = backlog.reopen_ids(connection, [row.id for row in rows])
        for row in rows:
            if row.manual and not backlog.lacks_a_field(answer_of(row) or {}):
                backlog.forget_corrections(connection, row.id)
    count += common.reopen_all(config, backlog, parked or not (names or outdated), outdated)
    click.echo(f"{count:,} reopened")


@terms.command("set")
@common.job_argument
@click.argument("term")
@common.changes_argument
@_language_option
@pass_config
def set_(config: Config, job: str, term: str, changes: tuple[str, ...], language: str) -> None:
    """Correct a term by hand. No model overwrites it, and fields left out keep their values."""
    from curation.backlog.corrections import correct, parse_changes  # jsonschema is slow to import.

    backlog, parsed = _backlog(config, job), _parse_argument(term, language)
    fields = parse_changes(backlog.spec, changes)
    with connect(config, write=True) as connection:
        store.add(connection, job, [parsed])
        row = _require(connection, backlog, parsed)
        record = correct(connection, backlog, row.id, fields, may_be_partial=bool(row.answer))
    common.say(f"{parsed.term}: {to_json(record['answer'])}")


def _backlog(config: Config, job: str) -> TermBacklog:
    return load_job(config, job, CurateJob).backlog()


def _parse_argument(term: str, language: str) -> NewTerm:
    common.require_decoded(term)
    try:
        return parse_term(term, language)
    except ValueError as error:
        raise InputError(str(error)) from None


def _require(connection: sa.Connection, backlog: TermBacklog, term: NewTerm) -> StoredRow:
    if (row := backlog.find(connection, term)) is None:
        where = f" in {term.language}" if term.language else ""
        raise InputError(printable(f'job "{backlog.job}" has no term "{term.term}"{where}'))
    return row
