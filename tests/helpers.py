"""What tests in every folder share."""

import contextlib
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests import forked
from tests.survivors import Mark

ROOT = Path(__file__).resolve().parent.parent
STEPCLOCK = str(Path(sys.executable).with_name("stepclock"))


def shared(relative):
    """A path in the data folder beside the checkout. Skips the test where there is none."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not here")
    return path


def wait_until(condition, limit=30):
    """Poll until `condition()` is true, and return its value."""
    deadline, cpu = time.monotonic() + limit, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {limit} s: {condition}"
        # A costly condition, such as a look at every process, must not starve what it waits for.
        time.sleep(min(max(8 * (time.thread_time() - cpu), 0.02), 0.15))
        cpu = time.thread_time()
    return value


def kill_together(*processes):
    """All are stopped first, so that none can clean up after another."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            process.send_signal(number)


def free_port():
    """Below the range that the kernel hands out, so that no connection takes it meanwhile."""
    for port in random.SystemRandom().sample(range(15_000, 32_000), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def blocks(page):
    """The language, title and text of each block of code on a page of the docs."""
    return re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text())


class Project:
    """A folder with a stepclock.toml, driven through the installed command.

    With `forks_commands`, commands start faster, by way of `fork_server`. A benchmark must not set
    it, nor a test of how a process starts or ends, or of its size.
    """

    def __init__(self, path, temp, *, forks_commands=False):
        self.forks_commands = forks_commands
        self.path = path
        self.temp = temp
        self.database = None
        self.env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.env.pop("STEPCLOCK_CONFIG", None)
        self.env["TMPDIR"] = str(temp)
        self.started = []
        self.mark = Mark()

    def write(self, name, text):
        (self.path / name).write_text(text)
        return self.path / name

    def write_files_of(self, page):
        for _, title, text in blocks(page):
            if title:
                self.write(title, text)

    def configure(self, text):
        head = f'database = "{self.database}"\n' if self.database else ""
        return self.write("stepclock.toml", head + text)

    def plug_in(self, group="jobs", entry="calls = tests.sample_kind:CallsJob"):
        """Make an entry point visible, as installing a package does."""
        (self.path / "site/sample-1.dist-info").mkdir(parents=True, exist_ok=True)
        self.write("site/sample-1.dist-info/METADATA", "Name: sample\nVersion: 1\n")
        self.write("site/sample-1.dist-info/entry_points.txt", f"[stepclock.{group}]\n{entry}\n")
        self.env["PYTHONPATH"] = f"{self.path / 'site'}:{ROOT}"

    def calls(self, calls, head="", **settings):
        """Configure one job, "work", whose items call functions of `tests.faults`."""
        self.plug_in()
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        items = [f"{json.dumps(name)} = {json.dumps(call)}" for name, call in calls.items()]
        job = ["[jobs.work]", 'kind = "calls"', *lines, "[jobs.work.calls]", *items]
        return self.configure("\n".join([head, *job, ""]))

    def ready(self, name="ready"):
        """Wait for a child to write its pid in this file."""
        path = self.path / name
        return int(wait_until(lambda: path.exists() and path.read_text(), 60))

    def keeper_of(self, pid):
        """Not always its parent: a user's function runs in a fork of a template."""
        [keeper] = set(psutil.Process(pid).parents()) & set(self.mark.keepers())
        return keeper

    def leftovers(self):
        return self.mark.alive() + list(self.temp.iterdir())

    def cli(self, *args, timeout=120, **options):
        """Run a command to its end."""
        argv = [STEPCLOCK, *map(str, args)]
        if self._may_fork(options):
            return forked.run(argv, self.path, self.env, self.mark, timeout)
        return subprocess.run(
            [*self.mark.prefix, *argv],
            cwd=self.path,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )

    def _may_fork(self, options):
        is_plain = len(self.mark.prefix) == 2 and not options
        return self.forks_commands and is_plain and forked.can_run(self.path, self.env)

    def json(self, *args):
        result = self.cli(*args, "--json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def start(self, *args, **options):
        """Start a command that the fixture ends if the test has not. Its stderr goes to a file."""
        argv = [STEPCLOCK, *map(str, args)]
        with (self.path / f"stderr-{len(self.started)}").open("w") as stderr:
            if self._may_fork(options):
                process = forked.ForkedCommand(argv, self.path, self.env, self.mark, stderr)
            else:
                process = subprocess.Popen(
                    [*self.mark.prefix, *argv],
                    cwd=self.path,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    text=True,
                    **options,
                )
        self.started.append(process)
        return process

    def serve(self, **options):
        """Start the service, and wait until it is up."""
        process = self.start("serve", **options)
        wait_until(lambda: process.poll() is not None or self.snapshot().get("pid") == process.pid)
        assert process.poll() is None, self.stderr(process)
        return process

    def stderr(self, process):
        return (self.path / f"stderr-{self.started.index(process)}").read_text()

    def snapshot(self):
        """What `status` reads, for polling without the cost of a command."""
        try:
            return json.loads((self.path / "state/status.json").read_text())
        except FileNotFoundError:
            return {}

    def log(self):
        return "".join(p.read_text() for p in sorted(self.path.glob("state/logs/*.log")))

    def close(self):
        for process in self.started:
            process.kill()
            process.wait(10)
            process.stdout.close()
        self.mark.kill_all()
