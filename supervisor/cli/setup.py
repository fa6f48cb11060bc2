"""The setup commands: `init`, `check`, `doctor` and `install`."""

from pathlib import Path
from typing import Any

import click

from supervisor.cli.common import config_option, json_option, named_config, pass_config
from supervisor.cli.output import coloured, print_json, table_lines
from supervisor.cli.web import require_web_extra
from supervisor.cli.worker import checked_worker_flags, worker_options
from supervisor.clocks.durations import format_duration
from supervisor.clocks.ladder import Rung
from supervisor.config.file import Config
from supervisor.errors import ConfigError, InputError
from supervisor.runs.kinds import load_jobs
from supervisor.service.daemon.schedule import Schedule
from supervisor.service.notifications.channels import all_channels
from supervisor.service.notifications.checks import check_channels
from supervisor.service.setup import doctor, install
from supervisor.text import printable


@click.command("init")
@config_option
def init_command() -> None:
    """Write a starter stepclock.toml."""
    path = Path(named_config() or "stepclock.toml")
    try:
        with path.open("x") as file:
            file.write(install.starter('state_dir = "state"'))
    except FileExistsError:
        raise InputError(f"{path} exists already, and is left as it is") from None
    click.echo(f"Wrote {path}. Try `stepclock run hello`, then add jobs and `stepclock check`.")


@click.command("check")
@json_option
@pass_config
def check_command(config: Config, as_json: bool) -> None:
    """Validate the file, and print each job's ladder of clocks."""
    jobs, loaded = {}, load_jobs(config)
    for name, job in loaded.items():
        try:
            warnings = job.check()
        except InputError as error:
            raise ConfigError(f"jobs.{name}: {error}") from None
        schedule = Schedule(job.settings).describe() or "by hand"
        jobs[name] = (f"{job.settings.kind}, {schedule}", job.ladder(), warnings)
    notify_warnings = check_channels(all_channels(config.notify, loaded))
    if as_json:
        ladders = {name: _as_json(*found[1:]) for name, found in jobs.items()}
        database = _as_json(config.database_ladder(), [])
        print_json({"jobs": ladders, "database": database, "notify": {"warnings": notify_warnings}})
        return
    for name, (what, ladder, warnings) in jobs.items():
        _print_ladder(f"{name} ({what})", ladder)
        for warning in warnings:
            click.echo(f"  warning: {printable(warning)}")
    _print_ladder("the database", config.database_ladder())
    for warning in notify_warnings:
        click.echo(f"warning: {printable(warning)}")
    click.echo(f"{config.path} is valid{'' if jobs else ', but has no jobs'}")


def _as_json(ladder: list[Rung], warnings: list[str]) -> dict[str, object]:
    return {"clocks": {rung.name: rung.seconds for rung in ladder}, "warnings": warnings}


def _print_ladder(title: str, ladder: list[Rung]) -> None:
    click.echo(title)
    rows = [(rung.name, format_duration(rung.seconds), rung.note) for rung in ladder]
    for line in table_lines(("", "", ""), rows)[1:]:
        click.echo(f"  {line}")


@click.command("doctor")
@json_option
@pass_config
def doctor_command(config: Config, as_json: bool) -> int:
    """Try the paths, the database, the host's limits, the cluster and what each job needs."""
    findings = []
    for finding in doctor.examine(config):
        findings.append(finding)
        if not as_json:
            mark = coloured("ok  ", "ok") if finding.ok else coloured("FAIL", "failed")
            click.echo(f"{mark} {printable(finding.subject)}: {printable(finding.detail)}")
            if finding.remedy and not finding.ok:
                click.echo(f"     to mend it: {printable(finding.remedy)}")
    if as_json:
        print_json([vars(finding) for finding in findings])
    return int(not all(finding.ok for finding in findings))


@click.command("install")
@click.option("--user", is_flag=True, help="As a unit of your own user's systemd.")
@click.option("--dry-run", is_flag=True, help="Show what would be done.")
@click.option("--web", is_flag=True, help="Add a unit for the panel, with a new token.")
@click.option(
    "--worker",
    metavar="ADDRESS",
    help="Install only a worker of the scheduler at ADDRESS, with the flags below.",
)
@worker_options
def install_command(user: bool, dry_run: bool, web: bool, worker: str | None, **flags: Any) -> None:
    """Create the service's user, its systemd unit and a starter configuration."""
    if worker is None:
        if given := [key for key, value in flags.items() if value is not None]:
            raise click.UsageError(f"--{given[0].replace('_', '-')} goes with --worker")
        if web:
            require_web_extra()
        lines = install.install(user=user, dry_run=dry_run, web=web)
    elif web:
        raise click.UsageError("--worker installs no service, so it does not go with --web")
    else:
        checked = checked_worker_flags(worker, flags)
        lines = install.install_worker(worker.strip(), checked, user=user, dry_run=dry_run)
    for line in lines:
        click.echo(line)
