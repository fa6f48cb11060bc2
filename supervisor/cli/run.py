"""The commands that start and stop work. The supervisor carries each of them out."""

import getpass
import json
import os
from functools import partial
from typing import Any, Literal

import click

from supervisor.cli.common import json_option, pass_config, pass_places
from supervisor.cli.output import coloured
from supervisor.cli.progress import display
from supervisor.config.file import Config
from supervisor.errors import InputError
from supervisor.outcomes import RunStatus, describe_result
from supervisor.service.control.client import LARGEST_NUMBER, Request, ask, fingerprint
from supervisor.text import printable

NUMBER = click.IntRange(1, LARGEST_NUMBER)


class RunCommand(click.Command):
    """Takes the flags of every job kind, and imports the kinds only if it meets such a flag."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {flag for parameter in self.params for flag in parameter.opts}
        if any(arg.startswith("-") and arg.partition("=")[0] not in known for arg in args):
            from supervisor.runs.kinds import all_kinds

            added = {option.name: option for kind in all_kinds() for option in kind.options}
            self.params += added.values()
        return super().parse_args(ctx, args)


@click.command("run", cls=RunCommand)
@click.argument("job")
@click.option("--only", metavar="NAME", multiple=True, help="Only this item. May be repeated.")
@click.option("--failed", is_flag=True, help="Only the items that did not succeed last time.")
@click.option("--dry-run", is_flag=True, help="Show what would be done.")
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and the result.")
@click.option("-v", "--verbose", is_flag=True, help="Show each step too.")
@json_option
@pass_config
def run_command(
    config: Config, job: str, dry_run: bool, quiet: bool, verbose: bool, as_json: bool, **flags: Any
) -> int:
    """Run JOB to its end: through the live supervisor if there is one, else as its own."""
    config.require_job(job)
    source, default = (
        click.get_current_context().get_parameter_source,
        click.core.ParameterSource.DEFAULT,
    )
    given = {name: value for name, value in flags.items() if source(name) is not default}
    options = json.loads(json.dumps(given, default=str))
    if options or dry_run:
        loaded = _load_accepting(config, job, options)
        if dry_run:
            text = loaded.dry_run(options)
            click.echo(json.dumps({"dry_run": text}) if as_json else _lines(text))
            return 0
    verbosity = 2 if verbose else 0 if quiet or as_json else 1
    table = fingerprint(config, job)
    request = Request("run", job, options=options, table=table, whole=as_json, verbosity=verbosity)
    return ask(config, request, partial(_report, as_json=as_json), partial(display, job))


def _report(result: tuple[dict[str, Any], bool], *, as_json: bool) -> int:
    run, misspelt = result
    if misspelt:
        raise InputError(run["reason"])
    click.echo(json.dumps(run) if as_json else result_line(run))
    return int(run["status"] != RunStatus.SUCCEEDED)


def _load_accepting(config: Config, name: str, options: dict[str, Any]) -> Any:
    from supervisor.runs.kinds import load_job

    job = load_job(config, name)
    accepted = {option.name for option in job.options} | (
        {"only", "failed"} if job.selectable else set()
    )
    for option in sorted(options.keys() - accepted):
        raise InputError(f"a {job.settings.kind} job has no --{option.replace('_', '-')}")
    return job


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def result_line(run: dict[str, Any]) -> str:
    result = printable(describe_result(run))
    took = "" if run["seconds"] is None else f" in {run['seconds']:.1f} s"
    return f"run {run['id']} of {run['job']}: {coloured(run['status'])}{took}: {result}"


@click.command("serve")
@pass_config
def serve_command(config: Config) -> None:
    """Run the service. SIGTERM drains and stops it; SIGHUP reloads the file."""
    from supervisor.service.daemon.daemon import serve

    serve(config)


@click.command("cancel")
@click.argument("run", type=NUMBER)
@pass_places
def cancel_command(config: Config, run: int) -> None:
    """Have the owner of RUN stop it."""
    ask(config, Request("cancel", run=run, by=_user()), _report_cancel)


def _report_cancel(found: dict[str, Any]) -> None:
    if found["status"] == RunStatus.RUNNING:
        click.echo(f"asked pid {found['pid']} on {printable(found['host'])} to cancel it")
    else:
        click.echo(result_line(found))


@click.command("pause")
@click.argument("job")
@pass_config
def pause_command(config: Config, job: str) -> None:
    """Start no more scheduled runs of JOB. A live run goes on."""
    _switch(config, "pause", job)


@click.command("resume")
@click.argument("job")
@pass_config
def resume_command(config: Config, job: str) -> None:
    """Put JOB back on its schedule."""
    _switch(config, "resume", job)


def _switch(config: Config, command: Literal["pause", "resume"], job: str) -> None:
    config.require_job(job)
    ask(config, Request(command, job, by=_user()), lambda _: click.echo(f"{job} is {command}d"))


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"
