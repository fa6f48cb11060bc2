"""Arguments and output that curation's commands share."""

import json
from collections.abc import Mapping
from pathlib import Path

import click

from curation.backlog.base import Backlog
from curation.backlog.tables import RowState
from supervisor import Config, InputError, connect, print_table, printable

job_argument = click.argument("job")
file_argument = click.argument("file", type=click.Path(path_type=Path))
changes_argument = click.argument("changes", metavar="FIELD=VALUE...", nargs=-1, required=True)
encoding_option = click.option(
    "--encoding", help="The file's encoding, such as cp1250. Default: detected."
)
format_option = click.option(
    "--format", type=click.Choice(["jsonl", "csv"], False), default="jsonl"
)
state_option = click.option(
    "--state",
    type=click.Choice(RowState, False),
    default="closed",
    help="Default: closed, with the rows whose old answer serves until a new one comes.",
)
provenance_flag = click.option(
    "--provenance", is_flag=True, help="Add where each answer came from."
)
parked_flag = click.option("--parked", is_flag=True, help="The parked rows. This is the default.")
outdated_flag = click.option(
    "--outdated", is_flag=True, help="Rows answered under another prompt or schema."
)


def say(line: str) -> None:
    click.echo(printable(line))


def warn(line: str) -> None:
    click.echo(printable(line), err=True)


def reopen_all(config: Config, backlog: Backlog, parked: bool, outdated: bool) -> int:
    """Reopen parked or outdated rows, a page to a transaction, so a live run gets its turn."""
    total = 0
    after: int | None = 0 if parked or outdated else None
    while after is not None:
        with connect(config, write=True) as connection:
            count, after = backlog.reopen_page(connection, after, parked=parked, outdated=outdated)
        total += count
    return total


def print_record(record: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(record))
    else:
        rows = [[name, as_text(value)] for name, value in record.items() if value is not None]
        print_table(["field", "value"], rows)


def require_decoded(argument: str) -> None:
    """Refuse bytes that the locale could not decode, or "crème" would be stored as "crme"."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        message = f"{argument!a} cannot be decoded; use a UTF-8 locale and terminal"
        raise InputError(message) from None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
