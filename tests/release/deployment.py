"""A user's folder with a job of each kind, driven through a `stepclock` command."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.release.far_end import FarEnd

HERE = Path(__file__).resolve().parent
RELEASED = HERE / "released"
STEPCLOCK = Path(sys.executable).with_name("stepclock")

JOBS = """
[jobs.hello]
kind = "command"
command = ["echo", "hello"]
[jobs.broken]
kind = "command"
command = ["test", "-e", "mended"]
[jobs.hang]
kind = "command"
command = ["sleep", "600"]
timeout = "2s"
[jobs.long]
kind = "command"
command = ["sleep", "600"]
[jobs.often]
kind = "command"
command = ["true"]
every = "1s"
[jobs.yearly]
kind = "command"
command = ["true"]
cron = "0 0 29 2 *"
timezone = "Europe/Berlin"
[jobs.germany]
kind = "scrape"
catalog = "companies.csv"
[jobs.mine]
kind = "mine"
into = "food"
catalog = "products.csv"
[jobs.food]
kind = "curate"
model = { base_url = "@FAR@/v1", name = "food" }
[jobs.fabrics]
kind = "curate"
prompt = "prompt.txt"
schema = "fields.json"
model = { base_url = "@FAR@/v1", name = "fabrics" }
"""
FILES = {
    "companies.csv": "name,url,country\n"
    "Acme,https://job-boards.greenhouse.io/acme,Germany\n"
    "Initech,https://jobs.lever.co/initech,DE\n"
    "Globex,http://globex.example/careers,Germany\n"
    "Gone,http://gone.example/careers,Germany\n",
    "products.csv": "name,ingredients,language\n"
    'Bread,"wheat flour, water, salt",en\nBiscuit,"farine de blé, sucre",fr\n',
    "fabrics.csv": "term\nwool\nlinen\n",
    "prompt.txt": 'Each term is a material from a clothing label. Give its "origin".\n',
    "fields.json": '{"type": "object", "properties": {"origin": {"type": "string"}},\n'
    ' "required": ["origin"], "additionalProperties": false}\n',
}
ENTRY_POINTS = """
[stepclock.jobs]
pinned = pinned_plugin:PinnedJob
[stepclock.tables]
pinned = pinned_plugin:TABLES
[stepclock.commands]
pinned = pinned_plugin:pinned
[stepclock.boards]
hirely = pinned_plugin:Hirely
"""


def wait_until(condition, limit=90):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {limit} s: {condition}"
        time.sleep(0.1)
    return value


class Deployment(contextlib.AbstractContextManager):
    """`database` is a PostgreSQL URL, or None for SQLite in `state/`."""

    def __init__(self, path, database=None, command=STEPCLOCK):
        self.path, self.database, self.command = path, database, command
        path.mkdir(parents=True, exist_ok=True)
        self.far_end = FarEnd(path)
        self.env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.env.pop("STEPCLOCK_CONFIG", None)
        self.env |= self.far_end.env | {"SUDO_USER": "operator"}
        self._started = []
        for name, text in FILES.items():
            (path / name).write_text(text)
        self.configure()

    def __exit__(self, *error):
        for process in self._started:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(40)
            process.kill()
            process.wait()
        self.far_end.close()

    def configure(self, more=""):
        # The released runs must not be pruned, so this is the longest that the key takes.
        head = 'retention = "3650d"\n'
        if self.database:
            head += f'database = "{self.database}"\n'
        text = (head + JOBS + more).replace("@FAR@", self.far_end.url)
        (self.path / "stepclock.toml").write_text(text)

    def install_plugin(self):
        info = self.path / "site/pinned-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pinned\nVersion: 1\n")
        (info / "entry_points.txt").write_text(ENTRY_POINTS)
        self.env["PYTHONPATH"] = f"{info.parent}:{HERE / 'plugin'}"

    def execute(self, *command):
        return subprocess.run(
            command, cwd=self.path, env=self.env, capture_output=True, text=True, timeout=120
        )

    def cli(self, *args, status=0):
        """The standard output of a command that must exit with `status`, unless that is None."""
        done = self.execute(self.command, *map(str, args))
        assert status in (None, done.returncode), (args, done.returncode, done.stdout, done.stderr)
        return done.stdout

    def json(self, *args, status=0):
        return json.loads(self.cli(*args, "--json", status=status))

    def jsonl(self, *args):
        return [json.loads(line) for line in self.cli(*args, "--format", "jsonl").splitlines()]

    def start(self, *args, **env):
        process = subprocess.Popen(
            [self.command, *args], cwd=self.path, env=self.env | env, stdout=subprocess.DEVNULL
        )
        self._started.append(process)
        return process

    def serve(self):
        service = self.start("serve")
        wait_until(lambda: self.json("status", status=None)["pid"] == service.pid)
        return service

    def start_long_run(self):
        """Start the job `long` in the service. Returns `status` once it shows the run's child."""
        self.start("run", "long", "-q")

        def showing():
            status = self.json("status", status=None)
            return any(run["items"] for run in status["live"]) and status

        return wait_until(showing)
