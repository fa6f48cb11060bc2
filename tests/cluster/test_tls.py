"""A cluster over TLS, set up with the manual's own commands, as its operator sees it."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import trustme

from tests.cluster.hosts import DaskCluster
from tests.helpers import ROOT, wait_until
from tests.service.receiver import Monitor

JOBS = """
[jobs.far]
kind = "python"
function = "work:act"
items = "items.csv"
item_timeout = "3s"
cluster = true

[jobs.near]
kind = "command"
command = ["true"]
"""
WORK = "import time\ndef act(item):\n    time.sleep(100 * (item['name'] == 'hangs'))\n"


@pytest.fixture
def cluster(project):
    """Its certificates are in the project's folder. `stranger.pem` is from another CA."""
    project.write_files_of(ROOT / "docs/cluster.md")
    subprocess.run(["sh", "-e", "certificates.sh"], cwd=project.path, check=True, timeout=60)
    stranger = trustme.CA().issue_cert("stranger")
    stranger.cert_chain_pems[0].write_to_path(project.path / "stranger.pem")
    stranger.private_key_pem.write_to_path(project.path / "stranger.key")
    cluster = DaskCluster(project.path, "tls")
    yield cluster
    cluster.close()


def start_scheduler(cluster):
    """The manual's command, moved to loopback."""
    line = (cluster.folder / "scheduler.sh").read_text().replace("\\\n", "")
    assert "tls://scheduler.example:8786" in line
    program, *words = shlex.split(line.replace("tls://scheduler.example:8786", cluster.address))
    command = [Path(sys.executable).with_name(program), *words]
    cluster.scheduler = subprocess.Popen(command, cwd=cluster.folder, stderr=subprocess.DEVNULL)


def add_worker(cluster, name):
    files = {"ca": "ca.pem", "cert": f"{name}.pem", "key": f"{name}.key"}
    flags = [f"--tls-{flag}={cluster.folder / file}" for flag, file in files.items()]
    return cluster.add_worker(name, *flags).launch()


def section(cluster, name):
    files = {"tls_ca": "ca.pem", "tls_cert": f"{name}.pem", "tls_key": f"{name}.key"}
    return cluster.section(wait="1s", **files)


def findings(project):
    found = project.json("doctor")
    return {f["subject"]: f for f in found if f["subject"].startswith(("cluster", "worker"))}


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_from_no_scheduler_to_a_run_and_strangers_are_refused(project, cluster, request):
    def wait_for(reason):
        wait_until(lambda: reason in str(project.snapshot()["faults"]), 60)
        status = project.cli("status")
        assert status.returncode == 1 and reason in status.stdout

    monitor = Monitor()
    request.addfinalizer(monitor.close)
    project.write("work.py", WORK)
    project.write("items.csv", "name\nworks\nhangs\n")
    project.configure(section(cluster, "supervisor") + monitor.config + JOBS)
    project.serve()

    away = f"the scheduler at {cluster.address} is away: the connection was refused"
    wait_for(away)  # No job has run yet.
    assert project.cli("run", "near").returncode == 0
    run = project.json("run", "far")
    assert not run["success"] and away in run["reason"]
    assert away in wait_until(lambda: monitor.webhooks)[0]["reason"]
    wait_until(lambda: f"ERROR   {away}" in project.log())

    start_scheduler(cluster)
    wait_for(f"the scheduler at {cluster.address} has no worker")
    worker, stranger = add_worker(cluster, "worker1"), add_worker(cluster, "stranger")
    wait_until(lambda: "certificate" in stranger.said(), 60)
    wait_until(lambda: not project.snapshot()["cluster"]["fault"], 60)
    far = project.json("run", "far")
    assert [(i["outcome"], i["worker"]) for i in far["items"]] == [
        ("ok", "worker1"),
        ("timed_out", "worker1"),
    ]
    assert "timed_out on worker1" in project.cli("show", far["id"]).stdout
    assert " s on worker worker1: " in project.log()
    status = project.json("status")
    assert status["verdict"] == "healthy"
    assert [(w["name"], w["state"]) for w in status["cluster"]["workers"]] == [("worker1", "ready")]
    found = findings(project)
    assert {subject: f["ok"] for subject, f in found.items()} == {
        "cluster": True,
        "worker worker1": True,
    }
    for process in (cluster.scheduler, worker.process):
        sockets = psutil.Process(process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}

    project.configure(section(cluster, "stranger"))
    refused = findings(project)["cluster"]
    assert not refused["ok"] and "certificate" in refused["detail"]


def test_a_missing_certificate_or_plain_tcp_to_the_network_is_refused_at_once(project):
    """Each is refused on its text alone. The plain address is this host's, though not loopback."""
    ca, unit = project.write("ca.pem", "not a certificate"), ["install", "--dry-run", "--worker"]
    tls, plain = "tls://127.0.0.1:1", "tcp://0.0.0.0:1"
    for arguments, words in [
        ([plain], "not a loopback address, so it takes tls://"),
        ([tls], "takes a CA's file, a certificate and its key"),
        ([tls, "--tls-ca", ca, "--tls-cert", "none.pem"], "none.pem: No such file"),
        ([tls, "--tls-ca", ca, "--tls-cert", ca], "are not a CA, a certificate and its key"),
    ]:
        for command in (["worker", "--state-dir", "worker"], unit):
            done = project.cli(*command, *arguments, timeout=60)
            assert done.returncode == 2 and words in done.stderr
    project.configure(f'[cluster]\nscheduler = "{plain}"')
    done = project.cli("serve", timeout=60)
    assert done.returncode == 2 and "not a loopback address" in done.stderr
    project.configure(f'[cluster]\nscheduler = "{tls}"\ntls_ca = "gone.pem"')
    assert "gone.pem: No such file" in findings(project)["cluster"]["detail"]
