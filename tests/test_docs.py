"""The docs' examples run as they stand."""

import re
import subprocess
import sys

import pytest
from celery import Celery

from stepclock_demo import site
from tests.helpers import ROOT, free_port, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text())


def with_files_of(page, project):
    for _, title, text in blocks(page):
        if title:
            project.write(title, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_file_passes_check_and_each_program_runs(project, page):
    with_files_of(page, project)
    for language, _, text in blocks(page):
        if language == "toml":
            project.configure(text)
            done = project.cli("check")
        elif language == "python":
            command = [sys.executable, project.write("example.py", text)]
            done = subprocess.run(
                command, cwd=project.path, env=project.env, capture_output=True, text=True
            )
        else:
            continue
        assert done.returncode == 0, text + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_the_example_job_kind_works(project):
    with_files_of(ROOT / "docs/python.md", project)
    project.plug_in(entry="sizes = sizes:SizesJob")
    project.env["PYTHONPATH"] += f":{project.path}"
    project.write("five", "12345")
    project.configure('[jobs.a]\nkind = "sizes"\nfiles = ["five", "missing"]')
    five, missing = project.json("run", "a")["items"]
    assert (five["detail"], missing["outcome"]) == ("5 bytes", "failed")


@pytest.mark.parametrize("pool", ["prefork", "threads"])
def test_the_celery_example_outlives_a_frozen_browser(project, pool):
    with_files_of(ROOT / "docs/python.md", project)
    port = free_port()
    url = f"redis://127.0.0.1:{port}"
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    worker = [
        sys.executable,
        "-m",
        "celery",
        "-A",
        "tasks",
        "worker",
        "-c2",
        "-P",
        pool,
        "--without-mingle",
    ]
    options = {"cwd": project.path, "env": project.env | {"REDIS_URL": url, "SCRAPE_TIMEOUT": "12"}}
    servers = [
        subprocess.Popen([*project.mark.prefix, *command], **options) for command in (redis, worker)
    ]
    with site.serving() as address, Celery(broker=url, backend=url) as app:
        wait_until(lambda: subprocess.run(["redis-cli", "-p", str(port), "ping"]).returncode == 0)
        hung = app.send_task("tasks.scrape", [f"{address}/company/{site.HUNG}"])
        wait_until(lambda: project.mark.running("--type=renderer"), 60)
        for process in project.mark.running("chromium") + project.mark.running("playwright/driver"):
            process.suspend()
        plain = app.send_task("tasks.scrape", [f"{address}/company/0"])
        assert "Backend Engineer" in plain.get(60)["titles"]
        assert hung.get(60)["outcome"] == "timed_out"
        del hung, plain  # Each tells Redis that it is going.
    assert project.mark.running("chromium") + project.mark.running("playwright/driver") == []
    assert [path for path in project.temp.iterdir() if not path.name.startswith("pymp")] == []
    for server in reversed(servers):
        server.terminate()
        server.wait(60)
    wait_until(lambda: not project.mark.alive())
