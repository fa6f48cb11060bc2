"""What the soak runs on: two supervisors, PostgreSQL, a scheduler, two workers, a site, a model."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.cluster.namespaces import Authority, Network
from tests.curation.mock_model import MockModel
from tests.helpers import Project, free_port
from tests.postgres import Postgres, Relay, sql
from tests.soak import jobs, labels, noted
from tests.soak.far_end import FarEnd

MODEL_LATENCY = 0.3  # so that a batch's child lives long enough to be hit


class Node(Project):
    """A host with one long-lived process, its `service`. Without a `namespace` it can't be cut."""

    def __init__(self, path, command, namespace=None):
        super().__init__(path, path.with_name(f"t{path.name[:2]}"))
        for folder in (self.path, self.temp):
            folder.mkdir()
        self.name, self.namespace, self.service = path.name, namespace, None
        self.killed = {}  # pid: when
        self.own_exits = []  # the statuses with which it ended unasked
        self._command = command
        self.mark.prefix += namespace.prefix if namespace else []

    def keep_up(self):
        """As systemd would, but with no cgroup to clean up after it."""
        if self.service and self.service.poll() is None:
            return
        if self.service and self.service.pid not in self.killed:
            self.own_exits.append(self.service.returncode)
        self.service = self.start(*self._command)
        self.service.stdout.close()

    def kill(self):
        self.killed[self.service.pid] = time.time()
        self.service.kill()
        self.service.wait(30)  # Or it could still pass for alive, and not be started again.

    def said(self):
        return [line for p in self.path.glob("stderr-*") for line in p.read_text().splitlines()]


class Supervisor(Node):
    def __init__(self, path, url):
        super().__init__(path, ["serve"])
        self.relay = Relay(url)
        self.database = self.relay.url
        self.disk = path / "state"
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "small", self.disk]
        self.small = os.geteuid() == 0 and subprocess.run(mount).returncode == 0

    def is_up(self):
        return self.snapshot().get("pid") == self.service.pid

    def close(self):
        super().close()
        self.relay.close()
        if self.small:
            subprocess.run(["umount", "--lazy", self.disk], check=True)


class Worker(Node):
    def is_up(self):
        return "joined the scheduler" in self.stderr(self.service)


class Scheduler(Node):
    def start(self, *flags):
        command = [*self.mark.prefix, sys.executable, "-m", "distributed.cli.dask_scheduler"]
        with (self.path / f"stderr-{len(self.started)}").open("w") as log:
            options = {"cwd": self.path, "env": self.env, "stdout": subprocess.PIPE, "stderr": log}
            self.started.append(subprocess.Popen([*command, *flags], **options))
        return self.started[-1]

    def is_up(self):
        return "Scheduler at:" in self.stderr(self.service)


class World:
    """The second supervisor and the second worker are never killed, so that a leak can show."""

    def __init__(self, stack: contextlib.ExitStack):
        def own(thing):
            return stack.enter_context(contextlib.closing(thing))

        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak")))
        if os.geteuid() == 0:
            network = own(Network(3))
            here, namespaces = network.address, network.hosts
        else:  # A long soak then fails for the faults that it never struck.
            here, namespaces = "127.0.0.1", [None] * 3
        self.postgres = own(Postgres())
        self.url = self.postgres.new_database()
        self.far_end, self.model = own(FarEnd(here)), own(MockModel(MODEL_LATENCY, host=here))
        self.model.behave = labels.behave
        self._authority = Authority(self.folder)
        self.scheduler = own(self._new_scheduler(namespaces[0]))
        self.workers = [own(self._new_worker(f"w{n}", namespaces[n])) for n in (1, 2)]
        self.supervisors = [own(Supervisor(self.folder / name, self.url)) for name in "ab"]
        self.hosts = [*self.supervisors, *self.workers]  # those with keepers
        self.nodes = [self.scheduler, *self.hosts]
        self.steady = [self.supervisors[1], self.workers[1]]
        self._write_files()

    def _new_scheduler(self, namespace):
        self._address = f"tls://{namespace.address if namespace else '127.0.0.1'}:{free_port()}"
        flags = ["--host", self._address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        flags += self._authority.issue("scheduler").scheduler_flags
        return Scheduler(self.folder / "scheduler", flags, namespace)

    def _new_worker(self, name, namespace):
        command = ["worker", self._address, "--name", name, "--state-dir", "state"]
        command += [f"--{cap}={number}" for cap, number in jobs.CAPS.items()]
        command += self._authority.issue(name).worker_flags
        # Dask may then still list its predecessor at the same address.
        command += [f"--listen={namespace.address}:9000"] if namespace else []
        return Worker(self.folder / name, command, namespace)

    def _write_files(self):
        self.notes = self.folder / "notes"
        self.notes.mkdir()
        for path in (self.notes / "calls", self.folder / "ran", self.folder / "ticked"):
            path.touch()
        self.source = labels.Source(self.folder / "rows.csv")
        (self.folder / "fields.json").write_text(json.dumps(labels.FIELDS))
        (self.folder / "companies.csv").write_text(self.far_end.catalog())
        configuration = jobs.configuration(
            scheduler=self._address,
            tls=self._authority.issue("supervisor").keys,
            model=self.model.url,
            pings=f"{self.far_end.url}/ping",
            notes=self.notes,
        )
        for supervisor in self.supervisors:
            supervisor.plug_in()
            supervisor.configure(configuration)
            shutil.copy(noted.__file__, supervisor.path)

    def import_terms(self, count):
        """It also creates the tables."""
        first, self.terms = self.supervisors[0], count
        words = first.write("terms.txt", "".join(f"word {n}\n" for n in range(count)))
        done = first.cli("terms", "import", "words", words)
        assert done.returncode == 0, done.stderr

    def keep_up(self):
        """Returns whether all are up."""
        for node in self.nodes:
            node.keep_up()
        return all(node.is_up() for node in self.nodes)

    def sql(self, statement, values=None):
        return sql(self.url, statement, values)

    def count(self, query):
        return self.sql(f"SELECT count(*) FROM {query}")[0][0]

    def keep_evidence(self, folder):
        """Copy the logs, the notes and a dump of the database."""
        unwanted = shutil.ignore_patterns("*.sock", "*.key", "filler")
        with contextlib.suppress(shutil.Error):  # as for a socket among temp files
            shutil.copytree(self.folder, folder, ignore=unwanted, dirs_exist_ok=True)
        dump = [self.postgres.programs / "pg_dump", "--file", folder / "database.sql"]
        subprocess.run([*dump, self.url.replace("+psycopg", "")], timeout=300)
