"""`web`: the panel and the HTTP API."""

from importlib.util import find_spec

import click

from supervisor.cli.common import pass_lenient_config
from supervisor.config.file import Config
from supervisor.errors import StepclockError

_LIBRARIES = ("fastapi", "jinja2", "python_multipart", "uvicorn")


def require_web_extra() -> None:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise StepclockError(
            f'the panel needs {missing[0]}; install stepclock with its extra: pip install ".[web]"'
        )


@click.command("web")
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:8400",
    envvar="STEPCLOCK_WEB_LISTEN",
    show_default=True,
    help="Any address but loopback takes a token.",
)
@click.option(
    "--url",
    metavar="URL",
    envvar="STEPCLOCK_WEB_URL",
    help="The address that browsers use, if it has a host name or a path of its own.",
)
@pass_lenient_config
def web_command(config: Config, listen: str, url: str | None) -> None:
    """Serve the panel and the HTTP API.

    STEPCLOCK_WEB_TOKEN holds the token that may do all, and STEPCLOCK_WEB_READ_TOKEN one that may
    only read.
    """
    require_web_extra()
    from supervisor.web.server import serve

    serve(config, listen, url, click.echo)
