"""The entry point. A command's module is imported only when that command is asked for."""

import importlib
import os
import sys
from io import TextIOWrapper
from typing import TYPE_CHECKING, NoReturn, cast

import click

from supervisor.cli.common import config_option
from supervisor.cli.output import print_json
from supervisor.errors import ConfigError, InputError, StepclockError
from supervisor.gc_tuning import tune_for_a_command
from supervisor.plugins import load_entry_point
from supervisor.processes.linux.init import fork_if_pid_1
from supervisor.processes.linux.syscalls import start_clean
from supervisor.text import printable, scrub, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_MODULES = {
    "setup": "check doctor init install",
    "run": "cancel pause resume run serve",
    "exec": "exec",
    "status": "status",
    "ps": "ps",
    "history": "logs runs show",
    "results": "results",
    "database": "database",
    "notify": "notify",
    "web": "web",
    "worker": "worker",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}
# These two have exit statuses of their own, and 2 means something else in each.
_ERROR_STATUS = {"status": 3, "exec": 125}


def _plugged_in() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group="stepclock.commands")


class Commands(click.Group):
    asked = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_MODULE_OF, *_plugged_in().names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self.asked = cmd_name
        if cmd_name in _MODULE_OF:
            module = importlib.import_module(f"supervisor.cli.{_MODULE_OF[cmd_name]}")
            command = getattr(module, f"{cmd_name}_command")
        elif cmd_name in _plugged_in().names:
            command = load_entry_point(_plugged_in()[cmd_name], "the command")
        else:
            ctx.fail(f'no command "{cmd_name}"; {suggest(cmd_name, self.list_commands(ctx))}')
        return cast(click.Command, command)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@config_option
@click.version_option(package_name="stepclock", message="stepclock %(version)s")
def stepclock() -> None:
    """Run browser scrapes, model batches and commands so that no hang can stop them."""


def main() -> NoReturn:
    tune_for_a_command()
    start_clean()
    fork_if_pid_1()
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = stepclock.main(prog_name="stepclock", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        _fail(error.format_message(), error.exit_code, shown=True)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # As in `stepclock runs | head`.
        os._exit(1)
    except StepclockError as error:
        _fail(str(error), 2 if isinstance(error, ConfigError | InputError) else 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if stepclock.asked not in _ERROR_STATUS:
            raise
        _fail(repr(error), 1)  # Python's own status, 1, would read as a verdict.
    sys.exit(code if isinstance(code, int) else 0)


def _fail(message: str, code: int, *, shown: bool = False) -> NoReturn:
    message = scrub(message)
    if not shown:
        click.echo(f"stepclock: {printable(message)}", err=True)
    if "--json" in sys.argv and stepclock.asked != "exec":
        unknown = (
            {"verdict": "unknown", "reasons": [message]} if stepclock.asked == "status" else {}
        )
        print_json({**unknown, "error": message})
    sys.exit(_ERROR_STATUS.get(stepclock.asked, code))
