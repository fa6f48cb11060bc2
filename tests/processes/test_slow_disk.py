"""A temp folder that takes long to remove is no sign of a dead keeper, and holds up nobody."""

import json

import pytest

from supervisor import Executor, StepTimeout
from tests import faults
from tests.helpers import wait_until

# Stands in for a slow disk, in every process of the project, until the file "quick" appears.
SLOW_DISK = """
import os, time

def unlink(path, unlink=os.unlink, **options):
    if "/heap-" in os.fspath(path) and not os.path.exists({quick!r}):
        time.sleep(0.1)
    unlink(path, **options)

os.unlink = unlink
"""


@pytest.fixture
def project(project):
    project.plug_in()
    project.write("site/sitecustomize.py", SLOW_DISK.format(quick=str(project.path / "quick")))
    return project


def test_a_keeper_that_is_removing_files_is_left_to_finish(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", project.env["PYTHONPATH"])
    monkeypatch.setenv("TMPDIR", str(project.temp))
    with Executor(1, timeout=60) as executor:
        keeper = faults.keeper_of(executor)
        assert type(executor.submit(faults.heaps_up_temp_files, 35, 0.1).exception()) is StepTimeout
        assert list(project.temp.iterdir()) == []
        assert faults.keeper_of(executor) == keeper


def test_other_work_goes_on_while_the_supervisor_removes_a_dead_keepers_files(project):
    other = '[jobs.other]\nkind = "command"\ncommand = ["true"]'
    project.calls({"site": ["heaps_up_temp_files", 600, 100, "ready"]}, other)
    project.serve()
    run = project.start("run", "work", "--json")
    keeper = project.keeper_of(project.ready())
    [folder] = project.temp.iterdir()
    keeper.kill()
    wait_until(lambda: len(list(folder.iterdir())) < 600)
    assert project.json("run", "other")["status"] == "succeeded"
    assert folder.exists()
    project.write("quick", "")
    wait_until(lambda: not folder.exists())
    project.cli("cancel", 1)
    assert json.loads(run.communicate(timeout=60)[0])["status"] == "cancelled"
