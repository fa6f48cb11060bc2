"""`stepclock terms`: the backlog and the overlay of a curate job."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import click
import sqlalchemy as sa

from curation import backlog, overlay
from curation.curate import CurateJob
from curation.spelling import Entry, entry_of
from curation.tables import State
from curation.tables import terms as table
from supervisor import (
    Config,
    InputError,
    connect,
    load_job,
    pass_config,
    print_table,
    printable,
    write_rows,
)

PARKED_ROWS_SHOWN = 20
_job_argument = click.argument("job")
_json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


@click.group()
def terms() -> None:
    """Work with a curate job's terms."""


@terms.command("import")
@_job_argument
@click.argument("file", type=click.Path(path_type=Path))
@pass_config
def import_(config: Config, job: str, file: Path) -> None:
    """Add terms to the backlog, from a column `term` (and `language`) or from plain lines."""
    from curation.importing import import_terms

    load_job(config, job, CurateJob)
    result = import_terms(
        config, job, file, lambda problem: click.echo(printable(f"skipped {problem}"), err=True)
    )
    click.echo(
        f"{result.added:,} added, {result.known:,} known already, {result.skipped:,} skipped"
    )


@terms.command()
@_job_argument
@click.option("--format", type=click.Choice(["jsonl", "csv"], False), default="jsonl")
@click.option("--state", type=click.Choice(State, False), default="closed", help="Default: closed.")
@click.option("--provenance", is_flag=True, help="Add where each answer came from.")
@pass_config
def export(config: Config, job: str, format: str, state: State, provenance: bool) -> None:
    """Write closed rows to standard output: `term` and the answer's fields."""
    fields = load_job(config, job, CurateJob).vocabulary().fields
    with connect(config) as connection:
        rows = overlay.in_state(connection, job, state)
        if state is not State.CLOSED:
            write_rows(
                sys.stdout, rows, format, ["term", "language", "frequency", "tries", "reason"]
            )
            return
        fields = list(dict.fromkeys(fields + overlay.fields_in_use(connection, job)))
        # A schema may have a field called "model" too.
        extra = {f"_{n}" if n in fields else n: n for n in overlay.PROVENANCE if provenance}
        flat = (
            {"term": row["term"], **row["answer"], **{to: row[name] for to, name in extra.items()}}
            for row in rows
        )
        write_rows(sys.stdout, flat, format, ["term", *fields, *extra])


@terms.command()
@_job_argument
@_json_flag
@pass_config
def status(config: Config, job: str, as_json: bool) -> None:
    """Count the open, closed and parked rows, and say why rows were parked."""
    version = load_job(config, job, CurateJob).vocabulary().version
    with connect(config) as connection:
        counts = overlay.counts(connection, job, version)
        rows = overlay.in_state(connection, job, State.PARKED, PARKED_ROWS_SHOWN)
        parked = [{"term": row["term"], "reason": row["reason"]} for row in rows]
    if as_json:
        click.echo(
            json.dumps({"job": job, **counts, "prompt_version": version, "parked_rows": parked})
        )
        return
    click.echo(
        "{open:,} open, {closed:,} closed, {parked:,} parked\n"
        "Of the closed, {manual:,} were set by hand and {outdated:,} have an older prompt "
        "than {version}.".format(**counts, version=version)
    )
    if parked:
        click.echo()
        print_table(["parked", "reason"], [list(row.values()) for row in parked])
    if counts["parked"] > len(parked):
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
        row = _find(connection, job, [_entry(term)])[0]
    if as_json:
        click.echo(json.dumps(row))
    else:
        print_table(["field", "value"], [[k, _text(v)] for k, v in row.items() if v is not None])


@terms.command()
@_job_argument
@click.argument("names", metavar="[TERM]...", nargs=-1)
@click.option("--parked", is_flag=True, help="The parked rows. This is the default.")
@click.option("--outdated", is_flag=True, help="Rows answered under another prompt or schema.")
@pass_config
def reopen(config: Config, job: str, names: tuple[str, ...], parked: bool, outdated: bool) -> None:
    """Put rows back in the backlog. A manual correction is reopened only by name."""
    curate = load_job(config, job, CurateJob)
    entries = [_entry(name) for name in names]
    which: list[sa.ColumnElement[bool]] = [table.c.key.in_([entry.key for entry in entries])]
    if parked or not (names or outdated):
        which.append(table.c.state == State.PARKED.value)
    if outdated:
        which.append(backlog.outdated(curate.vocabulary().version))
    with connect(config, write=True) as connection:
        _find(connection, job, entries)
        count = backlog.reopen(connection, job, sa.or_(*which))
    click.echo(f"{count:,} reopened")


@terms.command("set")
@_job_argument
@click.argument("term")
@click.argument("changes", metavar="FIELD=VALUE...", nargs=-1, required=True)
@pass_config
def set_(config: Config, job: str, term: str, changes: tuple[str, ...]) -> None:
    """Correct a term by hand. No model overwrites it, and fields left out keep their values."""
    from curation.corrections import corrected

    vocabulary, entry = load_job(config, job, CurateJob).vocabulary(), _entry(term)
    with connect(config, write=True) as connection:
        row = overlay.look_up(connection, job, [entry.key]).get(entry.key, {})
        answer = corrected(vocabulary, row.get("answer") or {}, changes)
        source = backlog.Source(None, vocabulary.version, None, time.time())
        backlog.correct(connection, job, entry, answer, source)
    click.echo(printable(f"{entry.term}: {answer}"))


@terms.command()
@_job_argument
@click.argument("label")
@_json_flag
@pass_config
def resolve(config: Config, job: str, label: str, as_json: bool) -> None:
    """Name the terms of one label, with at most one model call. The rest wait in the backlog."""
    from curation.resolver import resolve_for

    answers = resolve_for(load_job(config, job, CurateJob), _legible(label))
    if as_json:
        click.echo(json.dumps(answers))
    else:
        rows = [[term, _text(answer or "not known yet")] for term, answer in answers.items()]
        print_table(["term", "answer"], rows)


def _legible(argument: str) -> str:
    """Bytes that the locale cannot decode would be dropped, and "crème" be stored as "crme"."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{argument!a} cannot be decoded; use a UTF-8 locale and terminal"
        ) from None
    return argument


def _entry(term: str) -> Entry:
    try:
        return entry_of(_legible(term))
    except ValueError as error:
        raise InputError(str(error)) from None


def _find(connection: sa.Connection, job: str, entries: list[Entry]) -> list[overlay.Record]:
    rows = overlay.look_up(connection, job, [entry.key for entry in entries])
    for entry in entries:
        if entry.key not in rows:
            raise InputError(f'job "{job}" has no term "{printable(entry.term)}"')
    return [rows[entry.key] for entry in entries]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
