"""What the soak runs on: two hosts with small disks, one PostgreSQL, a site and a model."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from stepclock_demo import site
from tests.curation.mock_model import MockModel
from tests.helpers import Project
from tests.postgres import Postgres, Relay, sql
from tests.soak import false_green

LEASE = 8
OVERLAP = 99
_JOBS = """
[limits]
children = 4
browsers = 1

[clocks]
db = "2s"
lease = "{lease}s"
http = "2s"
render = "3s"
browser = "12s"
drain = "1s"
run = "60s"

[logs]
rotation = "1MB"
retention = "30s"

[jobs.sites]
kind = "scrape"
catalog = "../companies.csv"
every = "0.2s"

[jobs.words]
kind = "curate"
batch_size = 10
concurrency = 2
rows_per_run = 200
every = "1s"
[jobs.words.model]
base_url = "{model}"
name = "mock"
timeout = "2s"

[jobs.exclusive]
kind = "command"
command = ["flock", "-nFE{overlap}", "../lock", "sh", "-c", "{now} >>../ran; exec sleep 0.2"]
every = "0.1s"

[jobs.each-second]
kind = "command"
command = ["sh", "-c", "{now} >>../ticked; touch $TMPDIR/litter; setsid -f sleep 600"]
cron = "* * * * * *"

[jobs.doomed]
kind = "command"
command = ["true"]
every = "2s"

[jobs.calls]
kind = "calls"
every = "0.5s"
[jobs.calls.calls]
hangs = ["daemon_then_hangs", 0.5]
spins = ["holds_the_gil", 0.05]
"""
# The database keeps its own account, which no later write can hide.
_AUDIT = """
CREATE TABLE closings (id bigint);
CREATE FUNCTION closing() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO closings VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER UPDATE OF answer ON terms FOR EACH ROW EXECUTE FUNCTION closing();
CREATE TABLE markings (run bigint, pid int, at float, lease_over boolean, by_owner boolean);
CREATE FUNCTION marking() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO markings SELECT NEW.id, pid, extract(epoch FROM clock_timestamp()),
        lease_until < clock_timestamp(), id = stepclock_me()
    FROM run_owners WHERE id = NEW.owner_id;
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER UPDATE ON runs FOR EACH ROW EXECUTE FUNCTION marking();
"""


class Host(Project):
    def __init__(self, path, temp, url):
        super().__init__(path, temp)
        self.relay = Relay(url)
        self.database = self.relay.url
        self.disk = path / "state"
        self.disk.mkdir(parents=True)
        mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "small", self.disk]
        self.small = os.geteuid() == 0 and subprocess.run(mount).returncode == 0
        self.service = None

    def keep_up(self):
        """As systemd would, but with no cgroup to clean up after it."""
        if self.service is None or self.service.poll() is not None:
            self.service = self.start("serve")
            self.service.stdout.close()

    def close(self):
        super().close()
        self.relay.close()
        if self.small:
            subprocess.run(["umount", "--lazy", self.disk], check=True)


class World:
    def __init__(self, stack: contextlib.ExitStack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak")))
        self.temp = self.folder / "t"
        self.temp.mkdir()
        self.postgres = stack.enter_context(contextlib.closing(Postgres()))
        self.url = self.postgres.new_database()
        address = stack.enter_context(site.serving())
        self.model = stack.enter_context(contextlib.closing(MockModel()))
        self.companies = [*range(20), site.HUNG]
        rows = (f"c{number},{address}/company/{number}\n" for number in self.companies)
        (self.folder / "companies.csv").write_text("name,url\n" + "".join(rows))
        jobs = _JOBS.format(lease=LEASE, model=self.model.url, overlap=OVERLAP, now="date +%s.%N")
        jobs += "".join(f"n{number} = {json.dumps(['nothing'])}\n" for number in range(80))
        self.calls = 82
        self.pings = stack.enter_context(contextlib.closing(false_green.PingReceiver()))
        for job in false_green.PINGED:
            header = f"[jobs.{job}]\n"
            jobs = jobs.replace(header, f'{header}ping = "{self.pings.url}/{job}"\n')
        self.hosts = [Host(self.folder / name, self.temp, self.url) for name in "ab"]
        for host in self.hosts:
            stack.callback(host.close)
            host.plug_in()
            host.configure(jobs)
        self.killed = {}  # pid: when

    def prepare(self, terms):
        words = self.hosts[0].write("terms.txt", "".join(f"word {n}\n" for n in range(terms)))
        self.hosts[0].cli("terms", "import", "words", words).check_returncode()
        sql(self.url, _AUDIT + false_green.SCHEMA)

    def kill_service(self, host):
        self.killed[host.service.pid] = time.time()
        host.service.kill()
        host.service.wait(30)  # Or it could still pass for alive, and not be started again.

    def count(self, query):
        return sql(self.url, f"SELECT count(*) FROM {query}")[0][0]
