"""A worker on another network and another clock, over TLS, whose packets are dropped."""

import contextlib
import json
import os
import shutil

import pytest

from tests.cluster.hosts import DaskCluster
from tests.cluster.namespaces import Authority, Network
from tests.helpers import ROOT, wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces take root")
A_DAY_AHEAD = ["unshare", "--time", "--boottime=86400", "--"]


def test_a_worker_that_is_cut_off_kills_its_task_and_does_it_again_when_it_is_back(project):
    project.forks_commands = False  # The fork server is on the machine's own network.
    with contextlib.ExitStack() as stack:
        network, authority = stack.enter_context(Network(1)), Authority(project.path)
        [host], certificate = network.hosts, authority.issue("any")
        cluster = DaskCluster(project.path, "tls", certificate.scheduler_flags, network.address)
        stack.callback(cluster.close)
        worker = cluster.start_scheduler().add_worker("far", *certificate.worker_flags)
        worker.mark.prefix += [*host.prefix, *A_DAY_AHEAD]
        worker.launch()
        shutil.copy(ROOT / "tests/cluster/gated.py", project.path)
        project.configure(
            cluster.section(lease="6s", wait="90s")
            + certificate.keys
            + '[jobs.work]\nkind = "python"\nfunction = "gated:act"\nitems = "gated:items"\n'
            + 'cluster = true\nretries = 1\ntimeout = "1h"\nitem_timeout = "10m"\n'
        )
        params = ["--param", f"folder={project.path}", "--param", "items=a"]
        run, calls = project.start("run", "work", "--json", *params), project.path / "calls"
        wait_until(calls.exists, 90)
        [item] = wait_until(lambda: [i for r in project.snapshot()["live"] for i in r["items"]])
        assert item["worker"] == "far" and 0 <= item["seconds"] < 90

        host.cut()
        wait_until(lambda: worker.work_left() == [])
        wait_until(lambda: 'worker "far" was lost: it was silent for 6s' in project.log())
        (project.path / "gate").touch()
        host.restore()

        [item] = json.loads(run.communicate(timeout=120)[0])["items"]
        assert item["outcome"] == "ok" and 0 < item["start"] < 90
        assert [json.loads(call)["overlaps"] for call in calls.open()] == [False, False]
        assert worker.work_left() == [] and "Traceback" not in worker.said()
