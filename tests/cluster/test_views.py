"""What the commands, the panel and the metrics show of a cluster."""

import json
import os
import socket

import msgspec
from prometheus_client.parser import text_string_to_metric_families

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux.identity import identify, pid_space
from supervisor.records import ClusterReport, WorkerReport
from supervisor.service.monitoring.cluster import cluster_faults, stuck_on_workers
from supervisor.service.monitoring.health import Health, HealthLevel
from supervisor.service.monitoring.metrics import render
from supervisor.service.monitoring.snapshot import VERSION, read_snapshot
from tests.helpers import ROOT, free_port

RELEASED = ROOT / "tests/release/released/live"


def worker(name, state="ready", reason=None, **more):
    figures = {
        "caps": {"children": 4, "browsers": 2, "processes": 128, "threads": 1024},
        "reserved": {"children": 3, "browsers": 1, "processes": 96, "threads": 768},
        "used": {"processes": 11, "threads": 57, "memory": 1 << 30},
    }
    names = {"name": name, "address": "tcp://127.0.0.1:1", "host": "far", "version": "1"}
    return WorkerReport(**names, state=state, reason=reason, **figures | more)


def cluster(*workers, fault=None):
    return ClusterReport(scheduler="tcp://127.0.0.1:8786", fault=fault, workers=list(workers))


def pose_as_supervisor(project, report):
    """Write this process's snapshot: one item is local, and one on the first worker.

    Both name this process as their keeper, so a look-up of either finds the command that asks.
    """
    (project.path / "state").mkdir(exist_ok=True)
    me, now = identify(os.getpid()), uptime()
    pulse = json.loads((RELEASED / "pulse").read_text())
    pulse |= {**me._asdict(), "pid_space": pid_space(), "turned": now + 100, "wrote": now + 100}
    snapshot = json.loads((RELEASED / "status.json").read_text())
    snapshot |= {"version": VERSION, "identity": me, "at": now, "host": socket.gethostname()}
    snapshot |= {"jobs": [], "cluster": msgspec.to_builtins(report)}
    snapshot |= {"faults": cluster_faults(report), "stuck": stuck_on_workers(report)}
    item = snapshot["live"][0]["items"][0] | {"keeper": me.pid}
    remote = item | {"name": "there", "worker": report.workers[0].name}
    snapshot["live"][0]["items"] = [item | {"name": "here"}, remote]
    project.write("state/pulse", json.dumps(pulse))
    return project.write("state/status.json", json.dumps(snapshot))


def test_each_unusable_worker_is_a_fault_and_equal_ones_share_a_line():
    old = [worker(name, "refused", "it has stepclock 0.1") for name in "bac"]
    assert cluster_faults(None) == cluster_faults(cluster(worker("a"))) == []
    assert cluster_faults(cluster(*old, worker("d", "silent"), fault="none is ready")) == [
        "none is ready",
        "3 workers, a among them, are refused: it has stepclock 0.1",
        "worker d is silent",
    ]


def test_status_ps_and_the_metrics_show_the_workers(project):
    project.configure("")
    report = cluster(
        worker("w1", tasks=1, stuck=["pid 7 outlives SIGKILL"]),
        worker("w1", "silent"),  # as it was before a restart
        worker("w2\x1b[2J", "refused", "it has stepclock 0.1"),
    )
    path = pose_as_supervisor(project, report)
    status, ps = project.cli("status"), project.cli("ps")
    assert status.returncode == 2 and "on worker w1 (far): pid 7 outlives SIGKILL" in status.stdout
    for text in (status.stdout, ps.stdout):
        rows = [" ".join(line.split()) for line in text.splitlines()]
        assert (
            "w1 far ready 1 children 3/4, browsers 1/2, processes 11/128, threads 57/1024" in rows
        )
        assert r"w2\x1b[2J far refused 0 it has stepclock 0.1" in rows
        assert any("there" in row and row.endswith(" w1") for row in rows)
    assert project.json("status")["cluster"] == msgspec.to_builtins(report)

    here, there = project.json("ps")
    assert here["processes"] and here["worker"] is None
    assert (there["processes"], there["worker"]) == ([], "w1")

    text = render(read_snapshot(path.read_text()), Health(HealthLevel.STALLED, [])).decode()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    values = {(s.name, *sorted(s.labels.values())): s.value for s in samples}
    assert len(values) == len(samples)
    assert values["stepclock_cluster_up",] == values["stepclock_workers", "refused"] == 1
    assert values["stepclock_worker_ready", "far", "w1"] == 1
    assert values["stepclock_worker_cap_used", "far", "threads", "w1"] == 57


def test_a_run_that_times_out_for_want_of_a_scheduler_says_so(project):
    address = f"tcp://127.0.0.1:{free_port()}"
    project.write("work.py", "def act(): pass")
    job = 'kind = "python"\nfunction = "work:act"\ncluster = true\ntimeout = "2s"'
    project.configure(f'[cluster]\nscheduler = "{address}"\nlease = "2s"\n[jobs.a]\n{job}')
    run = project.json("run", "a")
    assert run["status"] == "timed_out"
    assert f"with no worker to use (the scheduler at {address} " in run["reason"]
