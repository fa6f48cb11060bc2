"""What every command shares: its options, and the configuration."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import click

from supervisor.config.file import Config, load_config
from supervisor.config.salvage import salvage_config
from supervisor.errors import ConfigError
from supervisor.service.state_dir import may_be_running, read_liveness
from supervisor.text import printable, scrub

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def _remember(context: click.Context, option: click.Parameter, path: str | None) -> None:
    if path is not None:
        context.meta["stepclock.config"] = path


config_option = click.option(
    "-c",
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_remember,
    help="Else $STEPCLOCK_CONFIG, ./stepclock.toml or /etc/stepclock/stepclock.toml.",
)


def named_config() -> str | None:
    return click.get_current_context().meta.get("stepclock.config")


def pass_config(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command `-c FILE`, and the loaded `Config` as its first argument."""
    return _passing(load_config, command)


def pass_lenient_config(command: Callable[..., Any]) -> Callable[..., Any]:
    """Like `pass_config`, but beside a running service, a file with an error is only a warning."""
    return _passing(_load_or_salvage, command)


def _load_or_salvage(path: str | None) -> Config:
    try:
        return load_config(path)
    except ConfigError as error:
        with contextlib.suppress(ConfigError, OSError):
            config = salvage_config(path)
            liveness = read_liveness(config.state_dir)
            if liveness and may_be_running(config.state_dir, liveness):
                click.echo(f"warning: {printable(scrub(str(error)))}", err=True)
                return config
        raise


def _passing(
    load: Callable[[str | None], Config], command: Callable[..., Any]
) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_config(*args: Any, **kwargs: Any) -> Any:
        return command(load(named_config()), *args, **kwargs)

    return config_option(with_config)
