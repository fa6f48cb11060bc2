"""`demo --web`: the panel, open from before the tour until Ctrl-C."""

import contextlib
import json
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import click

from supervisor import StepclockError

STOP_LIMIT = 30
MORE_JOBS = ("sizes", "levels")
_CONFIG = """
[jobs.sizes]
kind = "python"
function = "sizes:measure"
items = "companies.csv"

[jobs.levels]
kind = "label"
from_job = "germany"
input = ["title"]
schema = "levels.json"
batch_size = 50
model = {{ base_url = "{address}/v1", name = "stand-in" }}
"""
_FUNCTION = """\
from urllib.request import urlopen


def measure(item):
    page = urlopen(item["url"]).read()
    return {"bytes": len(page), "has_scripts": b"<script" in page}
"""
_LEVELS = {
    "type": "object",
    "properties": {
        "level": {"type": "string", "enum": ["junior", "middle", "senior"]},
        "technical": {"type": "boolean"},
    },
    "required": ["level", "technical"],
    "additionalProperties": False,
}


def add_jobs(folder: Path, address: str) -> None:
    """Add MORE_JOBS, so that the views of results and labels have something to show."""
    (folder / "sizes.py").write_text(_FUNCTION)
    (folder / "levels.json").write_text(json.dumps(_LEVELS, indent=2))
    with (folder / "stepclock.toml").open("a") as config:
        config.write(_CONFIG.format(address=address))


@contextlib.contextmanager
def serving(program: str, env: dict[str, str]) -> Iterator[str]:
    """Start `stepclock web`, and yield the line that gives its address."""
    env = {"STEPCLOCK_WEB_LISTEN": "127.0.0.1:0"} | env
    with subprocess.Popen([program, "web"], env=env, stdout=subprocess.PIPE, text=True) as panel:
        try:
            assert panel.stdout
            if not (address := panel.stdout.readline().strip()):
                raise StepclockError("the panel did not start")
            click.secho(f"{address}\nOpen it now, to watch what follows.\n", bold=True)
            yield address
        finally:
            panel.terminate()
            panel.wait(STOP_LIMIT)


def stay(folder: Path, address: str, service: "subprocess.Popen[bytes]") -> None:
    """Put the scrape on a schedule, and wait for Ctrl-C."""
    config = folder / "stepclock.toml"
    table = "[jobs.germany]\n"
    config.write_text(config.read_text().replace(table, f'{table}every = "1m"\n'))
    service.send_signal(signal.SIGHUP)
    with contextlib.suppress(KeyboardInterrupt):
        click.secho(f"\n{address}", bold=True)
        click.echo("The scrape now runs every minute. Ctrl-C ends the demo.")
        service.wait()
