"""`stepclock labels`: the rows and answers of a label job."""

import sys
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click
import sqlalchemy as sa

from curation.backlog.answers import StoredRow, to_json
from curation.backlog.exporting import spooled
from curation.backlog.tables import RowState
from curation.cli import common
from curation.cli.status import print_status
from curation.label.backlog import LabelBacklog
from curation.label.exporting import write_labels
from curation.label.job import LabelJob
from supervisor import (
    Config,
    InputError,
    connect,
    load_job,
    pass_config,
    print_table,
    printable,
    shared,
    storable,
)


@click.group()
def labels() -> None:
    """Work with a label job's rows and answers."""


@labels.command()
@common.job_argument
@common.format_option
@common.state_option
@common.provenance_flag
@pass_config
def export(config: Config, job: str, format: str, state: RowState, provenance: bool) -> None:
    """Write answered rows to standard output: their own columns, and their answer's fields."""
    write = partial(write_labels, format=format, state=state, provenance=provenance)
    spooled(config, sys.stdout, partial(write, backlog=_backlog(config, job)))


@labels.command("import")
@common.job_argument
@common.file_argument
@common.encoding_option
@pass_config
def import_(config: Config, job: str, file: Path, encoding: str | None) -> None:
    """Turn the cells that were changed in a CSV export into corrections."""
    from curation.label.importing import import_labels  # jsonschema is slow to import.

    backlog = _backlog(config, job)
    counts = import_labels(
        config, backlog, file, encoding=encoding, say=common.say, warn=common.warn
    )
    click.echo(str(counts))


@labels.command("list")
@common.job_argument
@click.option("--state", type=click.Choice(RowState, False), help="Only rows in this state.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="The most rows to list.")
@shared.json_option
@pass_config
def list_(
    config: Config, job: str, state: RowState | None, limit: int | None, as_json: bool
) -> None:
    """List rows with their state, and their answer or the reason that they have none."""
    backlog = _backlog(config, job)
    pages = shared.read_pages(config, lambda db, after: backlog.page(db, state, after))
    records = islice(chain.from_iterable(pages), limit)
    if as_json:
        shared.print_json_list(records)
    else:
        print_table(["key", "state", "answer or reason"], map(_list_cells, records))


@labels.command()
@common.job_argument
@shared.json_option
@pass_config
def status(config: Config, job: str, as_json: bool) -> None:
    """Count the open, closed and parked rows, and say why rows were parked."""
    backlog = _backlog(config, job)
    with connect(config) as connection:
        more = backlog.further_counts(connection)
        print_status(connection, backlog, more, command="labels", name_field="key", as_json=as_json)


@labels.command()
@common.job_argument
@click.argument("key")
@shared.json_option
@pass_config
def show(config: Config, job: str, key: str, as_json: bool) -> None:
    """Show one row, its answer, and where the answer came from."""
    backlog = _backlog(config, job)
    with connect(config) as connection:
        row = _require(connection, backlog, key)
    common.print_record({"id": row.id, **backlog.record(row)}, as_json)


@labels.command()
@common.job_argument
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@common.parked_flag
@common.outdated_flag
@click.option("--forget-corrections", is_flag=True, help="Take back the named rows' corrections.")
@pass_config
def reopen(
    config: Config,
    job: str,
    keys: tuple[str, ...],
    parked: bool,
    outdated: bool,
    forget_corrections: bool,
) -> None:
    """Have rows asked again. Their old answers serve until then, and their corrections stay."""
    if forget_corrections and not keys:
        raise InputError("--forget-corrections needs the keys of the rows")
    backlog = _backlog(config, job)
    with connect(config, write=True) as connection:
        rows = [_require(connection, backlog, key) for key in keys]
        count = backlog.reopen_ids(connection, [row.id for row in rows])
        if forget_corrections:
            for row in rows:
                backlog.forget_corrections(connection, row.id)
    count += common.reopen_all(config, backlog, parked or not (keys or outdated), outdated)
    click.echo(f"{count:,} reopened")
    with connect(config) as connection:
        unsendable = backlog.further_counts(connection)["unsendable"]
    if unsendable:
        common.warn(
            f"rows that can't be asked, as their input is empty or too long: {unsendable:,}"
        )


@labels.command("set")
@common.job_argument
@click.argument("key")
@common.changes_argument
@pass_config
def set_(config: Config, job: str, key: str, changes: tuple[str, ...]) -> None:
    """Correct fields of a row by hand. No model overwrites them."""
    from curation.backlog.corrections import correct, parse_changes  # jsonschema is slow to import.

    backlog = _backlog(config, job)
    fields = parse_changes(backlog.spec, changes)
    with connect(config, write=True) as connection:
        record = correct(connection, backlog, _require(connection, backlog, key).id, fields)
    rest = "" if record["state"] == RowState.CLOSED else f" (the row is still {record['state']})"
    common.say(f"{key}: {to_json(record['answer'] or fields)}{rest}")


def _backlog(config: Config, job: str) -> LabelBacklog:
    return load_job(config, job, LabelJob).backlog()


def _require(connection: sa.Connection, backlog: LabelBacklog, key: str) -> StoredRow:
    common.require_decoded(key)
    if (row := backlog.by_key(connection, storable(key).strip())) is None:
        raise InputError(f'job "{backlog.job}" has no row "{printable(key)}"')
    return row


def _list_cells(record: dict[str, Any]) -> list[str]:
    marks = [name for name in ("stale", "corrected", "cut") if record[name]]
    answer = to_json(record["answer"]) if record["answer"] else ""
    return [record["key"], ", ".join([record["state"], *marks]), record["reason"] or answer]
