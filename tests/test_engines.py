"""The docs' Executor example, inside real Celery and RQ workers."""

import contextlib
import signal
import subprocess
import sys

import psutil
import pytest
import redis
import rq
from celery import Celery

from stepclock_demo import site
from tests.helpers import ROOT, free_port, wait_until


@pytest.fixture
def broker(project):
    port = str(free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, cwd=project.path) as server:
        try:
            wait_until(lambda: subprocess.run(["redis-cli", "-p", port, "ping"]).returncode == 0)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def start_worker(project, broker, *module_and_args):
    project.write_files_of(ROOT / "docs/python.md")
    env = project.env | {"REDIS_URL": broker, "SCRAPE_TIMEOUT": "15"}
    command = [*project.mark.prefix, sys.executable, "-m", *module_and_args]
    return subprocess.Popen(command, cwd=project.path, env=env)


def browser(project):
    return project.mark.running("chromium") + project.mark.running("playwright/driver")


def freeze_the_browser(project):
    wait_until(lambda: project.mark.running("--type=renderer"), 60)
    for process in browser(project):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()


def assert_nothing_is_left(project, worker, stop):
    assert browser(project) == []
    assert [path for path in project.temp.iterdir() if not path.name.startswith("pymp")] == []
    worker.send_signal(stop)
    worker.wait(60)
    wait_until(lambda: not project.mark.alive())


@pytest.mark.parametrize("pool", ["prefork", pytest.param("threads", marks=pytest.mark.slow)])
def test_celery_outlives_a_frozen_browser(project, broker, pool):
    options = ("-A", "tasks", "worker", "-c2", "-P", pool, "--without-mingle")
    worker = start_worker(project, broker, "celery", *options)
    with site.serving() as address, Celery(broker=broker, backend=broker) as app:
        hung = app.send_task("tasks.scrape", [f"{address}/company/{site.HUNG}"])
        freeze_the_browser(project)
        plain = app.send_task("tasks.scrape", [f"{address}/company/0"])
        assert "Backend Engineer" in plain.get(60)["titles"]
        assert hung.get(60)["outcome"] == "timed_out"
        del hung, plain  # Each tells Redis that it is going.
    assert_nothing_is_left(project, worker, signal.SIGTERM)


@pytest.mark.slow
def test_rq_outlives_a_frozen_browser(project, broker):
    worker = start_worker(project, broker, "rq.cli", "worker", "--url", broker)
    with site.serving() as address, redis.Redis.from_url(broker) as connection:
        queue = rq.Queue(connection=connection)
        hung = queue.enqueue("tasks.scrape", f"{address}/company/{site.HUNG}")
        freeze_the_browser(project)
        assert wait_until(hung.return_value, 60)["outcome"] == "timed_out"
    # Asked politely, RQ sometimes hangs as it leaves its Redis channel.
    assert_nothing_is_left(project, worker, signal.SIGKILL)
