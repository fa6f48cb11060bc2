import shutil
import tempfile
from pathlib import Path

import pytest

from tests.helpers import Project


@pytest.fixture
def temp():
    """A TMPDIR of the test's own, short enough for Chromium's sockets."""
    path = Path(tempfile.mkdtemp(prefix="t"))
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def project(tmp_path, temp):
    project = Project(tmp_path, temp)
    yield project
    project.close()


@pytest.fixture
def any_project(project):
    """A project on each of the databases in turn."""
    return project
