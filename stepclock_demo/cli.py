"""The demo's script. Every step is the installed command, as a user would type it."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import psutil

from stepclock_demo import site
from supervisor import InputError, StepclockError

PROGRAM = os.path.join(sysconfig.get_path("scripts"), "stepclock")
COMMAND_LIMIT = 150
# Linux no longer enforces this limit, and every descendant inherits it, Chromium included. As a
# mark, it gives a census that owes nothing to stepclock's own bookkeeping.
RLIMIT_LOCKS = 10
_CONFIG = """\
[clocks]
http = "5s"
render = "6s"
run = "2m"

[jobs.germany]
kind = "scrape"
catalog = "companies.csv"
country = "Germany"

[jobs.ingredients]
kind = "curate"
batch_size = 20

[jobs.ingredients.model]
base_url = "{address}/v1"
name = "stand-in"
timeout = "{timeout}s"
"""
_NEXT = """
For your own companies:
  1. {program} init
  2. Save companies.csv beside the new stepclock.toml, with the columns name, url and country.
  3. Uncomment [jobs.germany] in that file; then `check`, `run germany` and `postings list germany`.
Or try one page with no set-up: {program} scrape URL"""


@click.command()
@click.option("--keep", type=Path, metavar="DIR", help="Work in this new folder, and keep it.")
def demo(keep: Path | None) -> int:
    """Scrape 98 local companies, one of which hangs, and drain a backlog."""
    if keep and keep.exists():
        raise InputError(f"{keep} exists already")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # Stop the service on the way out.
    with tempfile.TemporaryDirectory(prefix="demo") as scratch, site.serving() as address:
        folder, temp = keep or Path(scratch, "project"), Path(scratch, "t")
        _lay_out(folder, address)
        temp.mkdir()
        env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        env |= {"STEPCLOCK_CONFIG": str(folder.absolute() / "stepclock.toml"), "TMPDIR": str(temp)}
        mark = int.from_bytes(os.urandom(5))
        resource.setrlimit(RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))
        try:
            with _service(folder, env):
                scrape, drain = _tour(folder, env)
        except subprocess.TimeoutExpired as error:
            raise StepclockError(str(error)) from None
        processes, files = _census(mark), len(list(temp.iterdir()))
    click.echo(f"Census: {processes} leftover processes, {files} temp files.")
    click.echo(_NEXT.format(program=sys.argv[0]))
    as_meant = scrape == {"ok": 97, "timed_out": 1} and drain == "succeeded"
    return 0 if as_meant and not processes and not files else 1


def _lay_out(folder: Path, address: str) -> None:
    folder.mkdir(parents=True)
    rows = [f"{name},{address}/company/{n},Germany" for n, name in enumerate(site.COMPANIES)]
    (folder / "companies.csv").write_text("\n".join(["name,url,country", *rows, ""]))
    (folder / "terms.csv").write_text("\n".join(["term", *site.TERMS, ""]))
    (folder / "stepclock.toml").write_text(
        _CONFIG.format(address=address, timeout=site.MODEL_TIMEOUT)
    )


@contextlib.contextmanager
def _service(folder: Path, env: dict[str, str]) -> Iterator[None]:
    with (folder / "serve.err").open("w") as errors:
        service = subprocess.Popen([PROGRAM, "serve"], env=env, stderr=errors)
    try:
        deadline = time.monotonic() + COMMAND_LIMIT
        while subprocess.run(
            [PROGRAM, "status"], env=env, capture_output=True, timeout=30
        ).returncode:
            if service.poll() is not None or time.monotonic() > deadline:
                raise StepclockError(f"the service did not start: {Path(errors.name).read_text()}")
            time.sleep(0.1)
        yield
    finally:
        service.terminate()
        service.wait(COMMAND_LIMIT)


def _tour(folder: Path, env: dict[str, str]) -> tuple[dict[str, int], str]:
    def do(*words: str) -> None:
        click.secho(f"\n$ stepclock {' '.join(words)}", bold=True)
        subprocess.run([PROGRAM, *words], cwd=folder, env=env, timeout=COMMAND_LIMIT)

    click.echo("The service is up. The site has 80 plain pages, 17 that need scripts, and one that")
    click.echo("hangs Chromium's renderer.")
    do("run", "germany", "--quiet")
    do("show", "1")
    click.echo(
        "\nThe endpoint is a stand-in, not a model. It is too slow once, and the retry succeeds."
    )
    do("terms", "import", "ingredients", "terms.csv")
    do("run", "ingredients", "--until-done")
    do("status")
    shown = subprocess.check_output([PROGRAM, "runs", "--json"], env=env, timeout=COMMAND_LIMIT)
    runs = {run["job"]: run for run in json.loads(shown)}
    click.echo("\nThe service is stopped with SIGTERM.")
    return runs.get("germany", {}).get("counts"), runs.get("ingredients", {}).get("status")


def _census(mark: int) -> int:
    count = 0
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(OSError):
            count += resource.prlimit(pid, RLIMIT_LOCKS)[0] == mark
    return count
