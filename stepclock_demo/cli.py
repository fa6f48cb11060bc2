"""The demo's script. Every step is the installed command, as a user would type it."""

import contextlib
import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import psutil

from stepclock_demo import panel, site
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
keep = {{ not_titles = ["intern"] }}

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
@click.option("--web", is_flag=True, help="Open a panel on it, and stay until Ctrl-C.")
def demo(keep: Path | None, web: bool) -> int:
    """Scrape 98 local companies, one of which hangs, show their news, and drain a backlog."""
    if keep and keep.exists():
        raise InputError(f"{keep} exists already")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # Stop the service on the way out.
    with tempfile.TemporaryDirectory(prefix="demo") as scratch, site.serving() as address:
        folder, temp = keep or Path(scratch, "project"), Path(scratch, "t")
        _lay_out(folder, address)
        if web:
            panel.add_jobs(folder, address)
        temp.mkdir()
        env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        env |= {"STEPCLOCK_CONFIG": str(folder.absolute() / "stepclock.toml"), "TMPDIR": str(temp)}
        mark = int.from_bytes(os.urandom(5))
        resource.setrlimit(RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))
        try:
            watching = panel.serving(PROGRAM, env) if web else contextlib.nullcontext()
            with watching as panel_address, _service(folder, env) as service:
                as_meant = _tour(folder, env, panel.MORE_JOBS if web else ())
                if panel_address:
                    panel.stay(folder, panel_address, service)
                click.echo("\nThe service is stopped with SIGTERM.")
        except subprocess.TimeoutExpired as error:
            raise StepclockError(str(error)) from None
        processes, files = _census(mark), len(list(temp.iterdir()))
    click.echo(f"Census: {processes} leftover processes, {files} temp files.")
    click.echo(_NEXT.format(program=sys.argv[0]))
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
def _service(folder: Path, env: dict[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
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
        yield service
    finally:
        service.terminate()
        service.wait(COMMAND_LIMIT)


def _tour(folder: Path, env: dict[str, str], more_jobs: Sequence[str]) -> bool:
    """Returns whether every step ended as it is meant to."""

    def do(*words: str) -> None:
        click.secho(f"\n$ stepclock {shlex.join(words)}", bold=True)
        subprocess.run([PROGRAM, *words], cwd=folder, env=env, timeout=COMMAND_LIMIT)

    def ask(*words: str) -> Any:
        command = [PROGRAM, *words, "--json"]
        return json.loads(subprocess.check_output(command, env=env, timeout=COMMAND_LIMIT))

    click.echo("The service is up. The site has 80 plain pages, 17 that need scripts, and one that")
    click.echo("hangs Chromium's renderer.")
    do("run", "germany", "--quiet")
    do("show", "1")
    cursor = max((change["cursor"] for change in ask("postings", "changes", "germany")), default=0)
    site.NEXT_DAY.set()
    click.echo(
        "\nTwo companies change their pages. Each adds an intern, whom [keep] does not want."
    )
    do("run", "germany", "--quiet", "--only", site.COMPANIES[0], "--only", site.COMPANIES[1])
    since = ("postings", "changes", "germany", "--after", str(cursor))
    do(*since)
    news = Counter(change["event"] for change in ask(*since))
    click.echo(
        "\nThe endpoint is a stand-in, not a model. It is too slow once, and the retry succeeds."
    )
    do("terms", "import", "ingredients", "terms.csv")
    do("run", "ingredients", "--until-done")
    for job in more_jobs:
        do("run", job, "--quiet")
    do("status")
    runs = {run["id"]: run for run in ask("runs")}
    return (
        runs.get(1, {}).get("counts") == {"ok": 97, "timed_out": 1}
        and news == {"new": 2, "edited": 2, "closed": 2}
        and all(runs.get(n, {}).get("status") == "succeeded" for n in range(3, 4 + len(more_jobs)))
    )


def _census(mark: int) -> int:
    count = 0
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(OSError):
            count += resource.prlimit(pid, RLIMIT_LOCKS)[0] == mark
    return count
