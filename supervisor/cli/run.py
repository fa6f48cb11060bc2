"""The commands that start and stop work. The supervisor carries each of them out."""

import getpass
import json
import os
from functools import partial
from typing import Any

import click

from supervisor.cli.common import json_option, pass_config, pass_lenient_config
from supervisor.cli.output import coloured, print_json, print_json_with_items
from supervisor.cli.progress import display
from supervisor.config.file import Config
from supervisor.errors import InputError
from supervisor.outcomes import RunStatus
from supervisor.records import RunSummary, RunWithItems
from supervisor.runs.params import split_params
from supervisor.service.control.protocol import LARGEST_ID, MOST_ITEMS_IN_A_REPLY, Verbosity
from supervisor.service.operations import Operations
from supervisor.text import printable

NUMBER = click.IntRange(1, LARGEST_ID)
# A plug-in may have its own flag by one of these names, from before `run` had it. Its own wins.
LATER_FLAGS = {"--param", "--no-wait"}


class RunCommand(click.Command):
    """Takes the flags of every job kind, and imports the kinds only if it meets such a flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {flag for parameter in self.params for flag in parameter.opts} - LATER_FLAGS
        if any(arg.startswith("-") and arg.partition("=")[0] not in known for arg in args):
            from supervisor.runs.kinds import all_kinds

            added = {option.name: option for kind in all_kinds() for option in kind.options}
            self.params += added.values()
        return super().parse_args(ctx, args)


def _split_params(ctx: click.Context, option: object, given: tuple[str, ...]) -> dict[str, str]:
    try:
        return split_params(given)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


@click.command("run", cls=RunCommand)
@click.argument("job")
@click.option("--only", metavar="NAME", multiple=True, help="Only this item. May be repeated.")
@click.option("--failed", is_flag=True, help="Only the items that did not succeed last time.")
@click.option(
    "--param",
    "run_params",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_split_params,
    help="Pass text to the job. May be repeated.",
)
@click.option("--no-wait", "detach", is_flag=True, help="Print the run's id, and return at once.")
@click.option("--dry-run", is_flag=True, help="Show what would be done.")
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and the result.")
@click.option("-v", "--verbose", is_flag=True, help="Show each step too.")
@json_option
@pass_config
def run_command(
    config: Config,
    job: str,
    run_params: dict[str, str],
    detach: bool,
    dry_run: bool,
    quiet: bool,
    verbose: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Run JOB to its end: through the live supervisor if there is one, else as its own."""
    operations, options = _operations(config), _given_options(flags)
    if run_params:
        options["params"] = run_params
    if dry_run:
        text = operations.dry_run(job, options)
        if as_json:
            print_json({"dry_run": text})
        else:
            click.echo("\n".join(map(printable, text.split("\n"))))
        return 0
    if detach:
        run = operations.start(job, options, display=partial(display, job))
        click.echo(json.dumps({"id": run}) if as_json else run)
        return 0
    verbosity = Verbosity.WARNINGS if quiet or as_json else Verbosity.LINES
    return operations.run(
        job,
        options,
        partial(_report_run, config, as_json=as_json),
        with_items=as_json,
        verbosity=Verbosity.STEPS if verbose else verbosity,
        display=partial(display, job),
    )


def _given_options(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user typed, as JSON values."""
    context, default = click.get_current_context(), click.core.ParameterSource.DEFAULT
    given = {k: v for k, v in flags.items() if context.get_parameter_source(k) is not default}
    options: dict[str, Any] = json.loads(json.dumps(given, default=str))
    return options


def _report_run(config: Config, run: RunWithItems, *, as_json: bool) -> int:
    if as_json and sum(run.counts.values()) > MOST_ITEMS_IN_A_REPLY:
        from supervisor.cli.run_reading import all_items  # SQLAlchemy is slow to import.

        print_json_with_items(run, all_items(config, run.id))
    elif as_json:
        print_json(run)
    else:
        click.echo(result_line(run))
    return 0 if run.status == RunStatus.SUCCEEDED and not run.is_failure else 1


def result_line(run: RunSummary) -> str:
    took = "" if run.seconds is None else f" in {run.seconds:.1f} s"
    result = printable(run.describe_result())
    return f"run {run.id} of {run.job}: {coloured(run.status)}{took}: {result}"


@click.command("serve")
@pass_config
def serve_command(config: Config) -> None:
    """Run the service. SIGTERM drains and stops it; SIGHUP reloads the file."""
    from supervisor.service.daemon.launch import serve

    serve(config)


@click.command("cancel")
@click.argument("run", type=NUMBER)
@pass_lenient_config
def cancel_command(config: Config, run: int) -> None:
    """Have the owner of RUN stop it."""
    _operations(config).cancel(run, _report_cancel)


def _report_cancel(run: RunSummary) -> None:
    if run.status == RunStatus.RUNNING:
        click.echo(f"asked pid {run.pid} on {printable(run.host)} to cancel it")
    else:
        click.echo(result_line(run))


@click.command("pause")
@click.argument("job")
@pass_config
def pause_command(config: Config, job: str) -> None:
    """Start no more scheduled runs of JOB. A live run goes on."""
    _operations(config).set_paused(job, True, lambda: click.echo(f"{job} is paused"))


@click.command("resume")
@click.argument("job")
@pass_config
def resume_command(config: Config, job: str) -> None:
    """Put JOB back on its schedule."""
    _operations(config).set_paused(job, False, lambda: click.echo(f"{job} is resumed"))


def _operations(config: Config) -> Operations:
    return Operations(config, by=_user(), foreground=True)


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"
